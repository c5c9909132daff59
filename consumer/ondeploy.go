package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/script"
	"millrace/internal/tasks"
	"millrace/schema"
)

// maxOnDeployCalls bounds the calls of an OnDeploy whose workers keep being killed.
const maxOnDeployCalls = 3

// awaitOnDeploy returns nil once this worker or another has run OnDeploy to its end.
func (w *worker) awaitOnDeploy(wanted context.Context) error {
	if !w.program.Traits().OnDeploy {
		return nil
	}
	var claimed *schema.Deployment
	err := w.keepTrying(wanted, "OnDeploy", func() error {
		return tasks.Poll(wanted, func() (settled bool, err error) {
			claimed, settled, err = w.claimOnDeploy(wanted)
			return settled, err
		})
	})
	if err != nil || claimed == nil {
		return err
	}
	if claimed.OnDeploy.Calls > maxOnDeployCalls {
		return fmt.Errorf("the worker died %d times while it ran OnDeploy", maxOnDeployCalls)
	}
	failure := w.isolation.during(deploying, func() error { return w.runOnDeploy(claimed.PausedAt) })
	if failure != nil {
		w.failures.add(failure, nil)
		failure = fmt.Errorf("OnDeploy: %w", failure)
	}
	return errors.Join(failure, w.keepTrying(wanted, "OnDeploy", func() error {
		if err := w.applog.Flush(w.alive); err != nil || failure != nil {
			return err
		}
		return w.editDeployment(func(deployment *schema.Deployment) { deployment.OnDeploy.Done = true })
	}))
}

// claimOnDeploy is settled once the call is done, or is this worker's to make; only then does it return the deployment.
func (w *worker) claimOnDeploy(ctx context.Context) (claimed *schema.Deployment, settled bool, err error) {
	_, err = w.catalog.Functions.Modify(ctx, w.FunctionKey, func(record *schema.FunctionRecord, _ bool) error {
		claimed, settled = nil, false
		if !w.serves(record) {
			return catalog.Unchanged
		}
		call := &record.Deployment.OnDeploy
		if settled = call.Done || record.State == schema.Deployed; settled {
			return catalog.Unchanged
		}
		if call.Worker != w.Worker {
			if living, err := w.lives(ctx, call.Worker); err != nil {
				return err
			} else if living {
				return catalog.Unchanged
			}
			call.Worker, call.Calls = w.Worker, call.Calls+1
		}
		claimed, settled = record.Deployment, true
		return nil
	})
	return claimed, settled, err
}

// runOnDeploy uses a runtime that no event will see.
func (w *worker) runOnDeploy(pausedAt time.Time) (err error) {
	e := &executor{worker: w}
	if e.seat, err = e.newSeat(); err != nil {
		return err
	}
	action := script.Action{Reason: "Deploy"}
	if !pausedAt.IsZero() {
		action = script.Action{Reason: "Resume", Delay: time.Since(pausedAt)}
	}
	return e.seat.runtime.RunOnDeploy(action)
}
