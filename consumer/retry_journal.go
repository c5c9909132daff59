package consumer

import (
	"context"
	"errors"

	"millrace/internal/eventlog"
	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/schema"
)

// acquitOwnWrites takes back the verdict on letters whose row has changed only by the function's own
// writes. A row has no marker that would tell, but the log has, for as long as it keeps those changes.
func (r *reading) acquitOwnWrites(ctx context.Context, all []task, outcomes []outcome) error {
	// open has the letters that are undecided by key, and present the CAS of each one's row.
	open, present := map[string][]int{}, make([]uint64, len(all))
	from := schema.Position{Seq: store.Endless}
	for i := range all {
		if change := all[i].change; outcomes[i] == superseded && change.Op == schema.Mutation {
			if current, err := r.readSource(ctx, change.Collection.Keyspace, change.Key); err == nil {
				open[string(change.Key)], present[i] = append(open[string(change.Key)], i), current.CAS
				from.Seq = min(from.Seq, change.Seq-1)
			}
		}
	}
	if len(open) == 0 {
		return nil
	}
	stream := eventlog.Lane(r.js, r.log, r.number)
	place, err := stream.LastUpTo(ctx, from)
	if err != nil {
		return err
	}
	// start is the seqno from which the log has every change.
	start := store.Endless
	_, err = stream.Scan(ctx, r.Deployment+"-retry", place, func(frame *schema.Frame) bool {
		start = min(start, frame.From.Seq)
		for c := range frame.Changes {
			later := &frame.Changes[c]
			var left []int
			for _, i := range open[string(later.Key)] {
				t := &all[i]
				after := schema.Position{Seq: t.change.Seq - 1, Ordinal: t.change.Ordinal}
				_, foreign := guard.Admit(t.setback.retried.Deployment, later, 0)
				switch {
				case t.change.Seq <= start, foreign && after.Lacks(later):
				case after.Lacks(later) && later.CAS == present[i]:
					outcomes[i], t.change.CAS = pending, later.CAS
				default:
					left = append(left, i)
				}
			}
			if len(left) == 0 {
				delete(open, string(later.Key))
			} else {
				open[string(later.Key)] = left
			}
		}
		return len(open) > 0
	})
	if errors.Is(err, eventlog.ErrHole) {
		return nil
	}
	return err
}
