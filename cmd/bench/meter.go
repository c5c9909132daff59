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

// usage returns the CPU time and the resident bytes of this process and its
// children. The time includes that of children that have exited.
func usage() (cpu time.Duration, resident int) {
	pids := []int{os.Getpid()}
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		text, _ := os.ReadFile(list) // A thread or a child may end while it is read.
		for _, field := range strings.Fields(string(text)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		if stat, err := process.Stat(); err == nil {
			const tick = 10 * time.Millisecond
			cpu += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * tick
			resident += stat.ResidentMemory()
		}
	}
	return cpu, resident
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
	if err := awaitQuiet(ctx); err != nil {
		return cost{}, err
	}
	cpuBefore, peak := usage()
	sampling, stop := context.WithCancel(ctx)
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for tasks.Sleep(sampling, 100*time.Millisecond) == nil {
			_, resident := usage()
			peak = max(peak, resident)
		}
	})
	began := time.Now()
	err := work()
	elapsed := time.Since(began)
	stop()
	sampler.Wait()
	cpuAfter, resident := usage()
	return cost{
		Rate:         float64(events) / elapsed.Seconds(),
		CPUPerEvent:  float64((cpuAfter - cpuBefore).Microseconds()) / float64(events),
		PeakMemoryMB: float64(max(peak, resident)) / 1e6,
	}, err
}
