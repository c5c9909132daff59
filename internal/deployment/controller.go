package deployment

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"millrace/internal/catalog"
	"millrace/internal/lifecycle"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/internal/timers"
	"millrace/internal/trouble"
	"millrace/schema"
)

// Run ends every transition that a request has begun, until ctx ends. Each step
// can be repeated, so a transition that a crash cut short is simply run again.
// It also keeps the diagnosis up to date.
func (m *Manager) Run(ctx context.Context) {
	board := trouble.NewBoard(m.Catalog, schema.Controller)
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { m.Storage.Disk.WhileRoom(board.Run)(ctx) })
	background.Go(func() { m.watchHealth(ctx, board) })
	background.Go(func() { m.holdReplaced(ctx) })
	if m.Lease == nil {
		m.endTransitions(ctx, board)
	} else {
		m.Lease.Run(ctx, func(held context.Context) { m.endTransitions(held, board) })
	}
}

// endTransitions must run in one process at a time. A slower one's deploy would
// make lanes and a log after the faster one's undeploy, and nothing would remove them.
func (m *Manager) endTransitions(ctx context.Context, board *trouble.Board) {
	var transitions tasks.Set[string]
	defer transitions.Stop()
	_ = tasks.Retry(ctx, tasks.Warn(m.Logger, "watching functions"), func() error {
		return m.Catalog.Functions.Watch(ctx, catalog.All, func(entry *catalog.Entry[schema.FunctionRecord]) {
			if entry == nil {
				return
			}
			if entry.Deleted || entry.Value.State.Settled() {
				transitions.Cancel(entry.Key)
				return
			}
			t := &transition{m, entry.Key, entry.Value, board.Job(entry.Value.Deployment.ID, string(entry.Value.State))}
			transitions.Ensure(ctx, entry.Key, phase(&entry.Value), t.run)
		})
	})
}

// phase tells one transition from the next.
func phase(record *schema.FunctionRecord) string {
	if record.Deployment == nil {
		return string(record.State)
	}
	return fmt.Sprint(record.State, "/", record.Deployment.ID, "/", record.Deployment.Run, "/", record.Deployment.Log != nil)
}

type transition struct {
	*Manager
	key string
	// record is as the transition found it.
	record schema.FunctionRecord
	job    *trouble.Job
}

func (t *transition) run(ctx context.Context) {
	defer t.job.End()
	warn := tasks.Warn(t.Logger.With("function", t.record.Function.PrintedName()), string(t.record.State))
	_ = tasks.Retry(ctx, func(err error) {
		warn(err)
		t.job.Fail(err)
	}, func() error {
		switch {
		case t.record.State == schema.Pausing:
			return t.pause(ctx)
		case t.record.State == schema.Undeploying:
			return t.undeploy(ctx)
		case t.record.Deployment.Log == nil:
			return t.prepare(ctx)
		}
		return t.awaitWorkers(ctx)
	})
}

// update edits the function's record, unless another request has overtaken this transition.
func (t *transition) update(ctx context.Context, edit func(*schema.FunctionRecord)) error {
	_, err := t.Catalog.Functions.Modify(ctx, t.key, func(record *schema.FunctionRecord, _ bool) error {
		if phase(record) != phase(&t.record) {
			return catalog.Unchanged
		}
		edit(record)
		return nil
	})
	return err
}

// awaitWorkers ends a deploy or a resume once every lane is being read.
func (t *transition) awaitWorkers(ctx context.Context) error {
	deployment := t.record.Deployment
	return tasks.Poll(ctx, func() (bool, error) {
		workers, err := t.workers(ctx, deployment)
		if err != nil {
			return false, err
		}
		t.job.Working()
		lanes := 0
		for _, worker := range workers {
			if worker.Run != deployment.Run {
				continue
			}
			if worker.Fatal {
				return true, t.update(ctx, func(record *schema.FunctionRecord) {
					record.State, record.Problem = schema.Pausing, worker.Problem
					if deployment.Run == 1 {
						record.State = schema.Undeploying
					}
				})
			}
			lanes += worker.Lanes
		}
		if lanes < deployment.Log.Lanes {
			return false, nil
		}
		return true, t.update(ctx, func(record *schema.FunctionRecord) {
			record.State, record.Problem = schema.Deployed, ""
			record.Deployment.LastRun, record.Deployment.Restarting = nil, false
		})
	})
}

func (t *transition) awaitNoWorkers(ctx context.Context) error {
	return tasks.Poll(ctx, func() (bool, error) {
		workers, err := t.workers(ctx, t.record.Deployment)
		if len(workers) > 0 {
			t.job.Working()
		}
		return len(workers) == 0, err
	})
}

func (t *transition) pause(ctx context.Context) error {
	if err := t.awaitNoWorkers(ctx); err != nil {
		return err
	}
	if t.record.Deployment.Restarting {
		return lifecycle.New(t.Catalog, t.Store, t.Manager).ContinueRestart(ctx, &t.record)
	}
	return t.update(ctx, func(record *schema.FunctionRecord) { record.State = schema.Paused })
}

func (t *transition) undeploy(ctx context.Context) error {
	if err := t.awaitNoWorkers(ctx); err != nil {
		return err
	}
	id := t.record.Deployment.ID
	err := errors.Join(t.deleteLanes(ctx, t.record.Deployment.Releases+1), t.Catalog.Warnings.DeleteAll(ctx, catalog.Under(id)))
	if err == nil {
		err = t.leaveLogs(ctx, t.record.Function.Config.Source(), id, "")
	}
	if err == nil && t.record.Deployment.Timers {
		err = t.removeTimers(ctx)
	}
	if err != nil {
		return err
	}
	return t.update(ctx, func(record *schema.FunctionRecord) {
		record.State, record.Deployment = schema.Undeployed, nil
	})
}

// removeTimers may take minutes. An earlier failure stays in status only while the keyspace does not answer.
func (t *transition) removeTimers(ctx context.Context) error {
	id, metadata := t.record.Deployment.ID, t.record.Function.Config.Metadata()
	if store.TimersIn(t.Store, metadata).Check(ctx) == nil {
		t.job.Working()
	}
	return errors.Join(timers.RemoveAll(ctx, t.Store, metadata, id), t.Catalog.TimerStats().Delete(ctx, id, 0))
}
