package deployment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/schema"
)

// Run ends every transition that a request has begun, until ctx ends. Each step
// can be repeated, so a transition that a crash cut short is simply run again.
func (m *Manager) Run(ctx context.Context) {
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
			t := &transition{m, entry.Key, entry.Value}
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
	// record is as the transition found it. Its Problem is why an earlier one was given up.
	record schema.FunctionRecord
}

func (t *transition) run(ctx context.Context) {
	warn := tasks.Warn(t.Logger.With("function", t.record.Function.PrintedName()), string(t.record.State))
	_ = tasks.Retry(ctx, func(err error) {
		warn(err)
		_ = t.setProblem(ctx, err.Error())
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
		problem := record.Problem
		if edit(record); phase(record) == phase(&t.record) && record.Problem == problem {
			return catalog.Unchanged
		}
		return nil
	})
	return err
}

func (t *transition) setProblem(ctx context.Context, problem string) error {
	return t.update(ctx, func(record *schema.FunctionRecord) { record.Problem = problem })
}

// awaitWorkers ends a deploy or a resume once every lane is being read.
func (t *transition) awaitWorkers(ctx context.Context) error {
	deployment := t.record.Deployment
	return tasks.Poll(ctx, func() (bool, error) {
		workers, err := t.workers(ctx, deployment)
		if err != nil {
			return false, err
		}
		lanes, problem := 0, ""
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
			lanes, problem = lanes+worker.Lanes, max(problem, worker.Problem)
		}
		if lanes < deployment.Log.Lanes {
			return false, t.setProblem(ctx, problem)
		}
		return true, t.update(ctx, func(record *schema.FunctionRecord) { record.State, record.Problem = schema.Deployed, "" })
	})
}

func (t *transition) awaitNoWorkers(ctx context.Context) error {
	return tasks.Poll(ctx, func() (bool, error) {
		workers, err := t.workers(ctx, t.record.Deployment)
		if i := slices.IndexFunc(workers, func(w schema.Heartbeat) bool { return w.Problem != "" && !w.Fatal }); i >= 0 {
			err = t.setProblem(ctx, workers[i].Problem)
		}
		return len(workers) == 0, err
	})
}

func (t *transition) pause(ctx context.Context) error {
	if err := t.awaitNoWorkers(ctx); err != nil {
		return err
	}
	return t.update(ctx, func(record *schema.FunctionRecord) { record.State, record.Problem = schema.Paused, t.record.Problem })
}

func (t *transition) undeploy(ctx context.Context) error {
	if err := t.awaitNoWorkers(ctx); err != nil {
		return err
	}
	id := t.record.Deployment.ID
	err := errors.Join(t.deleteLanes(ctx), t.Catalog.Warnings.DeleteAll(ctx, catalog.Under(id)))
	if err == nil {
		err = t.leaveLog(ctx, t.record.Function.Config.Source(), id)
	}
	if err != nil {
		return err
	}
	return t.update(ctx, func(record *schema.FunctionRecord) {
		record.State, record.Deployment, record.Problem = schema.Undeployed, nil, t.record.Problem
	})
}
