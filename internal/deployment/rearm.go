package deployment

import (
	"context"

	"millrace/schema"
)

// RearmProgress is nil unless the function was deployed to rearm its timers.
func (m *Manager) RearmProgress(ctx context.Context, record *schema.FunctionRecord) (*schema.RearmProgress, error) {
	d := record.Deployment
	if d == nil || d.RearmSince.IsZero() {
		return nil, nil
	} else if d.Log == nil {
		return &schema.RearmProgress{}, nil
	}
	lanes, err := m.lanes(ctx, d)
	p, done := &schema.RearmProgress{Done: len(lanes) > 0}, 0.0
	for _, lane := range lanes {
		if lane.Rearm != nil {
			p.Add(lane.Rearm.Counts)
		}
		p.Done, done = p.Done && !lane.Rearming(), done+rearmedFraction(&lane)
	}
	if p.Percent = 100; !p.Done {
		p.Percent = min(int(100*done)/d.Log.Lanes, 99)
	}
	return p, err
}

func rearmedFraction(lane *schema.LaneRecord) float64 {
	if !lane.Rearming() {
		return 1
	} else if lane.Log.Journaled {
		return 0
	}
	var passed, all uint64
	for slot, mark := range lane.Rearm.Mark {
		passed, all = passed+min(lane.Positions[slot].Seq, mark.Seq), all+mark.Seq
	}
	return float64(passed) / float64(max(all, 1))
}
