package consumer

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"millrace/internal/eventlog"
	"millrace/internal/position"
	"millrace/internal/store"
	"millrace/schema"
)

var errLogLacks = errors.New("the log has lost some of the changes, by trimming or in a failover: replay from a later time, or catch up")

// replay tries the changes that a replay would run if it began now. Each lane takes them one at a time.
func (rh *rehearsal) replay(ctx context.Context, request *schema.Replay) error {
	highs, err := rh.source.HighSeqs(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(rh.pool.limit)
	for number := range rh.log.Lanes {
		group.Go(func() error {
			r, err := newLane(rh.worker, number).imagineReplay(ctx, request, highs)
			switch {
			case err != nil:
				return err
			case r.now.Replay.Gap:
				return errLogLacks
			case request.CatchUp:
				return rh.fromSource(ctx, r)
			}
			return rh.fromLog(ctx, r)
		})
	}
	return group.Wait()
}

// imagineReplay rewinds a copy of the lane's checkpoint, and stores nothing.
func (l *lane) imagineReplay(ctx context.Context, request *schema.Replay, highs []uint64) (*reading, error) {
	entry, err := l.catalog.Lanes.Get(ctx, l.key)
	if err != nil {
		return nil, err
	}
	logs, err := l.source.FailoverLogs(ctx, l.partitions)
	if err != nil {
		return nil, err
	}
	l.now.Positions, l.replayed = delivered(&entry.Value), &replayed{}
	for slot, partition := range l.partitions {
		l.now.Positions[slot], _ = position.Reconcile(l.now.Positions[slot], logs[slot])
		l.doubtBelow = append(l.doubtBelow, highs[partition])
	}
	if request.CatchUp {
		l.now.CatchUp = &schema.CatchUp{}
	}
	if l.now, err = l.rewound(ctx, request, logs); err != nil {
		return nil, err
	}
	return l.newReading(logs), nil
}

func (rh *rehearsal) fromLog(ctx context.Context, r *reading) (failure error) {
	if !r.now.Replaying() {
		return nil
	}
	step := func(delivery eventlog.Delivery) error {
		frame := delivery.Frame
		if err := r.lookAheadFrom(ctx, delivery); err != nil || frame == nil {
			return err
		}
		slot := r.log.SlotOf(frame.Partition)
		if !r.now.Replay.Ahead(slot, r.cursors[slot].Position) {
			return nil
		}
		switch r.cursors[slot].Judge(frame.Span) {
		case position.Gap:
			return errLogLacks
		case position.Take:
			return rh.tryFrame(r, frame)
		}
		return nil
	}
	// Looking ahead would end a reader of the same name.
	_, err := eventlog.Lane(r.js, r.log, r.number).WalkSlowly(ctx, r.readerName()+"-rehearsal", r.now.Replay.Start, func(delivery eventlog.Delivery) bool {
		failure = step(delivery)
		return failure == nil && r.now.Replaying()
	})
	if errors.Is(err, eventlog.ErrHole) {
		return errLogLacks
	}
	return errors.Join(failure, err)
}

func (rh *rehearsal) tryFrame(r *reading, frame *schema.Frame) error {
	work := r.take(r.log.SlotOf(frame.Partition), frame)
	r.now.Positions[work.slot] = work.to
	for i := range work.tasks {
		if t := &work.tasks[i]; t.repeat && t.outcome == pending {
			if err := rh.try(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// fromSource gives each lane a connection, since a sink holds up all streams of its feed.
func (rh *rehearsal) fromSource(ctx context.Context, r *reading) error {
	feed, err := r.source.OpenFeed(ctx)
	if err != nil {
		return err
	}
	defer feed.Close() //nolint:errcheck // Every stream has ended.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for slot, partition := range r.partitions {
		sink := rehearsalSink{fail: fail, change: func(change schema.Change, at schema.Position) {
			frame := &schema.Frame{Span: schema.Span{Partition: partition, To: at}, Changes: []schema.Change{change}}
			if ctx.Err() != nil {
				return
			} else if err := rh.tryFrame(r, frame); err != nil {
				fail(err)
			}
		}}
		if end := r.now.Replay.Mark[slot].Seq; end > 0 && ctx.Err() == nil {
			if err := feed.Stream(ctx, partition, r.now.Positions[slot], end, sink); err != nil {
				fail(err)
			}
		}
	}
	return context.Cause(ctx)
}

type rehearsalSink struct {
	change func(schema.Change, schema.Position)
	fail   context.CancelCauseFunc
}

func (s rehearsalSink) Change(change *schema.Change, at schema.Position) { s.change(*change, at) }
func (s rehearsalSink) Branch(schema.Position) {
	s.fail(fmt.Errorf("%w: try again", store.ErrHistoryChanged))
}
func (rehearsalSink) Advance(schema.Position, bool) {}
func (rehearsalSink) Purged()                       {}
