package consumer

import (
	"context"
	"hash/maphash"
	"math"

	"millrace/internal/eventlog"
	"millrace/internal/guard"
	"millrace/schema"
)

const (
	// lookAheadDocuments is how many documents a lane remembers of its backlog.
	lookAheadDocuments = 100_000
	// lagMessages is how far a lane must fall behind, once under way, to look ahead again.
	lagMessages = 1024
)

// lookAhead knows which versions in a backlog have a later one, which the window is too small to see.
type lookAhead struct {
	// newest is the last seqno of each document that changes more than once in
	// the messages up to and including end.
	newest map[uint64]uint64
	end    uint64
	// full means that the backlog had more documents than could be remembered.
	full bool
}

var hashSeed = maphash.MakeSeed()

// documentHash is seeded in each process, so no choice of keys makes two of them meet.
func documentHash(change *schema.Change) uint64 {
	return maphash.Bytes(hashSeed, change.Key) + uint64(change.Collection.ID)
}

func (a *lookAhead) replaced(change *schema.Change) bool {
	return len(a.newest) > 0 && change.Seq < a.newest[documentHash(change)]
}

// lookAheadFrom reads the keys of the log after a delivery, at the start of a pass
// and whenever the lane lags past what it has seen. A catch-up holds no replaced versions,
// and a replay wants them.
func (r *reading) lookAheadFrom(ctx context.Context, delivery eventlog.Delivery) (err error) {
	a := &r.ahead
	if delivery.Seq <= a.end || r.log.EveryChange || r.now.CatchUp != nil || r.replaysAll(delivery.Frame) || r.inLastSnapshot(delivery.Frame) {
		return nil
	}
	lag, owed := delivery.Horizon-delivery.Seq, a.end == 0 || a.full
	*a = lookAhead{end: delivery.Seq}
	if lag == 0 || lag < lagMessages && !owed {
		return nil
	}
	a.newest = map[uint64]uint64{}
	seen := map[uint64]struct{}{}
	note := func(frame *schema.Frame) (more bool) {
		if frame == nil || !r.cursors[r.log.SlotOf(frame.Partition)].Log.Keeps(frame.To) {
			return true
		}
		for i := range frame.Changes {
			change, known := &frame.Changes[i], len(seen)
			hash := documentHash(change)
			if seen[hash] = struct{}{}; len(seen) > known {
				continue
			}
			// The function's own writes replace nothing: it will skip them.
			if _, run := guard.Admit(r.Deployment, change, math.MaxUint64); run && !r.byPredecessor(change) {
				a.newest[hash] = change.Seq
			}
		}
		a.full = len(seen) >= lookAheadDocuments
		return !a.full
	}
	note(delivery.Frame)
	a.end, err = eventlog.Lane(r.js, r.log, r.number).Scan(ctx, r.readerName(), delivery.Place, note)
	return err
}

// inLastSnapshot reports whether a frame lies in the snapshot that ended its partition when the lane
// started. A snapshot has each document once, so nothing in the backlog replaces the frame's changes.
func (r *reading) inLastSnapshot(frame *schema.Frame) bool {
	if frame == nil || len(frame.Changes) == 0 {
		return true
	}
	first, high := &frame.Changes[0], r.doubtBelow[r.log.SlotOf(frame.Partition)]
	return first.SnapStart < high && high <= first.SnapEnd
}
