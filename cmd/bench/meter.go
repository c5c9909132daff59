package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"millrace/internal/tasks"
)

// usage returns the CPU time and the resident bytes of this process and its descendants.
func usage() (cpu time.Duration, resident int) {
	for _, process := range family(os.Getpid()) {
		stat, _ := process.Stat() // One that has ended is in its parent's time.
		cpu, resident = cpu+cpuOf(stat), resident+stat.ResidentMemory()
	}
	return cpu, resident
}

// cpuOf includes the time of children that have exited.
func cpuOf(stat procfs.ProcStat) time.Duration {
	const tick = 10 * time.Millisecond
	return time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * tick
}

// family returns a process, and then its descendants.
func family(pid int) []procfs.Proc {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}
	all := []procfs.Proc{process}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // A thread or a child may end while it is read.
		for _, field := range strings.Fields(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				all = append(all, family(child)...)
			}
		}
	}
	return all
}

// awaitQuiet lets what an earlier step left to do, such as compaction, end before a measurement.
func awaitQuiet(ctx context.Context) error {
	debug.FreeOSMemory()
	const look = 300 * time.Millisecond
	for range 200 {
		before, _ := usage()
		if err := tasks.Sleep(ctx, look); err != nil {
			return err
		}
		if after, _ := usage(); after-before < look/5 {
			return nil
		}
	}
	return fmt.Errorf("the rig is still busy after %s", 200*look)
}

// meter measures work that handles so many events.
func meter(ctx context.Context, events int, work func() error) (cost, error) {
	return meterWith(ctx, events, work, usage)
}

// meterWith calls look four times a second, and never twice at once.
func meterWith(ctx context.Context, events int, work func() error, look func() (cpu time.Duration, memory int)) (cost, error) {
	if err := awaitQuiet(ctx); err != nil {
		return cost{}, err
	}
	cpuBefore, peak := look()
	sampling, stop := context.WithCancel(ctx)
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for tasks.Sleep(sampling, 250*time.Millisecond) == nil {
			_, resident := look()
			peak = max(peak, resident)
		}
	})
	began := time.Now()
	err := work()
	elapsed := time.Since(began)
	stop()
	sampler.Wait()
	cpuAfter, resident := look()
	return cost{
		Rate:         float64(events) / elapsed.Seconds(),
		CPUPerEvent:  float64((cpuAfter - cpuBefore).Microseconds()) / float64(events),
		PeakMemoryMB: float64(max(peak, resident)) / 1e6,
	}, err
}
