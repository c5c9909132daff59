package consumer

import (
	"context"
	"errors"
	"io"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/guard"
	"millrace/internal/position"
	"millrace/schema"
)

// reading is one pass over the log or a catch-up queue.
type reading struct {
	*lane
	reader *eventlog.Reader
	// cursors are by slot. They run ahead of the window's finished positions.
	cursors []position.Cursor
	window  *window
	ahead   lookAhead
	// holes are by slot, and nil without a predecessor.
	holes []guard.Holes
}

var (
	errGap             = errors.New("changes are missing before a frame")
	errHistoryUnlisted = errors.New("the source's failover log does not list the history that the producer last read: one of them has yet to hear of a failover")
)

func (l *lane) newReading(logs []schema.FailoverLog) *reading {
	r := &reading{lane: l, cursors: make([]position.Cursor, len(logs))}
	for slot, log := range logs {
		r.cursors[slot] = position.Cursor{Position: l.now.Positions[slot], Log: log}
		if l.predecessor != nil {
			r.holes = append(r.holes, guard.HolesAfter(l.now.Positions[slot].Seq))
		}
	}
	var read schema.Place
	if l.now.CatchUp == nil {
		read = l.now.Read
	}
	r.window = newWindow(l.now.Positions, read, l.pool.offer)
	r.window.everyChange = l.log.EveryChange
	return r
}

// follow runs frames until something ends the pass, and leaves the lane standing after the last event that ran.
func (r *reading) follow(ctx context.Context) error {
	defer r.showActivity()()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	stopCheckpoints, err := r.startCheckpoints(ctx, fail)
	if err != nil {
		return err
	}
	stopRetries := r.serveRetries(ctx)
	err = r.reader.Each(ctx, func(delivery eventlog.Delivery) error { return r.admit(ctx, delivery) })
	if errors.Is(err, io.EOF) {
		err = r.window.runOut(ctx)
	}
	died := r.window.stop(r.alive)
	stopRetries()
	stopCheckpoints()
	r.now = r.record(r.window.progress())
	switch {
	case died != nil:
		return died
	case errors.Is(err, errGap):
		return r.closeGap()
	case err == nil:
		r.now.CatchUp = nil
	}
	return err
}

// closeGap asks for a catch-up, unless the source cannot send the missing changes again.
func (r *reading) closeGap() error {
	if !r.log.Journaled || r.now.CatchUp != nil {
		return r.fallBehind()
	}
	return r.catalog.HoldForGap(r.alive, r.log, r.Deployment)
}

// record is the lane's record with a window's progress added.
func (r *reading) record(p progress) schema.LaneRecord {
	record := r.now
	record.Positions, record.Counters = p.positions, p.tally.addedTo(record.Counters)
	if record.CatchUp == nil {
		record.Read = p.read
	} else if !p.tally.empty() {
		record.CaughtUp = time.Now().UTC()
	}
	if r.replayed != nil {
		replay := *record.Replay
		replay.Counts.Add(p.tally.replay)
		replay.Widened = replay.Widened || r.replayed.widened.Load()
		record.Replay = &replay
	}
	if record.Rearming() {
		record.Rearm = new(*record.Rearm)
		record.Rearm.Counts.Add(p.tally.rearm)
	}
	return record
}

// judge never returns position.Unknown: it asks the source, and ends the pass if that has failed over.
func (r *reading) judge(ctx context.Context, span schema.Span) (position.Verdict, error) {
	cursor := &r.cursors[r.log.SlotOf(span.Partition)]
	if verdict := cursor.Judge(span); verdict != position.Unknown {
		return verdict, nil
	}
	ends, err := eventlog.Ends(ctx, r.js, r.catalog, r.log, r.number)
	if err != nil {
		return position.Skip, err
	}
	logs, err := r.source.FailoverLogs(ctx, []uint16{span.Partition})
	if err != nil {
		return position.Skip, err
	}
	if cursor.Learn(span, logs[0]) {
		return position.Skip, errLookAgain
	}
	// A node that has lost the vBucket still gives its old failover log. The frame is
	// an old one only if the answer knows the history that the producer has reached.
	if _, listed := logs[0].Kept(ends[r.log.SlotOf(span.Partition)].Position.History); !listed && !r.log.Journaled {
		return position.Skip, errHistoryUnlisted
	}
	return position.Skip, nil
}

// checkFloor finds the gaps that no frame is left to show. It comes after the
// reader has opened, so that it covers every trim that the reader will not notice.
func (r *reading) checkFloor(ctx context.Context) error {
	floor, err := r.catalog.Floors.Get(ctx, catalog.LaneKey(r.log.ID, r.number))
	if err != nil {
		return err
	}
	for slot, at := range floor.Value {
		verdict, err := r.judge(ctx, schema.Span{Partition: r.partitions[slot], From: at, To: at})
		if err != nil {
			return err
		} else if verdict == position.Gap {
			return r.closeGap()
		}
	}
	return nil
}

func (r *reading) admit(ctx context.Context, delivery eventlog.Delivery) error {
	if err := r.lookAheadFrom(ctx, delivery); err != nil {
		return err
	}
	var work *frameWork
	if frame := delivery.Frame; frame != nil {
		switch verdict, err := r.judge(ctx, frame.Span); {
		case err != nil:
			return err
		case verdict == position.Gap:
			return errGap
		case verdict == position.Take:
			work = r.take(r.log.SlotOf(frame.Partition), frame)
		}
	}
	r.window.admit(delivery, work)
	return r.window.awaitRoom(ctx)
}

func (r *reading) take(slot int, frame *schema.Frame) *frameWork {
	replaying := r.now.Replay.Ahead(slot, r.cursors[slot].Position)
	rearming := r.now.Rearming()
	work := &frameWork{slot: slot, tasks: make([]task, 0, len(frame.Changes))}
	// The function's own deletion can hide the version that replaced a change,
	// and a queue cannot look ahead into the log.
	doubts := !r.log.EveryChange && (r.deletesFromSource || r.now.CatchUp != nil)
	r.cursors[slot].Take(frame, func(change *schema.Change, whole uint64) {
		origin, run := guard.Admit(r.Deployment, change, whole)
		t := task{change: change, origin: origin}
		if !run {
			t.outcome = suppressed
		} else if r.ahead.replaced(change) {
			t.outcome = superseded
		}
		t.doubtful = doubts && change.SnapEnd < r.doubtBelow[slot]
		if r.holes != nil {
			r.skipInherited(slot, &t, whole)
		}
		if replaying {
			r.sift(slot, &t)
		} else if rearming {
			r.siftRearm(slot, &t)
		}
		work.tasks = append(work.tasks, t)
	})
	work.to = r.cursors[slot].Position
	return work
}
