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
	// newest is each document's last seqno, in messages up to and including end.
	newest map[uint64]uint64
	end    uint64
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
// and whenever the lane lags past what it has seen. A catch-up holds no replaced versions.
func (r *reading) lookAheadFrom(ctx context.Context, delivery eventlog.Delivery) (err error) {
	a := &r.ahead
	if delivery.Seq <= a.end || r.now.CatchUp != nil {
		return nil
	}
	lag, owed := delivery.Horizon-delivery.Seq, a.end == 0 || len(a.newest) >= lookAheadDocuments
	*a = lookAhead{end: delivery.Seq}
	if lag == 0 || lag < lagMessages && !owed {
		return nil
	}
	a.newest = map[uint64]uint64{}
	a.end, err = eventlog.Lane(r.js, r.log, r.number).Scan(ctx, r.Deployment, delivery.Place, func(frame *schema.Frame) bool {
		if !r.cursors[r.log.SlotOf(frame.Partition)].Log.Keeps(frame.To) {
			return true
		}
		for i := range frame.Changes {
			// The function's own writes replace nothing: it will skip them.
			change := &frame.Changes[i]
			if _, run := guard.Admit(r.Deployment, change, math.MaxUint64); run {
				a.newest[documentHash(change)] = change.Seq
			}
		}
		return len(a.newest) < lookAheadDocuments
	})
	return err
}
