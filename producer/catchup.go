package producer

import (
	"context"
	"errors"
	"slices"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

// errBranched ends a catch-up: the function must reconcile before it can use any more.
var errBranched = errors.New("source failed over")

// catchUp streams a lane's partitions, one after another, from the function's
// position to the source's present. It goes on from whatever the queue already holds.
func (p *Producer) catchUp(ctx context.Context, request schema.LaneRecord, feed *catchUpFeed) error {
	log := request.Log
	queue, heads, err := p.openQueue(ctx, request)
	if err != nil {
		return err
	}
	source, err := store.SourceOf(ctx, p.Store, log)
	if err != nil {
		return err
	}
	present, err := source.HighSeqs(ctx)
	if err != nil {
		return err
	}

	out := newOutlet(ctx, log.Traits, func(ctx context.Context) error { return p.warnPurged(ctx, request.Deployment, log.Source) })
	defer out.close()
	partitions := log.PartitionsOf(request.Lane)
	if i := slices.IndexFunc(partitions, func(partition uint16) bool { return heads[partition].Unfinished }); i >= 0 {
		// The reader trims nothing past a frame that is cut short, so its successor goes first, room or not.
		partitions[0], partitions[i], queue.room = partitions[i], partitions[0], 1
	}
	for _, partition := range partitions {
		head := heads[partition]
		if head.Position.History != request.CatchUp.From[log.SlotOf(partition)].History {
			break
		}
		w := out.newWriter(partition, head, queue.Append)
		err := feed.stream(out.ctx, partition, head.Position, present[partition], catchUpSink{w})
		w.flush()
		if cause := context.Cause(out.ctx); errors.Is(cause, errBranched) {
			break
		} else if err := errors.Join(cause, err); err != nil {
			return err
		}
	}
	return queue.Finish(ctx)
}

// openQueue returns a request's queue, and where each of the lane's partitions goes on.
func (p *Producer) openQueue(ctx context.Context, request schema.LaneRecord) (*boundedQueue, map[uint16]eventlog.Head, error) {
	queue := &boundedQueue{Stream: eventlog.Queue(p.JetStream, request.Deployment, request.Lane).For(request.CatchUp), limit: p.Retention.queueBytes}
	// Frames leave the queue only after their checkpoint, so the checkpoint is read second.
	heads, err := queue.Heads(ctx)
	if err != nil {
		return nil, nil, err
	}
	checkpoint, err := p.Catalog.Lanes.Get(ctx, catalog.LaneKey(request.Deployment, request.Lane))
	if err != nil {
		return nil, nil, err
	}
	for slot, partition := range request.Log.PartitionsOf(request.Lane) {
		head, from := heads[partition], request.CatchUp.From[slot]
		if stored := checkpoint.Value.Positions[slot]; stored.History == from.History && from.Before(stored) {
			from = stored
		}
		if head.Seq == 0 || head.Position.History == from.History && head.Position.Before(from) {
			head.Position = from
		}
		heads[partition] = head
	}
	return queue, heads, nil
}

type catchUpSink struct{ *writer }

func (s catchUpSink) Branch(to schema.Position) {
	s.writer.Branch(to)
	s.flush()
	s.fail(errBranched)
}

// boundedQueue makes appends wait while the queue is full. Its reader trims what it has checkpointed.
type boundedQueue struct {
	eventlog.Stream
	limit func() int
	// room is how much can be appended before the queue's size is asked again.
	room int
}

func (q *boundedQueue) awaitRoom(ctx context.Context) error {
	return tasks.Poll(ctx, func() (bool, error) {
		if q.room > 0 {
			return true, nil
		}
		state, err := q.State(ctx)
		q.room = q.limit() - int(state.Bytes)
		return q.room > 0, err
	})
}

func (q *boundedQueue) Append(ctx context.Context, frame *schema.Frame, after uint64) (uint64, error) {
	if err := q.awaitRoom(ctx); err != nil {
		return 0, err
	}
	for i := range frame.Changes {
		q.room -= frame.Changes[i].Size()
	}
	return q.Stream.Append(ctx, frame, after)
}
