package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"millrace/internal/broker"
	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

var (
	errLaneLost = errors.New("another worker holds the lane")
	// errLookAgain ends a pass with nothing wrong: the lane must see where it stands.
	errLookAgain = errors.New("the lane must start a new pass")
)

// lane is a worker's hold on one lane. It works in passes, each of which checks
// its place against the source, and then reads either the log or a catch-up queue.
type lane struct {
	*worker
	number     int
	key, name  string
	partitions []uint16
	// now is where the lane stands between passes, and stored is its last checkpoint.
	now, stored schema.LaneRecord
	revision    uint64
	// doubtBelow is, by slot, the source's position at the last start or failover.
	doubtBelow []uint64
	// secureAll makes the next checkpoint wait for every partition. It may free
	// frames that an earlier pass or owner ran, and that a repair would need.
	secureAll bool
	// queueLeft means that there is a queue to delete once no catch-up is stored.
	queueLeft bool
	// counted means that the heartbeat counts the lane as being read.
	counted bool
	// replayed is nil unless the lane is replaying.
	replayed *replayed
}

func newLane(w *worker, number int) *lane {
	return &lane{worker: w, number: number, key: catalog.LaneKey(w.Deployment, number),
		name: fmt.Sprintf("lane %d", number), partitions: w.log.PartitionsOf(number)}
}

// hold runs the lane until held ends. It then finishes the events that it has
// begun, checkpoints and gives the lane up.
func (l *lane) hold(held context.Context) (err error) {
	if l.keepTrying(held, l.name, func() error { return tasks.Poll(held, l.tryTakeOver) }) != nil {
		return nil
	}
	defer func() {
		if l.counted {
			l.beat.countLanes(-1)
		}
	}()
	lost := func(failure error) error {
		if errors.Is(failure, errLaneLost) {
			err, failure = failure, nil
		}
		return failure
	}
	for held.Err() == nil && err == nil {
		_ = l.keepTrying(held, l.name, func() error { return lost(l.pass(held)) })
	}
	if err == nil {
		_ = l.keepTrying(l.alive, l.name, func() error { return lost(l.giveUp()) })
	}
	return err
}

// tryTakeOver takes the lane if it is free, or its owner's heartbeat has gone.
func (l *lane) tryTakeOver() (taken bool, err error) {
	entry, err := l.catalog.Lanes.Modify(l.alive, l.key, func(record *schema.LaneRecord, exists bool) error {
		if !exists {
			return errors.New("its checkpoint is missing: undeploy the function and deploy it again")
		}
		if record.Owner != l.Worker {
			if living, err := l.lives(l.alive, record.Owner); err != nil {
				return err
			} else if living {
				return catalog.Unchanged
			}
		}
		if record.Owner != "" {
			doubtReplay(record)
		}
		record.Owner, record.Epoch = l.Worker, record.Epoch+1
		return nil
	})
	l.stored, l.revision, l.now = entry.Value, entry.Revision, entry.Value
	return err == nil && entry.Value.Owner == l.Worker, err
}

func (l *lane) giveUp() error {
	l.now.Owner = ""
	err := l.checkpoint(l.alive, l.now)
	if errors.Is(err, store.ErrHistoryChanged) {
		// The other partitions keep what they have done.
		if _, err = l.reconcile(l.alive); err == nil {
			err = l.checkpoint(l.alive, l.now)
		}
	}
	if errors.Is(err, store.ErrReplaced) {
		return nil // Nothing can secure the position any more, so the last checkpoint stands.
	}
	return err
}

// pass returns nil if the next pass may start at once.
func (l *lane) pass(held context.Context) error {
	ctx, stop := broker.UntilReconnect(held, l.js.Conn())
	defer stop()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	request, stopWatching, err := l.watchReplay(ctx, end)
	if err == nil {
		defer stopWatching()
		err = l.read(ctx, request)
	}
	if errors.Is(err, context.Canceled) {
		err = cmp.Or(context.Cause(ctx), err)
	}
	for _, routine := range []error{errLookAgain, eventlog.ErrHole, store.ErrHistoryChanged, broker.ErrReconnected} {
		if errors.Is(err, routine) {
			return nil
		}
	}
	return err
}

func (l *lane) read(ctx context.Context, request *schema.Replay) error {
	// A JetStream server that restarted may have lost the last write of the record.
	if err := l.swap(l.stored); err != nil {
		return err
	}
	logs, err := l.reconcile(ctx)
	if err != nil {
		return err
	}
	l.secureAll = true
	if l.now.Rearming() {
		err = l.finishRearm(ctx)
	}
	if err == nil && !l.now.Rearming() {
		err = l.obeyReplay(ctx, request, logs)
	}
	if err != nil {
		return err
	}
	if l.now.Behind || l.catchUpStartsAhead() {
		if err := l.requestCatchUp(ctx); err != nil {
			return err
		}
	}
	r := l.newReading(logs)
	if l.now.CatchUp != nil {
		r.reader, err = l.queue().For(l.now.CatchUp).Read(ctx, l.Deployment, schema.Place{})
		if errors.Is(err, eventlog.ErrMissing) {
			return l.fallBehind()
		}
	} else {
		r.reader, err = eventlog.Lane(l.js, l.log, l.number).Read(ctx, l.Deployment, l.now.Read)
	}
	if err != nil {
		return err
	}
	defer r.reader.Close()
	if l.now.CatchUp == nil {
		if err := r.checkFloor(ctx); err != nil {
			return err
		}
	}
	l.beat.report(l.name, nil)
	if !l.counted {
		l.counted = true
		l.beat.countLanes(1)
	}
	return r.follow(ctx)
}

func (l *lane) fallBehind() error {
	l.now.Behind = true
	return errLookAgain
}

// readerName keeps a rehearsal from ending the readers of the lane's holder.
func (l *lane) readerName() string {
	if l.detached {
		return l.Deployment + "-" + l.Worker
	}
	return l.Deployment
}

func (l *lane) queue() eventlog.Stream { return eventlog.Queue(l.js, l.Deployment, l.number) }

// catchUpStartsAhead is true after a crash that lost the progress from which a catch-up was asked for.
func (l *lane) catchUpStartsAhead() bool {
	return l.now.CatchUp != nil && !slices.EqualFunc(l.now.CatchUp.From, l.now.Positions, func(from, at schema.Position) bool {
		return from.History == at.History && !at.Before(from)
	})
}

// requestCatchUp replaces any catch-up with one from where the lane stands. It
// moves no stored position, so it need not wait for the source to replicate.
func (l *lane) requestCatchUp(ctx context.Context) error {
	if err := l.queue().Create(ctx); err != nil {
		return err
	}
	request := l.stored
	request.Behind, request.CatchUp = false, &schema.CatchUp{ID: schema.NewID(), From: l.now.Positions}
	if err := l.swap(request); err != nil {
		return err
	}
	l.now.Behind, l.now.CatchUp = false, request.CatchUp
	return nil
}
