package consumer

import (
	"cmp"
	"sync"

	"millrace/internal/holdback"
	"millrace/internal/script"
	"millrace/schema"
)

const (
	// maxListedText keeps an effect within one message, however JSON escapes it.
	maxListedText = 32 << 10

	droppedKind, failureKind holdback.Kind = "dropped", "failure"
)

// rehearsal runs tasks with their effects held back, and tells what those would be. Its
// worker is a detached one on a holdback.Store. It is safe for concurrent use.
type rehearsal struct {
	*worker
	// limit is how many effects of each kind go to tell.
	limit uint64
	tell  func(schema.RehearsalNews) error

	mu     sync.Mutex
	counts schema.ReplayCounts
	seen   map[holdback.Kind]uint64
}

// try runs one task. It makes no retry and no dead letter.
func (rh *rehearsal) try(t *task) error {
	inv := rh.loneInvocation(t)
	// Effects are told afterwards, so that a slow listener does not use up the handler's time.
	var listed []schema.Effect
	t.held = func(effect holdback.Effect) {
		switch {
		case effect.Kind == holdback.Call && t.offline:
			inv.count(callsHeld)
		case rh.count(&effect):
			listed = append(listed, describe(t.change, effect))
		}
	}
	outcome, failure := inv.rehearse()
	if err := rh.alive.Err(); err != nil {
		return err
	}
	if t.outcome = outcome; failure != nil {
		t.outcome = threw
		t.held(holdback.Effect{Kind: failureKind, Body: []byte(failure.Error())})
	}
	rh.mu.Lock()
	countReplayed(&rh.counts, t)
	rh.mu.Unlock()
	for i := range listed {
		if err := rh.tell(schema.RehearsalNews{Effect: &listed[i]}); err != nil {
			return err
		}
	}
	return nil
}

// loneInvocation has an executor of its own, outside the pool's loops.
func (w *worker) loneInvocation(t *task) *invocation {
	return &invocation{executor: &executor{worker: w}, task: t}
}

// rehearse takes the steps of begin and end that a handler can observe, and gives back its seat and its CPU token.
func (inv *invocation) rehearse() (_ outcome, err error) {
	defer inv.leaveCPU()
	defer inv.stand()
	t := inv.task
	switch {
	case inv.skips.include(t.change):
		return suppressed, nil
	case !inv.program.Handles(t.change):
		return unhandled, nil
	case !inv.cursorAware && inv.program.Filtered(t.change):
		return succeeded, nil
	case t.doubtful && inv.superseded():
		return superseded, nil
	}
	t.change.OriginCAS = t.origin.CAS
	event := t.change
	if inv.cursorAware && event.Op == schema.Mutation {
		if event, err = inv.advanceCursor(); event == nil {
			return superseded, err
		}
	}
	for runs := 0; event != nil && err == nil && runs <= maxReruns; runs++ {
		err = inv.run(event)
		// A new timer may have been put off, and later events must find it.
		err = cmp.Or(inv.makePutOffWrite(), err)
		event = inv.writeBack.Unseen()
	}
	return succeeded, err
}

// count gives a dropped write its own kind, and reports whether the effect is to be listed.
func (rh *rehearsal) count(effect *holdback.Effect) bool {
	if effect.Dropped {
		effect.Kind = droppedKind
	}
	rh.mu.Lock()
	defer rh.mu.Unlock()
	rh.seen[effect.Kind]++
	return rh.seen[effect.Kind] <= rh.limit
}

func (rh *rehearsal) tellTotals() error {
	rh.mu.Lock()
	totals := schema.RehearsalTotals{ReplayCounts: rh.counts, Writes: rh.seen[holdback.Write], Calls: rh.seen[holdback.Call],
		Queries: rh.seen[holdback.Query], LogLines: rh.seen[holdback.Log],
		TimersCreated: rh.seen[holdback.NewTimer], TimersCancelled: rh.seen[holdback.CancelledTimer]}
	rh.mu.Unlock()
	return rh.tell(schema.RehearsalNews{Totals: &totals})
}

func describe(event *schema.Change, held holdback.Effect) schema.Effect {
	effect := schema.Effect{Kind: string(held.Kind), Event: string(event.Key), Operation: held.Action, Key: held.Key, Expiry: held.Expiry,
		Callback: held.Callback, Due: held.Due, Body: string(held.Body[:min(len(held.Body), maxListedText)])}
	if held.Kind == holdback.Call {
		effect.URL = held.Target[:min(len(held.Target), maxListedText)]
	} else {
		effect.Keyspace = held.Target
	}
	if len(held.Body) > maxListedText {
		effect.Size = len(held.Body)
	}
	return effect
}

// host is the world as the handler, or without a task the function's constants and headers, may touch it.
func (inv *invocation) host() script.Host {
	switch t := inv.task; {
	case inv.detached && inv.isolation.world != nil:
		return offlineHost{inv}
	case inv.detached && t == nil:
		return holdback.Everything(inv, func(holdback.Effect) {})
	case inv.detached && t.role == rearming:
		return newRearmHost(inv)
	case inv.detached:
		return holdback.Everything(inv, t.held)
	case t != nil && t.offline:
		return holdback.Curl(inv, func(holdback.Effect) { inv.count(callsHeld) })
	}
	return inv
}
