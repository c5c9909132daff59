package consumer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"millrace/internal/script"
	"millrace/schema"
)

const (
	// hungAfter is how long an invocation may outlast its timeout before the worker exits.
	hungAfter = 2 * time.Second
	// hurryFor is how long checkpoints are made at once after a death, or a sign of one to come.
	hurryFor = 5 * time.Second
)

// errCrashed is the failure of an event that is not run, because it has ended a worker before.
var errCrashed = errors.New("the handler ended its worker process")

// isolation is a worker's part in finding the events that kill workers.
type isolation struct {
	*child
	past past
	// floor is held by a suspect alone, or else shared. It is unused while there are no cases.
	floor sync.RWMutex
	// settledAt belongs to the holder of the whole floor.
	settledAt  time.Time
	hurryUntil atomic.Pointer[time.Time]
	// calm ends with the first hurry.
	calm    context.Context
	endCalm context.CancelFunc
}

func newIsolation(p *child, before past) *isolation {
	i := &isolation{child: p, past: before}
	i.calm, i.endCalm = context.WithCancel(context.Background())
	if len(before.Cases) > 0 {
		i.hurry()
	}
	return i
}

func (i *isolation) hurry() {
	i.hurryUntil.Store(new(time.Now().Add(hurryFor)))
	i.endCalm()
}

// hurried reports whether the worker may die soon, which repeats all that it has not checkpointed.
func (i *isolation) hurried() bool {
	until := i.hurryUntil.Load()
	return until != nil && time.Now().Before(*until)
}

// during runs code that belongs to no event, unless it has killed a worker before.
func (i *isolation) during(p phase, run func() error) error {
	if i.past.FatalIn == p {
		return fmt.Errorf("its code ended the worker process: %s", i.past.Fatal)
	}
	i.slate.phase.Store(uint64(p))
	defer i.slate.phase.Store(uint64(serving))
	return run()
}

// overrun ends the process once an invocation has hung, and blames all that are well past their timeout.
func (i *isolation) overrun(overruns []script.Overrun) {
	var longest time.Duration
	for _, o := range overruns {
		longest = max(longest, o.By)
	}
	if longest >= hungAfter/2 {
		i.hurry()
	}
	if longest < hungAfter {
		return
	}
	for _, o := range overruns {
		if o.Label != 0 && o.By >= hungAfter/4 {
			i.slate.write(eventID(o.Label), hung)
		}
	}
	os.Exit(exitHung)
}

// runIsolated calls the handler, and leaves word of the event for as long as it runs. It needs the CPU and a seat.
func (inv *invocation) runIsolated(change *schema.Change) error {
	i, id, runtime := inv.isolation, idOf(inv.task), inv.seat.runtime
	runtime.Label = uint64(id)
	if i.past.strained() {
		defer runtime.Forget()
	}
	if len(i.past.Cases) > 0 {
		switch c, known := i.past.Cases[id]; {
		case c.Hung:
			return fmt.Errorf("%w: %w: %s; mend the code, or raise execution_timeout", errCrashed, script.ErrTimeout, c.Conviction)
		case c.Conviction != "":
			return fmt.Errorf("%w: %s", errCrashed, c.Conviction)
		case known:
			return inv.runAlone(id, change)
		}
		if !i.floor.TryRLock() {
			inv.leaveCPU()
			i.floor.RLock()
			inv.takeCPU()
		}
		defer i.floor.RUnlock()
	}
	defer i.slate.write(id, amongOthers).Store(0)
	return runtime.Run(change)
}
