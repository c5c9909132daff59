package catalog

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/broker"
	"millrace/internal/tasks"
)

// doubtSilence is how often a watch that hears nothing asks whether it should have.
const doubtSilence = time.Second

// Watch calls seen with each matching record, then once with nil, and then with each change,
// until ctx ends. Once it has begun, it rides out faults of NATS by going over the records again:
// seen may then get one twice, or an older one if JetStream has lost the newer.
func (t Table[T]) Watch(ctx context.Context, pattern string, seen func(*Entry[T])) error {
	w := &watch[T]{Table: t, pattern: pattern, seen: seen, revisions: map[string]uint64{}}
	var final error
	ended := tasks.Retry(ctx, func(error) {}, func() error {
		for {
			err := w.follow(ctx)
			if _, lasting := errors.AsType[undecodable](err); ctx.Err() == nil && (!w.begun || lasting || t.kv.js.Conn().IsClosed()) {
				final = err
				return nil
			} else if ctx.Err() != nil || !errors.Is(err, broker.ErrStalled) && !errors.Is(err, broker.ErrReconnected) {
				return err
			}
		}
	})
	if ended != nil {
		return ended
	}
	return final
}

type watch[T any] struct {
	Table[T]
	pattern string
	seen    func(*Entry[T])
	// revisions are those of the records that exist, as far as seen knows.
	revisions map[string]uint64
	begun     bool
}

// follow takes its start from the leader. JetStream's own may come from a node that lags.
func (w *watch[T]) follow(ctx context.Context) error {
	ctx, stop := broker.UntilReconnect(ctx, w.kv.js.Conn())
	defer stop()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	stream, entries, err := w.snapshot(ctx, w.pattern)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	var reached atomic.Uint64
	reached.Store(stream.CachedInfo().State.LastSeq)
	w.startOver(entries)
	watcher, err := w.kv.Watch(ctx, w.prefix+w.pattern, jetstream.ResumeFromRevision(reached.Load()+1))
	if err != nil {
		return w.explain("watch", w.pattern, err)
	}
	defer func() {
		// The end of ctx stops it, which may wait for a node that is dead, and for room in this channel.
		go func() {
			for range watcher.Updates() {
			}
		}()
	}()
	go func() {
		end(broker.AwaitStall(ctx, w.kv.js.Conn(), doubtSilence, reached.Load, func(ctx context.Context) (uint64, error) {
			last, err := stream.GetLastMsgForSubject(ctx, w.kv.subject(w.prefix+w.pattern))
			if err != nil {
				return 0, err
			}
			return last.Sequence, nil
		}))
	}()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case stored, open := <-watcher.Updates():
			if !open {
				return w.explain("watch", w.pattern, errors.New("connection to NATS closed"))
			} else if stored == nil || stored.Revision() <= reached.Load() {
				continue
			}
			entry, err := w.decode(stored)
			if err != nil {
				return err
			}
			if reached.Store(entry.Revision); entry.Revision > w.revisions[entry.Key] {
				w.tell(&entry)
			}
		}
	}
}

func (w *watch[T]) startOver(entries []Entry[T]) {
	gone := w.revisions
	w.revisions = map[string]uint64{}
	for i := range entries {
		delete(gone, entries[i].Key)
		w.tell(&entries[i])
	}
	for key := range gone {
		w.tell(&Entry[T]{Key: key, Deleted: true})
	}
	if !w.begun {
		w.begun = true
		w.seen(nil)
	}
}

func (w *watch[T]) tell(entry *Entry[T]) {
	if w.revisions[entry.Key] = entry.Revision; entry.Deleted {
		delete(w.revisions, entry.Key)
	}
	w.seen(entry)
}
