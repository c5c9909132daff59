package consumer

import (
	"context"
	"slices"

	"millrace/internal/position"
	"millrace/schema"
)

// siftRearm keeps a task for the pass unless it is a deletion, or will run for real afterwards.
// A write that the function skips stands for the version that it hides, whenever it was made.
func (r *reading) siftRearm(slot int, t *task) {
	change := t.change
	wanted := change.Copied
	if !r.log.Journaled {
		wanted = change.Seq <= r.now.Rearm.Mark[slot].Seq || t.outcome == suppressed || r.byPredecessor(change)
	}
	t.role, t.doubtful, t.outcome = rearming, false, suppressed
	if wanted && change.Op == schema.Mutation {
		t.outcome = pending
	}
}

// finishRearm takes the lane back to its mark, once a catch-up has passed that in every partition.
func (l *lane) finishRearm(ctx context.Context) error {
	if l.now.Behind || l.now.CatchUp != nil {
		return nil
	}
	if !l.log.Journaled {
		// A failover ends a catch-up early.
		last, err := l.source.LastChanges(ctx)
		if err != nil {
			return err
		}
		for slot, partition := range l.partitions {
			if l.now.Positions[slot].SnapStart < min(l.now.Rearm.Mark[slot].Seq, last[partition]) {
				l.now.Behind = true
				return nil
			}
		}
	}
	next := l.now
	next.Positions, next.Rearm = next.Rearm.Mark, &schema.LaneRearm{Counts: next.Rearm.Counts}
	// Nothing may run for real while a failover could bring back the positions of the pass.
	err := l.checkpoint(ctx, next)
	if !l.stored.Rearming() {
		l.now = next
	}
	l.secureAll = true
	return err
}

// reconcileRearm moves the mark to the current history, and reports whether it had to go back.
func reconcileRearm(next *schema.LaneRecord, logs []schema.FailoverLog) (rewound bool) {
	if !next.Rearming() {
		return false
	}
	next.Rearm = &schema.LaneRearm{Mark: slices.Clone(next.Rearm.Mark), Counts: next.Rearm.Counts}
	for slot, log := range logs {
		mark, lost := position.Reconcile(next.Rearm.Mark[slot], log)
		next.Rearm.Mark[slot], rewound = mark, rewound || lost
	}
	return rewound
}

// These go no further than the counts of the pass.
const timersPastDue, timersMissed schema.Counter = "timers_past_due", "timers_missed"

func countRearmed(counts *schema.RearmCounts, t *task) {
	if t.outcome == threw {
		counts.Failed++
	} else if t.outcome != succeeded {
		return
	}
	counts.Add(schema.RearmCounts{Documents: 1, Armed: t.counted.of(schema.TimersCreated),
		PastDue: t.counted.of(timersPastDue), Missed: t.counted.of(timersMissed)})
}
