package deployment

import (
	"context"
	"errors"
	"slices"
	"time"

	"millrace/schema"
)

// ReplayProgress sums the last checkpoints of a replay.
type ReplayProgress struct {
	Counts schema.ReplayCounts
	// Fraction goes from 0 to 1.
	Fraction float64
	Ended    bool
	// Gap and Widened are true if they are of any lane.
	Gap, Widened bool
}

// ReplayProgress needs a deployment that has been asked for a replay.
func (m *Manager) ReplayProgress(ctx context.Context, deployment *schema.Deployment) (ReplayProgress, error) {
	lanes, err := m.lanes(ctx, deployment)
	p := ReplayProgress{Ended: true}
	for _, lane := range lanes {
		p.Ended = p.Ended && !lane.Owes(deployment.Replay)
		if replay := lane.Replay; replay.Is(deployment.Replay) {
			var left uint64
			for slot, mark := range replay.Mark {
				left += mark.Seq - min(mark.Seq, lane.Positions[slot].Seq)
			}
			p.Fraction += (1 - float64(min(left, replay.Distance))/float64(max(replay.Distance, 1))) / float64(len(lanes))
			p.Counts.Add(replay.Counts)
			p.Gap, p.Widened = p.Gap || replay.Gap, p.Widened || replay.Widened
		}
	}
	return p, err
}

// Prompt has a deployment's lanes heed its request for a replay, and those that are idle checkpoint now.
func (m *Manager) Prompt(deployment *schema.Deployment) (err error) {
	conn := m.JetStream.Conn()
	if deployment.Replay != nil {
		err = conn.Publish(schema.ReplaySubject(deployment.ID), []byte(deployment.Replay.Notice()))
	}
	if log := deployment.Log; log != nil && log.Journaled {
		err = errors.Join(err, conn.Publish(schema.AdvanceSubject(log.ID), nil))
	}
	return errors.Join(err, conn.Publish(schema.CheckpointSubject(deployment.ID), nil))
}

// Backfilled reports whether a deployment may have handled documents from the source, and not from its log, after a time.
func (m *Manager) Backfilled(ctx context.Context, deployment *schema.Deployment, since time.Time) (bool, error) {
	lanes, err := m.lanes(ctx, deployment)
	// The oldest checkpoints have no CaughtUp.
	return since.IsZero() && !deployment.FromNow || slices.ContainsFunc(lanes, func(lane schema.LaneRecord) bool {
		return lane.Behind || lane.CatchUp != nil || lane.CaughtUp.After(since)
	}), err
}
