package consumer

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// A worker has settled when it allocates less than quietBytes in quietTime.
	quietTime, quietBytes = 60 * time.Millisecond, 1 << 20
	longestSettling       = 2 * time.Second
)

// runAlone runs a suspect while no other handler runs, so that a death meanwhile is its own doing.
func (inv *invocation) runAlone(id eventID, change *schema.Change) error {
	i := inv.isolation
	inv.leaveCPU()
	i.floor.Lock()
	defer i.floor.Unlock()
	i.settle()
	how := alone
	if i.hasRoom() {
		how = aloneWithRoom
	}
	inv.takeCPU()
	slot := i.slate.write(id, how)
	defer slot.Store(0)

	// An event that waits for a store is not to blame for what befalls the worker.
	ctx, stop := context.WithCancel(inv.alive)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for tasks.Sleep(ctx, slowCall) == nil {
			now := how
			if inv.beat.troubled() {
				now = amongOthers
			}
			slot.Store(uint64(id) | uint64(now))
		}
	}()
	defer func() {
		stop()
		<-stopped
	}()
	// What it leaves in memory must not count against the next suspect.
	defer inv.seat.runtime.Forget()
	return inv.seat.runtime.Run(change)
}

// settle lets the lanes fill their windows, so that this is not taken for a suspect's
// use of memory, and checkpoint what has run. Suspects in quick succession share one wait.
func (i *isolation) settle() {
	if time.Since(i.settledAt) < time.Second {
		return
	}
	i.hurry()
	for began, busy := time.Now(), true; busy && time.Since(began) < longestSettling; {
		before := allocated()
		time.Sleep(quietTime)
		busy = allocated()-before >= quietBytes
	}
	i.settledAt = time.Now()
}

// hasRoom reports whether at least half of the memory limit is free, once garbage is collected.
func (i *isolation) hasRoom() bool {
	free := func() bool {
		used, err := resident(os.Getpid())
		return err == nil && used < i.memoryLimit/2
	}
	if free() {
		return true
	}
	debug.FreeOSMemory()
	return free()
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// troubled reports whether the worker is waiting for something that has failed.
func (h *heartbeat) troubled() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.problems) > 0
}
