package producer

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"millrace/internal/position"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/internal/trouble"
	"millrace/schema"
)

const (
	// gatherLanes lets the requests of a function's lanes come in, so that they share one snapshot.
	gatherLanes = 50 * time.Millisecond
	// snapshotLife bounds how long a copy holds back the database's vacuum and schema changes, in each of its two steps.
	snapshotLife = time.Minute
)

var errSnapshotOld = errors.New("the copy needs a new snapshot")

// serveCopy answers the catch-up requests of one deployment's lanes with one scan of its journaled source.
func (p *Producer) serveCopy(ctx context.Context, requests []schema.LaneRecord, board *trouble.Board) {
	log := requests[0].Log
	job := board.Job(requests[0].Deployment, "the producer cannot serve a catch-up")
	defer job.End()
	if len(requests) < log.Lanes && tasks.Sleep(ctx, gatherLanes) != nil {
		return
	}
	_ = tasks.Retry(ctx, tasks.Warn(p.Logger, "copying "+log.Source.String()), func() error {
		for {
			c := &copier{Producer: p, log: log, out: newOutlet(ctx, log.Traits, nil), job: job}
			err := c.run(requests)
			c.out.close()
			if !errors.Is(err, errSnapshotOld) {
				return showFailure(job, err)
			}
		}
	})
}

// copier takes a copy as far as one snapshot lasts. Each partition first gets, from the log, the changes
// up to the snapshot of the keys that it has had, and then the snapshot's documents after those keys.
type copier struct {
	*Producer
	log schema.Log
	out *outlet
	job *trouble.Job

	asking   sync.Mutex
	snapshot store.Snapshot
}

// copyLane is a lane, and its one partition.
type copyLane struct {
	request *schema.LaneRecord
	queue   *boundedQueue
	writer  *writer
	at      schema.Position
}

func (c *copier) run(requests []schema.LaneRecord) error {
	ctx := c.out.ctx
	lanes, err := c.unfinished(ctx, requests)
	if err != nil || len(lanes) == 0 {
		return err
	}
	source, err := store.SourceOf(ctx, c.Store, c.log)
	if err != nil {
		return err
	}
	if c.snapshot, err = source.(store.Journaled).Snapshot(ctx); err != nil {
		return err
	}
	defer c.snapshot.Close()
	c.job.Working()
	expiry := time.AfterFunc(snapshotLife, func() { c.out.fail(errSnapshotOld) })
	defer expiry.Stop()

	var bridging sync.WaitGroup
	for _, l := range lanes {
		bridging.Go(func() {
			if err := c.bridge(ctx, l); err != nil {
				c.out.fail(err)
			}
		})
	}
	if bridging.Wait(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// However long that took, the copy itself gets its turn.
	expiry.Reset(cmp.Or(c.Retention.SnapshotLife, snapshotLife))
	if err := c.scan(ctx, lanes); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	c.snapshot.Close()
	for _, l := range lanes {
		l.writer.Advance(schema.PositionAt(l.at.History, c.snapshot.Seq()), true)
	}
	for _, l := range lanes {
		if l.writer.flush(); ctx.Err() == nil {
			err = errors.Join(err, l.queue.Finish(ctx))
		}
	}
	return cmp.Or(context.Cause(ctx), err)
}

// unfinished returns the lanes that lack something, once each has room: a paused function must not keep a snapshot open.
func (c *copier) unfinished(ctx context.Context, requests []schema.LaneRecord) (lanes []*copyLane, err error) {
	for i := range requests {
		queue, heads, err := c.openQueue(ctx, requests[i])
		if err != nil {
			return nil, err
		}
		partition := c.log.PartitionsOf(requests[i].Lane)[0]
		head := heads[partition]
		if head.Position.Seq > 0 && head.Position.Copy == "" {
			if err := queue.Finish(ctx); err != nil {
				return nil, err
			}
			continue
		}
		if head.Unfinished {
			queue.room = 1
		}
		if err := queue.awaitRoom(ctx); err != nil {
			return nil, err
		}
		lanes = append(lanes, &copyLane{&requests[i], queue, c.out.newWriter(partition, head, queue.Append), head.Position})
	}
	return lanes, nil
}

// scan reads the source once, from the lowest of the lanes' marks. Each lane joins in as its own is passed.
func (c *copier) scan(ctx context.Context, lanes []*copyLane) error {
	takers := make([]*copyLane, c.log.Partitions)
	var later []*copyLane
	var keys [][]byte
	for _, l := range lanes {
		if key, begun := l.at.Copy.Key(); begun {
			later, keys = append(later, l), append(keys, key)
		} else {
			takers[l.writer.partition] = l
		}
	}
	order, err := c.snapshot.Order(ctx, keys)
	if err != nil {
		return err
	}
	seq := c.snapshot.Seq()
	visit := func(change *schema.Change) {
		if l := takers[change.Partition]; l != nil {
			change.Seq, change.SnapEnd, change.Ordinal = seq, seq, l.at.Ordinal+1
			position.Pass(&l.at, change)
			l.writer.Change(change, l.at)
		}
	}
	after, anyTaker := schema.CopyStart, len(later) < len(lanes)
	for _, i := range order {
		mark := later[i].at.Copy
		if anyTaker {
			if err := c.snapshot.Copy(ctx, after, mark, visit); err != nil {
				return err
			}
		}
		after, anyTaker, takers[later[i].writer.partition] = mark, true, later[i]
	}
	return c.snapshot.Copy(ctx, after, "", visit)
}
