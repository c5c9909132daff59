package simulation

import (
	"context"
	"errors"

	"millrace/internal/store"
)

// checkpoints mirrors consumer/checkpoint.go: it stores a window's progress in the background.
type checkpoints struct {
	*lane
	process  *process
	stopping bool
	failure  error
}

func (l *lane) startCheckpoints(w *window) *checkpoints {
	c := &checkpoints{lane: l}
	stopping := func() bool { return c.stopping }
	c.process = l.fork(checkpointing, func() {
		for c.failure == nil {
			if l.await(func() bool { return c.stopping || w.moved }); c.stopping {
				return
			}
			w.moved = false
			read := w.readWhole()
			if err := l.checkpoint(l.withProgress(w), stopping); errors.Is(err, store.ErrHistoryChanged) {
				c.failure = err
			} else if err == nil && l.now.catchUp.id != 0 {
				// After a power cut, the sequence number may be another message's.
				if l.roundTrip(); !l.reconnected {
					l.queue.trim(read.Seq)
				}
			}
		}
	})
	return c
}

func (c *checkpoints) stop() {
	c.stopping = true
	c.await(func() bool { return c.process.ended })
}

func (l *lane) checkpoint(next record, cancelled func() bool) error {
	if !l.secureAll && next == l.stored {
		return nil
	}
	queueEnds := l.stored.catchUp.id != 0 && next.catchUp.id == 0
	if l.secureAll || next.position != l.stored.position {
		if err := l.secure(next.position.History, cancelled); err != nil {
			return err
		}
	}
	l.secureAll = false
	l.swap(next)
	l.tracef("checkpoint %v", next)
	if queueEnds {
		l.roundTrip()
		l.queue = nil
	}
	return nil
}

func (l *lane) swap(next record) {
	l.roundTrip()
	l.record.set(next)
	l.stored = next
}

// secure mirrors internal/store/couchbase/secure.go.
func (w *world) secure(history uint64, cancelled func() bool) error {
	w.roundTrip()
	held := w.source.high()
	w.await(func() bool { return w.source.replicated >= held || w.source.history() != history || cancelled() })
	if w.source.history() != history {
		return store.ErrHistoryChanged
	} else if cancelled() {
		return context.Canceled
	}
	return nil
}
