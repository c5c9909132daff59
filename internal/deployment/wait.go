package deployment

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// askEvery is how often a waiter asks idle lanes to checkpoint.
	askEvery = 20 * time.Millisecond
	// The source is looked at again once in retargetRounds asks, since a failover can take changes back.
	retargetRounds = 100
)

// Wait returns once every change made so far is handled and checkpointed, and a replay or a rearming of timers has ended.
// It fails if the function is, or becomes, anything but deploying or deployed.
func (m *Manager) Wait(ctx context.Context, record *schema.FunctionRecord) error {
	var deployment *schema.Deployment
	running := func() (bool, error) {
		entry, err := m.Catalog.Functions.Get(ctx, catalog.TextKey(record.Function.PrintedName()))
		if err != nil {
			return false, err
		}
		now := entry.Value
		if now.State != schema.Deploying && now.State != schema.Deployed {
			return false, fmt.Errorf("function %s is %s, so its changes are not being handled", now.Function.PrintedName(), now.State)
		}
		if deployment != nil && deployment.ID != now.Deployment.ID {
			return false, fmt.Errorf("function %s was undeployed meanwhile", now.Function.PrintedName())
		}
		deployment = now.Deployment
		return deployment.Log != nil, nil
	}
	if err := tasks.Poll(ctx, running); err != nil {
		return err
	}
	goal := &goal{log: *deployment.Log, replay: deployment.Replay, lanes: map[int]*schema.LaneRecord{}}
	id := deployment.ID

	ctx, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop(nil)
	watching.Go(func() { stop(m.Catalog.Lanes.Watch(ctx, catalog.Under(id), goal.note)) })
	for round := 0; ; round++ {
		if round%retargetRounds == 0 {
			if err := goal.retarget(ctx, m.Store); err != nil && (round == 0 || !errors.Is(err, store.ErrUnavailable)) {
				return err
			}
		}
		if goal.reached() {
			return nil
		}
		if _, err := running(); err != nil {
			return err
		}
		if now := deployment.Replay; goal.replay != nil && (now.ID != goal.replay.ID || now.Cancelled) {
			goal.replay = nil
		}
		if err := m.Prompt(deployment); err != nil {
			return err
		}
		if err := tasks.Sleep(ctx, askEvery); err != nil {
			return err
		}
	}
}

// goal is what the checkpoints must reach, by partition.
type goal struct {
	log   schema.Log
	seqs  []uint64
	logs  []schema.FailoverLog
	mu    sync.Mutex
	lanes map[int]*schema.LaneRecord
	// replay is the last one that was asked for before the wait, if any.
	replay *schema.Replay
}

func (g *goal) note(entry *catalog.Entry[schema.LaneRecord]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if entry != nil && !entry.Deleted {
		g.lanes[entry.Value.Lane] = &entry.Value
	}
}

// retarget never raises the goal: later changes are not waited for.
func (g *goal) retarget(ctx context.Context, s store.Store) error {
	source, err := store.SourceOf(ctx, s, g.log)
	if err != nil {
		return err
	}
	seqs, err := source.LastChanges(ctx)
	if err != nil {
		return err
	}
	partitions := make([]uint16, len(seqs))
	for partition := range seqs {
		if partitions[partition] = uint16(partition); g.seqs != nil {
			seqs[partition] = min(seqs[partition], g.seqs[partition])
		}
	}
	logs, err := source.FailoverLogs(ctx, partitions)
	if err == nil {
		g.seqs, g.logs = seqs, logs
	}
	return err
}

// reached asks for whole snapshots, since a change may have given way to a later
// one, and for the current history, which is stored only after a failover's repairs.
func (g *goal) reached() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for number := range g.log.Lanes {
		if lane := g.lanes[number]; lane == nil || lane.Rearming() || lane.Owes(g.replay) {
			return false
		}
	}
	for partition, seq := range g.seqs {
		positions := g.lanes[g.log.LaneOf(uint16(partition))].Positions
		if at := positions[g.log.SlotOf(uint16(partition))]; at.SnapStart < seq || at.History != g.logs[partition].Current() {
			return false
		}
	}
	return true
}
