package consumer

import (
	"cmp"
	"errors"

	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/schema"
)

// maxReruns bounds how often one event is run again on the function's own later writes.
const maxReruns = 3

// invocation is the handling of one task, and the script.Host of its handler.
// If the worker dies meanwhile, the task's outcome means nothing.
type invocation struct {
	*executor
	// task is nil while a new runtime evaluates its constants and headers.
	task      *task
	writeBack guard.WriteBack
	putOff    putOffWrite
}

// begin runs the handler. It reports true if that left a write on its way to the
// store: end must then be called once the executor's writes are answered.
func (inv *invocation) begin() (sent bool) {
	t := inv.task
	if t.setback != nil && !inv.tryAgain() {
		return false
	} else if t.setback == nil && t.doubtful && inv.superseded() {
		t.outcome = superseded
		return false
	}
	t.change.OriginCAS = t.origin.CAS
	event := t.change
	if inv.cursorAware && event.Op == schema.Mutation {
		var err error
		if event, err = inv.advanceCursor(); err != nil {
			inv.fail(err)
			return false
		} else if event == nil {
			t.outcome = superseded
			return false
		}
	}
	err := inv.run(event)
	if err == nil && inv.sendPutOffWrite() {
		return true
	}
	inv.end(err)
	return false
}

// end gives the task its outcome, given how its handler returned.
func (inv *invocation) end(err error) {
	for reruns := 0; ; reruns++ {
		if err = cmp.Or(inv.makePutOffWrite(), err); err != nil {
			inv.fail(err)
			return
		}
		unseen := inv.writeBack.Unseen()
		if unseen == nil || reruns == maxReruns {
			inv.succeed(inv.task)
			return
		}
		err = inv.run(unseen)
	}
}

func (inv *invocation) run(change *schema.Change) error {
	inv.takeCPU()
	if err := inv.sit(); err != nil {
		return err
	}
	inv.seat.Host = inv.host()
	inv.writeBack.Begin(inv.Deployment, change, inv.task.origin)
	return inv.runIsolated(change)
}

func (inv *invocation) superseded() (replaced bool) {
	t := inv.task
	inv.leaveCPU()
	died := inv.keepTrying(inv.alive, "reading the source", func() error {
		current, err := inv.readSource(inv.alive, t.change.Collection.Keyspace, t.change.Key)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		replaced = err == nil && guard.Superseded(inv.Deployment, t.change, t.origin, current)
		return err
	})
	return replaced || died != nil
}
