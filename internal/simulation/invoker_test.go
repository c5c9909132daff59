package simulation

import (
	"context"
	"errors"

	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/schema"
)

const maxReruns = 3

// invocation is one run of a handler. It mirrors invoker.go and bindings.go in
// consumer, and is the store.Documents through which the guard reaches the source.
type invocation struct {
	*world
	key   string
	event *schema.Change
	// saw is nil for the deletion of a document that never was.
	saw           *version
	repair, rerun bool
	guard         *guard.WriteBack
}

func (w *world) handle(t *task) {
	if !w.handler.handles(t.change) {
		return
	}
	key := string(t.change.Key)
	if t.doubtful {
		w.roundTrip()
		if current := w.source.current(key); current != nil && guard.Superseded(instance, t.change, t.origin, &current.Change) {
			w.tracef("skip %s@%d for %v", key, t.change.Seq, current)
			return
		}
	}
	var writeBack guard.WriteBack
	for event, reruns := t.change, 0; event != nil; reruns++ {
		if reruns > maxReruns {
			w.source.byCAS(event.CAS).edit.outrun = true
			return
		}
		inv := &invocation{world: w, key: key, event: event, repair: t.repair, rerun: reruns > 0, guard: &writeBack}
		if event.CAS != 0 {
			inv.saw = w.source.byCAS(event.CAS)
		}
		inv.guard.Begin(instance, event, t.origin)
		w.began(inv)
		w.handler.run(inv)
		w.roundTrip()
		w.ended(inv)
		event = inv.guard.Unseen()
	}
}

func (inv *invocation) String() string {
	if inv.saw == nil {
		return "-" + inv.key
	}
	return inv.saw.String()
}

// writeBack waits out an unavailable store.
func (inv *invocation) writeBack(op store.WriteOp, content []byte) {
	for {
		_, outcome, err := inv.guard.Write(context.Background(), inv, store.Write{Op: op, Key: inv.event.Key, Body: content, Mark: &schema.Mark{}})
		if !errors.Is(err, store.ErrUnavailable) {
			if must(outcome, err) == guard.Dropped {
				inv.tracef("the write-back of %v is dropped", inv)
			}
			return
		}
	}
}

func (inv *invocation) Get(context.Context, []byte) ([]byte, bool, error) {
	return nil, false, errors.ErrUnsupported
}

func (inv *invocation) Current(_ context.Context, key []byte) (*schema.Change, error) {
	inv.roundTrip()
	v := inv.source.current(string(key))
	if v == nil {
		return nil, store.ErrNotFound
	}
	change := v.Change
	return &change, nil
}

func (inv *invocation) Write(_ context.Context, write store.Write) (uint64, error) {
	inv.roundTrip()
	switch live := inv.source.live(string(write.Key)); {
	case live == nil && (write.CAS != 0 || write.Op == store.Delete):
		return 0, store.ErrNotFound
	case live != nil && (write.Op == store.Insert || write.CAS != 0 && write.CAS != live.CAS):
		return 0, store.ErrConflict
	}
	v := inv.source.write(byWriteBack, string(write.Key), write.Body, write.Mark)
	inv.wroteBack(inv, v)
	if inv.losesReplies && inv.oneIn(8) {
		return 0, store.ErrUnavailable
	}
	return v.CAS, nil
}
