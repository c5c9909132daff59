package consumer

import (
	"context"
	"sync/atomic"

	"millrace/internal/eventlog"
	"millrace/schema"
)

// role is what a task is to a replay.
type role uint8

const (
	ordinary role = iota
	// inRange was asked for.
	inRange
	// mending is a later version of a document that has been replayed.
	mending
	passedOver
	// rearming is no part of a replay: only its future timers take effect.
	rearming
)

// replayedDocuments is how many documents a lane remembers of its replay.
const replayedDocuments = 400_000

// replayed knows the documents that a replay may have taken back to an old version.
type replayed struct {
	// first is the seqno of each one's first version in the range, by hash.
	first map[uint64]uint64
	// forgot means that any document may be one.
	forgot  bool
	widened atomic.Bool
}

func (d *replayed) note(change *schema.Change) {
	hash := documentHash(change)
	if _, known := d.first[hash]; known {
		return
	}
	if d.first == nil {
		d.first = map[uint64]uint64{}
	}
	if len(d.first) < replayedDocuments {
		d.first[hash] = change.Seq
	} else {
		d.forgot = true
	}
}

// recall reads in the log what earlier holders of the lane have replayed.
func (l *lane) recall(ctx context.Context) (*replayed, error) {
	replay, d := l.now.Replay, &replayed{}
	if replay.CatchUp {
		return d, nil
	}
	next := replay.Start.Seq + 1
	_, err := eventlog.Lane(l.js, l.log, l.number).Walk(ctx, l.Deployment, replay.Start, func(delivery eventlog.Delivery) bool {
		d.forgot, next = d.forgot || delivery.Seq != next, next+1
		if frame := delivery.Frame; frame != nil {
			slot := l.log.SlotOf(frame.Partition)
			for i := range frame.Changes {
				if change := &frame.Changes[i]; change.Seq <= l.now.Positions[slot].Seq && replay.InRange(slot, change.Seq) && wants(replay, change) {
					d.note(change)
				}
			}
		}
		return !d.forgot
	})
	return d, err
}

func wants(replay *schema.LaneReplay, change *schema.Change) bool {
	size := len(replay.KeyPrefix)
	return len(change.Key) >= size && string(change.Key[:size]) == replay.KeyPrefix
}

// replaysAll reports whether every version in a frame, which may be nil, is to run again.
func (r *reading) replaysAll(frame *schema.Frame) bool {
	if r.replayed == nil || frame == nil {
		return false
	}
	replay, slot := r.now.Replay, r.log.SlotOf(frame.Partition)
	return replay.Cut == nil && frame.To.Seq <= replay.Mark[slot].Seq && replay.InRange(slot, frame.To.Seq)
}

// sift gives a task its role, if it is a repeat.
func (r *reading) sift(slot int, t *task) {
	replay := r.now.Replay
	if t.outcome == suppressed {
		if t.change.Seq <= replay.Mark[slot].Seq {
			t.role = passedOver
		}
		return
	}
	if !replay.Repeats(slot, t.change, t.origin) {
		return
	}
	t.repeat, t.round, t.offline = true, uint64(replay.Requested.UnixNano()), replay.NoCurl
	// The version that replaced this one may be hidden behind the function's own deletion, and never follow.
	t.doubtful = t.doubtful || r.deletesFromSource
	switch t.role = r.replayed.roleOf(replay, slot, t.change); t.role {
	case inRange:
		t.outcome = pending
	case passedOver:
		t.outcome = suppressed
	}
}

func (d *replayed) roleOf(replay *schema.LaneReplay, slot int, change *schema.Change) role {
	cancelled := replay.Cut != nil
	switch {
	case !wants(replay, change), replay.CatchUp && cancelled:
		return passedOver
	case replay.CatchUp:
		return inRange
	}
	asked := replay.InRange(slot, change.Seq)
	if asked && !cancelled {
		d.note(change)
		return inRange
	}
	first, known := d.first[documentHash(change)]
	switch {
	case known && (!cancelled || first <= replay.Cut[slot]):
		return mending
	case d.forgot, replay.Faulted && known && first < change.Seq:
		d.widened.Store(true)
		return mending
	case replay.Faulted && asked:
		d.note(change)
	}
	return passedOver
}

func countReplayed(counts *schema.ReplayCounts, t *task) {
	switch t.outcome {
	case superseded:
		if t.role == inRange {
			counts.Replaced++
		}
		return
	case suppressed, unhandled:
		return
	case threw, timedOut:
		counts.Failed++
	}
	counts.Events++
	if t.role == mending {
		counts.Latest++
	}
	counts.CallsHeld += t.counted.of(callsHeld)
	if dropped := t.counted.of(schema.GuardDropped); dropped > 0 {
		counts.Add(schema.ReplayCounts{GuardDropped: dropped, DroppedKeys: []string{string(t.change.Key)}})
	}
}

// callsHeld goes no further than a replay's counts.
const callsHeld schema.Counter = "calls_held"
