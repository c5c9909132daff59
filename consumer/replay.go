package consumer

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"millrace/internal/eventlog"
	"millrace/internal/position"
	"millrace/schema"
)

// watchReplay returns the deployment's last request for a replay, or nil, and ends the pass if that changes.
func (l *lane) watchReplay(ctx context.Context, end context.CancelCauseFunc) (request *schema.Replay, stop func(), err error) {
	known := make(chan struct{})
	defer close(known)
	var seen string
	subscription, err := l.js.Conn().Subscribe(schema.ReplaySubject(l.Deployment), func(notice *nats.Msg) {
		if <-known; string(notice.Data) != seen {
			end(errLookAgain)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	stop = func() { _ = subscription.Unsubscribe() }
	entry, err := l.catalog.Functions.Get(ctx, l.FunctionKey)
	if err != nil {
		stop()
		return nil, nil, err
	}
	if deployment := entry.Value.Deployment; deployment != nil && deployment.ID == l.Deployment {
		request = deployment.Replay
	}
	seen = request.Notice()
	return request, stop, nil
}

// obeyReplay comes before each pass. It cancels, forgets and begins replays, one at a time.
func (l *lane) obeyReplay(ctx context.Context, request *schema.Replay, logs []schema.FailoverLog) error {
	catchingUp := l.now.Behind || l.now.CatchUp != nil
	if l.now.Replaying() {
		return l.continueReplay(ctx, request, catchingUp)
	}
	l.replayed = nil
	if l.now.Replay != nil && l.now.Replay.Mark != nil {
		// A failover could take the lane back into the replay, until this is stored.
		next := l.now
		replay := editReplay(&next)
		replay.Mark, replay.End, replay.Cut = nil, nil, nil
		if err := l.moveTo(ctx, next); err != nil {
			return err
		}
	}
	// Going back within a catch-up would get the changes from the source, and not from the log.
	if !l.now.Owes(request) || catchingUp && !request.CatchUp {
		return nil
	}
	next, err := l.rewound(ctx, request, logs)
	if err == nil {
		err = l.moveTo(ctx, next)
	}
	if err == nil {
		l.replayed = &replayed{}
	}
	return err
}

// moveTo takes effect only once it is stored.
func (l *lane) moveTo(ctx context.Context, next schema.LaneRecord) error {
	l.secureAll = true
	err := l.checkpoint(ctx, next)
	if l.stored.Replay == next.Replay {
		l.now = next
	}
	l.secureAll = true
	return err
}

// editReplay gives a record a replay of its own, since the stored record may share the one that it has.
func editReplay(record *schema.LaneRecord) *schema.LaneReplay {
	record.Replay = new(*record.Replay)
	return record.Replay
}

// rewound returns the lane's record at the start of a replay.
func (l *lane) rewound(ctx context.Context, request *schema.Replay, logs []schema.FailoverLog) (next schema.LaneRecord, err error) {
	last, err := l.source.LastChanges(ctx)
	if err != nil {
		return next, err
	}
	replay := &schema.LaneReplay{Replay: *request, Mark: slices.Clone(l.now.Positions)}
	next = l.now
	next.Replay, next.Positions = replay, slices.Clone(l.now.Positions)
	if request.CatchUp {
		next.Behind = true
		for slot, at := range next.Positions {
			if next.Positions[slot] = schema.PositionAt(at.History, 0); l.log.Journaled {
				// The changes after the position are still owed.
				at.SnapStart, at.SnapEnd, at.Copy = 0, at.Seq+1, schema.CopyStart
				next.Positions[slot] = at
			}
		}
	} else if err := l.rewindInLog(ctx, &next, logs); err != nil {
		return next, err
	}
	for slot, partition := range l.partitions {
		// The log need not reach past the source's last change, though a position can.
		mark := &replay.Mark[slot]
		if seq := last[partition]; seq < mark.Seq {
			*mark = schema.Position{History: mark.History, Seq: seq, SnapStart: min(mark.SnapStart, seq), SnapEnd: seq}
		}
		replay.Distance += mark.Seq - min(mark.Seq, next.Positions[slot].Seq)
		l.doubtBelow[slot] = max(l.doubtBelow[slot], mark.Seq)
	}
	return next, nil
}

// rewindInLog moves each partition back to its first frame in the replay's range.
func (l *lane) rewindInLog(ctx context.Context, next *schema.LaneRecord, logs []schema.FailoverLog) (err error) {
	replay, stream := next.Replay, eventlog.Lane(l.js, l.log, l.number)
	var whole bool
	if replay.Start, whole, err = eventlog.PlaceBefore(ctx, l.js, l.catalog, l.log, l.number, replay.Since); err != nil {
		return err
	}
	replay.Gap = !whole && !replay.Since.IsZero()
	var end uint64
	if !replay.Until.IsZero() {
		replay.End = make([]uint64, len(logs))
		if end, err = stream.LastBefore(ctx, replay.Until.Add(time.Nanosecond)); err != nil {
			return err
		}
	}
	found := map[int]bool{}
	_, err = stream.Walk(ctx, l.readerName(), replay.Start, func(delivery eventlog.Delivery) (more bool) {
		if replay.End != nil && delivery.Seq > end {
			return false
		}
		frame := delivery.Frame
		if frame == nil {
			return true
		}
		slot := l.log.SlotOf(frame.Partition)
		if replay.End != nil {
			// After a failover, the last frame may end below one before it.
			replay.End[slot] = frame.To.Seq
		}
		if at := &next.Positions[slot]; !found[slot] && logs[slot].Keeps(frame.From) {
			if found[slot] = true; frame.From.Before(*at) {
				*at = frame.From
				at.History = logs[slot].Current()
			}
		}
		return replay.End != nil || len(found) < len(logs)
	})
	if replay.Start.Seq < next.Read.Seq {
		next.Read = replay.Start
	}
	return err
}

func (l *lane) continueReplay(ctx context.Context, request *schema.Replay, catchingUp bool) error {
	replay := editReplay(&l.now)
	if replay.Cut == nil && request != nil && (request.Cancelled || !replay.Is(request)) {
		cancelReplay(&l.now)
	}
	if l.replayed == nil {
		recalled, err := l.recall(ctx)
		if err != nil {
			return err
		}
		l.replayed = recalled
	}
	if catchingUp && !replay.CatchUp {
		replay.Gap, l.replayed.forgot = true, true
	}
	return nil
}

// cancelReplay leaves a replay of the log to read on, for the latest versions of what it has run.
func cancelReplay(record *schema.LaneRecord) {
	replay := record.Replay
	for _, at := range record.Positions {
		replay.Cut = append(replay.Cut, at.Seq)
	}
	if replay.CatchUp {
		record.Positions, record.Behind = delivered(record), true
	}
}

// delivered is where the lane would stand without its replay.
func delivered(record *schema.LaneRecord) []schema.Position {
	positions := make([]schema.Position, len(record.Positions))
	for slot := range positions {
		positions[slot] = record.Delivered(slot)
	}
	return positions
}

// doubtReplay notes that more of a replay may have run than the record's positions show.
func doubtReplay(record *schema.LaneRecord) {
	if record.Replaying() && record.Replay.Cut == nil {
		editReplay(record).Faulted = true
	}
}

// reconcileReplay keeps the mark below the changes that follow a failover, which have not been delivered.
func (l *lane) reconcileReplay(next *schema.LaneRecord, logs []schema.FailoverLog) {
	if next.Replay == nil || next.Replay.Mark == nil {
		return
	}
	replay := editReplay(next)
	replay.Mark = slices.Clone(replay.Mark)
	for slot, log := range logs {
		replay.Mark[slot], _ = position.Reconcile(replay.Mark[slot], log)
	}
	doubtReplay(next)
}
