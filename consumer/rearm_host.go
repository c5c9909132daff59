package consumer

import (
	"fmt"
	"sync"
	"time"

	"millrace/internal/holdback"
	"millrace/internal/script"
	"millrace/schema"
)

// rearmHeldBytes is enough for a handler to read what it has just written.
const rearmHeldBytes = 4 << 20

// rearmState is empty until a lane has a document to pass over.
type rearmState struct {
	// since is when the function was deployed.
	since time.Time
	mu    sync.Mutex
	twin  *worker
}

// rearmTwin returns this worker on a store that holds back every write but those of timers.
func (w *worker) rearmTwin() (*worker, error) {
	w.rearm.mu.Lock()
	defer w.rearm.mu.Unlock()
	if w.rearm.twin != nil {
		return w.rearm.twin, nil
	}
	timers, err := w.loneInvocation(nil).reachMetadata()
	if err != nil {
		return nil, err
	}
	twin := &worker{assignment: w.assignment, detached: true, rights: w.rights, isolation: w.isolation, store: holdback.NewStore(w.store).Keeping(rearmHeldBytes),
		beat: w.beat, logger: w.logger, alive: w.alive, die: w.die, function: w.function, log: w.log, program: w.program,
		skips: w.skips, applog: w.applog, pool: w.pool, rearm: rearmState{since: w.rearm.since}}
	twin.metadata.Store(timers)
	if err := twin.connectQueries(w.alive); err != nil {
		return nil, err
	}
	if err := twin.connectBindings(w.alive); err != nil {
		return nil, err
	}
	w.rearm.twin = twin
	return twin, nil
}

// passOver logs a failure and keeps no dead letter, whose retry would run the document for real.
func (e *executor) passOver(t *task) {
	e.leaveCPU()
	var twin *worker
	if e.keepTrying(e.alive, "rearming timers", func() (err error) {
		twin, err = e.rearmTwin()
		return err
	}) != nil {
		return
	}
	outcome, failure := twin.loneInvocation(t).rehearse()
	if e.alive.Err() != nil {
		return
	}
	if t.outcome = outcome; failure != nil {
		t.outcome = threw
		e.failures.add(fmt.Errorf("rearming timers: %w", failure), t.change.Key)
	}
}

// rearmHost holds back everything but timers.
type rearmHost struct {
	script.Host
	inv     *invocation
	runtime *script.Runtime
}

// newRearmHost starts the handler's clock at the deploy, so that a timer
// which has fallen due since is in the future both for the handler and for us.
func newRearmHost(inv *invocation) rearmHost {
	runtime := inv.seat.runtime
	runtime.Lag = max(inv.program.Now().Sub(inv.rearm.since), 0)
	return rearmHost{holdback.Everything(inv, func(holdback.Effect) {}), inv, runtime}
}

// CreateTimer takes a timer that was due at the deploy to have fired elsewhere.
func (h rearmHost) CreateTimer(timer *schema.Timer) error {
	inv := h.inv
	if timer.Due <= h.runtime.Now().UnixMilli() {
		inv.count(timersPastDue)
		return nil
	}
	if timer.Due <= inv.program.Now().UnixMilli() {
		inv.count(timersMissed)
	}
	return inv.CreateTimer(timer)
}
