package consumer

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/nats-io/nats.go"

	"millrace/internal/catalog"
	"millrace/internal/deadletter"
	"millrace/internal/eventlog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// checkpointEvery bounds what a crash repeats. Each checkpoint asks the source
	// about every partition that moved, so they are not made more often unasked.
	checkpointEvery = time.Second
	// checkpointPoll is how often a lane with progress to store looks for a reason to do so early.
	checkpointPoll = 20 * time.Millisecond
)

// startCheckpoints stores the window's progress in the background; events never
// wait for it. What a retry cannot mend goes to fail.
func (r *reading) startCheckpoints(pass context.Context, fail context.CancelCauseFunc) (stop func(), err error) {
	asked := tasks.NewSignal()
	subscription, err := r.js.Conn().Subscribe(schema.CheckpointSubject(r.Deployment), func(*nats.Msg) { asked.Raise() })
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(r.alive)
	ended := make(chan struct{})
	r.window.moved.Raise()
	go func() {
		defer close(ended)
		// Each lane has its own moment in the interval. Together, their questions would hold up events.
		var due time.Duration
		phase := rand.N(checkpointEvery)
		for r.window.moved.Wait(ctx) == nil && r.awaitReason(ctx, due, asked) == nil {
			now := r.beat.now()
			due = now + checkpointEvery - (now+phase)%checkpointEvery
			_ = r.keepTrying(ctx, r.name+" checkpoint", func() error {
				err := r.storeProgress(ctx, pass)
				if errors.Is(err, store.ErrHistoryChanged) || errors.Is(err, errLaneLost) {
					fail(err)
					cancel()
				} else if err == nil && r.replayed != nil && !r.stored.Replaying() {
					// The next pass forgets this replay, and may begin another.
					fail(errLookAgain)
				}
				return err
			})
		}
	}()
	return func() {
		_ = subscription.Unsubscribe()
		cancel()
		<-ended
	}, nil
}

// awaitReason returns when a checkpoint is due, when a catch-up queue needs the
// room, or when someone is waiting for a lane that has nothing left to do.
func (r *reading) awaitReason(ctx context.Context, due time.Duration, asked tasks.Signal) (err error) {
	for err = tasks.Sleep(ctx, checkpointPoll); err == nil; err = r.awaitNews(ctx, due, asked) {
		settledSize, idle := r.window.state()
		if idle && len(asked) > 0 {
			<-asked
			return nil
		}
		if r.beat.now() >= due || r.isolation.hurried() || r.now.CatchUp != nil && settledSize >= eventlog.QueueBytes/2 {
			return nil
		}
	}
	return err
}

// awaitNews polls only while an early checkpoint is in prospect.
func (r *reading) awaitNews(ctx context.Context, due time.Duration, asked tasks.Signal) error {
	if len(asked) > 0 || r.now.CatchUp != nil || r.isolation.calm.Err() != nil {
		return tasks.Sleep(ctx, checkpointPoll)
	}
	select {
	case <-asked:
		asked.Raise()
	case <-time.After(due - r.beat.now()):
	case <-r.isolation.calm.Done():
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func (r *reading) storeProgress(ctx, pass context.Context) error {
	p := r.window.progress()
	err := r.checkpoint(ctx, r.record(p))
	if pass.Err() != nil {
		// After a reconnect, the stream's sequence numbers may stand for other messages.
		return err
	}
	// An ack only frees memory, since no reader resumes from it; it need not wait for a source that is slow to replicate.
	if err = errors.Join(err, r.reader.Ack(p.read.Seq)); err != nil || r.now.CatchUp == nil {
		return err
	}
	if err := r.queue().Trim(pass, p.read.Seq); pass.Err() == nil {
		return err
	}
	return nil
}

// checkpoint stores a record once no failover can undo what it rests on: the
// changes that it covers, the newer ones that they gave way to, and write-backs.
func (l *lane) checkpoint(ctx context.Context, record schema.LaneRecord) error {
	l.queueLeft = l.queueLeft || l.stored.CatchUp != nil
	if !l.secureAll && !l.queueLeft && reflect.DeepEqual(record, l.stored) {
		return nil
	}
	var partitions []uint16
	var histories []uint64
	for slot, at := range record.Positions {
		if l.secureAll || at != l.stored.Positions[slot] {
			partitions, histories = append(partitions, l.partitions[slot]), append(histories, at.History)
		}
	}
	if err := l.source.Secure(ctx, partitions, histories); err != nil {
		return err
	}
	l.secureAll = false
	if err := l.applog.Flush(l.alive); err != nil {
		return err
	}
	if err := l.swap(record); err != nil || !l.queueLeft || record.CatchUp != nil {
		return err
	}
	err := l.queue().Delete(l.alive)
	l.queueLeft = err != nil
	return err
}

// swap writes over our own record only. That may be newer than we know, if a reply was lost.
func (l *lane) swap(record schema.LaneRecord) error {
	if err := l.deadLetters.Intact(l.alive); err != nil {
		// Only the stored checkpoints lie before the events whose letters are gone.
		if errors.Is(err, deadletter.ErrLost) {
			l.die(err)
		}
		return err
	}
	revision, err := l.catalog.Lanes.Swap(l.alive, l.key, record, l.revision)
	if errors.Is(err, catalog.ErrConflict) {
		var entry catalog.Entry[schema.LaneRecord]
		entry, err = l.catalog.Lanes.Modify(l.alive, l.key, func(current *schema.LaneRecord, exists bool) error {
			if !exists || current.Epoch != record.Epoch || current.Owner != l.Worker && current.Owner != record.Owner {
				return errLaneLost
			}
			*current = record
			return nil
		})
		revision = entry.Revision
	}
	if err == nil {
		l.stored, l.revision = record, revision
	}
	return err
}
