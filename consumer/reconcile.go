package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"millrace/internal/eventlog"
	"millrace/internal/guard"
	"millrace/internal/position"
	"millrace/internal/store"
	"millrace/schema"
)

// reconcile returns each slot's failover log. Partitions that have failed over go
// back to their checkpoint, once the documents of their dead branch are repaired.
func (l *lane) reconcile(ctx context.Context) ([]schema.FailoverLog, error) {
	logs, err := l.source.FailoverLogs(ctx, l.partitions)
	if err != nil {
		return nil, err
	}
	next := l.now
	next.Positions = slices.Clone(next.Positions)
	branches, rewound := map[uint16]schema.FailoverLog{}, false
	for slot, log := range logs {
		if log.Current() != next.Positions[slot].History {
			start, lost := position.Reconcile(l.stored.Positions[slot], log)
			next.Positions[slot], branches[l.partitions[slot]], rewound = start, log, rewound || lost
		}
	}
	if l.log.EveryChange {
		l.doubtBelow = make([]uint64, len(logs))
	} else if l.doubtBelow == nil || len(branches) > 0 {
		highs, err := l.source.HighSeqs(ctx)
		if err != nil {
			return nil, err
		}
		l.doubtBelow = l.doubtBelow[:0]
		for _, partition := range l.partitions {
			l.doubtBelow = append(l.doubtBelow, highs[partition])
		}
	}
	if len(branches) == 0 {
		return logs, nil
	}

	next.Read = l.stored.Read
	l.reconcileReplay(&next, logs)
	rewound = reconcileRearm(&next, logs) || rewound
	next.Behind = next.Behind || l.stored.Behind || l.stored.CatchUp != nil || rewound
	if rewound {
		text := fmt.Sprintf("the source %s lost changes that it had replicated, or was flushed: some documents may be unhandled, "+
			"and some of the function's writes undone; deploy from everything to run all that survive", l.log.Source)
		l.logger.Warn(text, "lane", l.number)
		if err := l.catalog.Warn(ctx, l.Deployment, "rewound", text); err != nil {
			return nil, err
		}
	}
	if next.Rearming() {
		// No change has run for real, so there is nothing to repair.
		l.now = next
		return logs, nil
	}
	lost, err := l.lostDocuments(ctx, branches, rewound)
	if err != nil {
		return nil, err
	}
	repaired, err := l.repair(ctx, lost, delivered(&next))
	if err != nil {
		return nil, err
	}
	next.Counters = repaired.addedTo(next.Counters)
	l.now = next
	return logs, nil
}

type document struct {
	collection schema.Collection
	partition  uint16
	key        string
}

// lostDocuments finds what the dead branches touched, in every frame that may have run.
func (l *lane) lostDocuments(ctx context.Context, branches map[uint16]schema.FailoverLog, rewound bool) (map[document]bool, error) {
	lost := map[document]bool{}
	collect := func(frame *schema.Frame) bool {
		// A partition with no past was flushed. That deletes no copies, least of all just the recent ones.
		if log := branches[frame.Partition]; len(log) > 1 {
			for _, change := range position.Lost(frame, log) {
				lost[document{*change.Collection, frame.Partition, string(change.Key)}] = true
			}
		}
		return true
	}
	after := l.stored.Read
	if rewound {
		after = schema.Place{}
	}
	if _, err := eventlog.Lane(l.js, l.log, l.number).Scan(ctx, l.Deployment, after, collect); err != nil {
		return nil, err
	}
	if _, err := l.queue().Scan(ctx, l.Deployment, schema.Place{}, collect); !errors.Is(err, eventlog.ErrMissing) {
		return lost, err
	}
	return lost, nil
}

// repair runs each document's current state, or its deletion, unless the stream will bring that.
func (l *lane) repair(ctx context.Context, lost map[document]bool, positions []schema.Position) (repaired tally, err error) {
	w := newWindow(positions, schema.Place{}, l.pool.offer)
	defer func() {
		err = errors.Join(err, w.stop(l.alive))
		repaired = w.progress().tally
	}()
	for doc := range lost {
		current, err := l.current(ctx, doc)
		if err != nil {
			return repaired, err
		}
		slot := l.log.SlotOf(doc.partition)
		if origin, run := guard.AdmitRepair(l.Deployment, current, positions[slot]); run {
			frame := &schema.Frame{Changes: []schema.Change{*current}}
			w.admit(eventlog.Delivery{Frame: frame}, &frameWork{slot: slot, tasks: []task{{change: current, origin: origin}}})
		}
		if err := w.awaitRoom(ctx); err != nil {
			return repaired, err
		}
	}
	return repaired, w.runOut(ctx)
}

// current returns a document that does not exist as a deletion.
func (l *lane) current(ctx context.Context, doc document) (*schema.Change, error) {
	change, err := l.readSource(ctx, doc.collection.Keyspace, []byte(doc.key))
	if errors.Is(err, store.ErrNotFound) {
		change, err = &schema.Change{Op: schema.Deletion, Key: []byte(doc.key)}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("repair %q after a failover: %w", doc.key, err)
	}
	change.Collection, change.Partition = &doc.collection, doc.partition
	return change, nil
}

// readSource returns a source document's present version. A dropped collection has none.
func (w *worker) readSource(ctx context.Context, keyspace schema.Keyspace, key []byte) (*schema.Change, error) {
	documents, err := w.markedDocuments(ctx, keyspace)
	if err != nil {
		return nil, err
	}
	change, err := documents.Current(ctx, key)
	if w.wasDropped(ctx, keyspace, err) {
		err = store.ErrNotFound
	}
	return change, err
}

// wasDropped reports whether an operation failed because its collection is gone.
func (w *worker) wasDropped(ctx context.Context, keyspace schema.Keyspace, err error) bool {
	return errors.Is(err, store.ErrUnavailable) && errors.Is(w.store.CheckKeyspace(ctx, keyspace), store.ErrNoCollection)
}
