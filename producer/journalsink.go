package producer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/position"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

// journalSink is the store.JournalSink of one log.
type journalSink struct {
	*relay
	log     schema.Log
	writers []*writer
	// resumed is, by partition, where the log ended, with the count kept up to date.
	resumed []schema.Position
	// unreadable is the last seqno that had such a change.
	unreadable uint64

	// room is how many more bytes the log may take before makeRoom has looked again, which raises looked.
	room   atomic.Int64
	looked tasks.Signal
	// fullSince is zero while the log has room. It belongs to makeRoom.
	fullSince time.Time
}

// resume places a log's writers, and holds the functions whose changes the journal no longer has.
func (r *relay) resume(ctx context.Context, log schema.Log) (s *journalSink, err error) {
	s = &journalSink{relay: r, log: log, looked: tasks.NewSignal()}
	s.room.Store(int64(overshoot(r.Retention.MaxBytes)))
	if s.writers, err = r.resumeWriters(r.out, log); err != nil {
		return nil, err
	}
	source, err := store.SourceOf(ctx, r.Store, log)
	if err != nil {
		return nil, err
	}
	present, err := source.HighSeqs(ctx)
	if err != nil {
		return nil, err
	}
	start := r.journal.Start()
	if slices.ContainsFunc(s.writers, func(w *writer) bool { return w.head().Position.Seq > present[w.partition] }) {
		err = s.startOver(ctx, present[0])
	} else if s.From() < start {
		err = s.skipTo(ctx, start)
	}
	for _, w := range s.writers {
		w.flush()
		s.resumed = append(s.resumed, w.head().Position)
	}
	return s, errors.Join(err, context.Cause(ctx))
}

// skipTo leaves a gap in the log, which also holds a function that is only now joining.
func (s *journalSink) skipTo(ctx context.Context, seq uint64) error {
	reason := "the database no longer has some changes to " + s.log.Source.String() +
		": its replication slot was dropped, invalidated or read by another program, or millrace's own data is older than the slot"
	// A copy that has not begun needs no earlier change.
	if err := s.hold(ctx, reason, func(_ *schema.Function, at schema.Position) bool { return 0 < at.Seq && at.Seq < seq }); err != nil {
		return err
	}
	for _, w := range s.writers {
		if w.head().Position.Seq < seq {
			w.Branch(schema.PositionAt(schema.JournalHistory, seq))
		}
	}
	return nil
}

// startOver empties a log whose seqnos the journal is going to use again.
func (s *journalSink) startOver(ctx context.Context, seq uint64) error {
	reason := "the database of " + s.log.Source.String() + " has gone back in time: it was restored, or lost changes in a crash"
	if err := s.hold(ctx, reason, func(*schema.Function, schema.Position) bool { return true }); err != nil {
		return err
	}
	for _, w := range s.writers {
		if last := w.head().Seq; last > 0 {
			if err := eventlog.TrimLane(ctx, s.JetStream, s.Catalog, s.log, s.log.LaneOf(w.partition), last); err != nil {
				return err
			}
		}
		_, err := s.Catalog.Floors.Modify(ctx, catalog.LaneKey(s.log.ID, s.log.LaneOf(w.partition)), func(floor *schema.Floor, exists bool) error {
			if !exists {
				return catalog.ErrNotFound
			}
			(*floor)[s.log.SlotOf(w.partition)] = schema.PositionAt(schema.JournalHistory, seq)
			return nil
		})
		if err != nil {
			return err
		}
		w.Branch(schema.PositionAt(schema.JournalHistory, seq))
	}
	return nil
}

// hold holds each of the log's functions that is harmed, given its lowest position.
func (s *journalSink) hold(ctx context.Context, reason string, harmed func(*schema.Function, schema.Position) bool) error {
	readers, err := s.Catalog.Readers(ctx, s.log)
	for _, reader := range readers {
		if harmed(&reader.Function, reader.Lowest) {
			s.Logger.Error("holding a function", "function", reader.Function.PrintedName(), "reason", reason)
			err = errors.Join(err, s.Catalog.Hold(ctx, s.log.ID, reader.Deployment.ID, schema.Hold{Reason: reason}))
		}
	}
	return err
}

// From is the seqno up to which every partition is stored.
func (s *journalSink) From() uint64 {
	from := uint64(math.MaxUint64)
	for _, w := range s.writers {
		from = min(from, w.head().Position.Seq)
	}
	return from
}

func (s *journalSink) Change(change *schema.Change) {
	at := &s.resumed[change.Partition]
	if !at.Lacks(change) {
		return
	}
	for s.room.Load() <= 0 && s.looked.Wait(s.out.ctx) == nil {
	}
	s.room.Add(-int64(change.Size()))
	position.Pass(at, change)
	at.Count++
	s.writers[change.Partition].gather(change, at)
	if s.unsent.Add(1) == 1 {
		s.arrived.Raise()
	}
}

// advance sends the changes that have gathered, and with all, the position of partitions that have none.
func (s *journalSink) advance(all bool) {
	reached := schema.PositionAt(schema.JournalHistory, s.reached.Load())
	for _, w := range s.writers {
		w.sendUpTo(reached, all)
	}
}

func (s *journalSink) Truncated(seq uint64) error {
	ctx, text := s.out.ctx, "TRUNCATE emptied "+s.log.Source.String()+", and OnDelete does not run for its rows"
	s.Logger.Warn(text)
	if err := s.hold(ctx, text, func(fn *schema.Function, at schema.Position) bool {
		return fn.Settings.Text("on_truncate") == "hold" && at.Seq < seq
	}); err != nil {
		return err
	}
	_, err := s.Catalog.Warnings.Modify(ctx, s.log.ID+".truncated", func(warning *schema.Warning, _ bool) error {
		if seq <= warning.Seq {
			return catalog.Unchanged
		}
		*warning = schema.Warning{Time: time.Now(), Text: fmt.Sprintf("%s (times so far: %d)", text, warning.Count+1), Count: warning.Count + 1, Seq: seq}
		return nil
	})
	return err
}

func (s *journalSink) Unreadable(seq uint64, cause error) error {
	if seq == s.unreadable {
		return nil
	}
	s.unreadable = seq
	return s.hold(s.out.ctx, cause.Error(), func(_ *schema.Function, at schema.Position) bool { return at.Seq < seq })
}

func (s *journalSink) Delayed(cause error) {
	// The parts below this one are makeRoom's.
	job, part := s.jobs[slices.Index(s.logs, s.log)], len(s.logs)
	if cause == nil {
		job.PartWorking(part)
	} else {
		job.FailPart(part, cause)
	}
}

func (s *journalSink) Notice(text string) { s.Logger.Warn(text, "source", s.log.Source.String()) }
