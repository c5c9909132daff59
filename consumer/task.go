package consumer

import (
	"millrace/internal/holdback"
	"millrace/schema"
)

// task is one change on its way through a window.
type task struct {
	change *schema.Change
	origin schema.Origin
	// doubtful means that the source must be asked whether the change has been replaced.
	doubtful bool
	// followed means that a later change of the document was waiting when this one began.
	followed bool
	// repeat is a change that has been delivered before. It neither replaces another nor is replaced.
	repeat bool
	// round names the request that a repeat is for.
	round uint64
	// offline holds the handler's curl calls back.
	offline bool
	// held takes the effects of a task in a rehearsal.
	held func(holdback.Effect)
	// role keeps the tasks of a replay, or of a pass that rearms timers, out of the ordinary counters.
	role role
	// setback is nil unless the handler has failed, or the event has a dead letter.
	setback *setback
	// firing is set for a timer that the scheduler has offered. No window sees such a task.
	firing *firing
	result

	// The rest belongs to the window.
	frame *frameWork
	// next is the document's next task, which waits until this one is done.
	next *task
	hash uint64
	// replaced means that a later version is waiting, so this one need not start.
	replaced, done bool
}

// result is written by whoever runs the task.
type result struct {
	outcome outcome
	counted counts
}

type outcome uint8

const (
	pending outcome = iota
	succeeded
	threw
	timedOut
	// suppressed, superseded and unhandled do not run.
	suppressed
	superseded
	unhandled
	outcomes
)

// tally counts settled tasks.
type tally struct {
	byOp    [schema.Firing + 1][outcomes]uint64
	counted schema.Counters
	replay  schema.ReplayCounts
	rearm   schema.RearmCounts
}

func (t *tally) add(task *task) {
	switch task.role {
	case ordinary:
		t.byOp[task.change.Op][task.outcome]++
		t.counted = task.counted.addedTo(t.counted)
	case rearming:
		countRearmed(&t.rearm, task)
	default:
		countReplayed(&t.replay, task)
	}
}

func (t *tally) empty() bool { return t.byOp == tally{}.byOp && t.replay.Events == 0 }

var countersByOp = [...]struct{ sent, success, failure, suppressed schema.Counter }{
	schema.Mutation:   {schema.MutationsSent, schema.UpdateSuccess, schema.UpdateFailure, schema.MutationsSuppressed},
	schema.Deletion:   {schema.DeletionsSent, schema.DeleteSuccess, schema.DeleteFailure, schema.DeletionsSuppressed},
	schema.Expiration: {schema.ExpiriesSent, schema.DeleteSuccess, schema.DeleteFailure, schema.DeletionsSuppressed},
	schema.Firing:     {sent: schema.TimersSent, success: schema.TimerSuccess, failure: schema.TimerFailure},
}

// addedTo returns before plus the tally.
func (t *tally) addedTo(before schema.Counters) schema.Counters {
	sum := schema.Counters{}
	sum.Add(before)
	sum.Add(t.counted)
	for op, counts := range t.byOp {
		for how, count := range counts {
			if count > 0 {
				countOutcome(sum, schema.Op(op), outcome(how), count)
			}
		}
	}
	return sum
}

func countOutcome(counters schema.Counters, op schema.Op, how outcome, count uint64) {
	names := countersByOp[op]
	for _, name := range [outcomes][]schema.Counter{
		succeeded:  {names.sent, names.success},
		threw:      {names.sent, names.failure},
		timedOut:   {names.sent, names.failure, schema.Timeouts},
		suppressed: {names.suppressed},
		superseded: {schema.Replaced},
		unhandled:  {names.sent, schema.NoHandler},
	}[how] {
		counters[name] += count
	}
}
