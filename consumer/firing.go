package consumer

import (
	"cmp"
	"context"
	"errors"
	"time"

	"millrace/internal/deadletter"
	"millrace/internal/script"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/internal/timers"
	"millrace/schema"
)

// skew is how far ahead of this worker's clock a scheduler's may run without a timer waiting for a later offer.
const skew = time.Second

// firing is a timer that this worker has claimed.
type firing struct {
	id    schema.TimerID
	timer schema.Timer
	// claim is the CAS of the record.
	claim uint64
	// claimedBefore is the worker, if any, that may have begun the callback before.
	claimedBefore string
	// next takes the record's place once the callback has ended.
	next *schema.Timer
}

// fire runs a timer's callback if its record is due and nobody else's.
func (q *timerQueue) fire(wanted context.Context, e *executor, id schema.TimerID) {
	inv, f := &invocation{executor: e}, &firing{id: id}
	m, err := inv.reachMetadata()
	if err == nil {
		err = inv.reachStore(m.keyspace, func() error { return q.claim(wanted, m.records, f) })
	}
	if err == nil && f.claim != 0 {
		// A worker that has died meanwhile leaves the record to another.
		if q.call(wanted, inv, f); q.alive.Err() != nil {
			return
		}
		err = inv.reachStore(m.keyspace, func() error { return m.records.Finish(q.alive, id, f.claim, f.next) })
	}
	if err != nil && q.alive.Err() == nil {
		q.unreadable.Do(func() {
			text := "a timer cannot be fired, and stays in " + m.keyspace.String() + ": " + err.Error()
			_ = q.keepTrying(q.alive, "recording a warning", func() error { return q.catalog.Warn(q.alive, q.Deployment, "timer-record", text) })
		})
	}
}

// claim leaves f.claim zero for a timer that must not run now. The scheduler offers again any that remains.
func (q *timerQueue) claim(wanted context.Context, records timers.Records, f *firing) error {
	for wanted.Err() == nil {
		timer, cas, err := records.Read(q.alive, f.id)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if early := time.Until(time.UnixMilli(timer.Due)); early > skew {
			return nil
		} else if early > 0 {
			_ = tasks.Sleep(wanted, early)
			continue
		}
		// This worker's own claim can outlast its call: a reply was lost, or a failover brought it back.
		if timer.Worker == q.Worker && q.takenTwice(f.id) {
			return nil
		} else if timer.Worker != q.Worker {
			if living, err := q.lives(q.alive, timer.Worker); living || err != nil {
				return nil
			}
		}
		f.claimedBefore = timer.Worker
		if f.claim, err = records.Claim(q.alive, f.id, &timer, cas, q.Worker); !timers.Overtaken(err) {
			f.timer = timer
			return err
		}
	}
	return nil
}

// call takes its turn with the function's events, and returns once any failure is kept.
// If wanted has ended by then, it gives the claim back, so that a pause waits for no queue of callbacks.
func (q *timerQueue) call(wanted context.Context, inv *invocation, f *firing) {
	collection := &schema.Collection{Keyspace: q.function.Config.Metadata()}
	// The partition only chooses the lane that would retry its dead letter.
	t := &task{change: f.timer.Firing(collection, uint16(int(f.id[0])%q.log.Partitions)), firing: f, result: result{outcome: succeeded}}
	inv.task = t
	if !q.line.enter(wanted, inv.executor) {
		f.next = &f.timer
		f.next.Worker = f.claimedBefore
		return
	}
	began := time.Now()
	late, failure := began.Sub(time.UnixMilli(f.timer.Due)), errLeaseLapsed
	if inv.leased() {
		failure = inv.run(t.change)
	}
	q.line.note(time.Since(began))
	inv.stand()
	inv.leaveCPU()
	failure = cmp.Or(inv.makePutOffWrite(), failure)
	q.pool.batches.Add(1)
	q.pool.endTurn()
	if q.alive.Err() != nil {
		return
	}
	if failure == nil || !inv.failFiring(failure) {
		q.note(t, late)
	}
}

// failFiring reports true if the timer is to be tried again, which waits in its record.
func (inv *invocation) failFiring(failure error) (again bool) {
	t, policy := inv.task, inv.policy()
	f, s := t.firing, &setback{}
	inv.failures.add(failure, t.change.Key)
	s.note(inv.Deployment, t, failure)
	s.letter.Attempts += f.timer.Failures
	if errors.Is(failure, script.ErrNoCallback) {
		inv.count(schema.TimerCallbackMissing)
	} else if policy.triesAgain(s.letter.Attempts, failure) {
		f.next = new(f.timer)
		f.next.Worker, f.next.Failures = "", s.letter.Attempts
		f.next.Due = time.Now().Add(policy.wait(s.letter.Attempts, failure)).UnixMilli()
		return true
	}
	if t.outcome = s.failed; !policy.skip {
		inv.count(schema.DeadLetters)
		_ = inv.keepTrying(inv.alive, "keeping a failed timer", func() error {
			if err := inv.letterIndex().Add(inv.alive, []*deadletter.Letter{s.letter}); err != nil {
				return err
			}
			return inv.sweepLetters(inv.alive)
		})
	}
	return false
}
