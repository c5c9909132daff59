package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/schema"
)

// restartPatience bounds one attempt of ContinueRestart.
const restartPatience = 30 * time.Second

// beginRestart stores next and pauses. The running workers keep the definition that they have.
func beginRestart(record *schema.FunctionRecord, next schema.Function, ran *schema.LastRun) error {
	record.Function = next
	record.Deployment.LastRun, record.Deployment.Restarting = ran, true
	return begin(record, Pause, false)
}

// ContinueRestart ends the pause of a restart whose run has no workers left. It resumes with the new
// definition, or with the one before if that has failed. If neither can start, the function stays paused.
func (s *Service) ContinueRestart(ctx context.Context, stopped *schema.FunctionRecord) error {
	// The controller ends ctx as soon as it sees our write, which may be before we hear of it and add the history.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), restartPatience)
	defer cancel()
	d := stopped.Deployment
	unpause := func(edit func(*schema.FunctionRecord) error) error {
		return s.modify(ctx, stopped.Function.PrintedName(), false, func(record *schema.FunctionRecord) error {
			if record.State != schema.Pausing || record.Deployment.ID != d.ID || record.Deployment.Run != d.Run {
				return catalog.Unchanged
			}
			record.State = schema.Paused
			return edit(record)
		})
	}
	problem, reverted := stopped.Problem, d.Reverted
	resume := func() (refused bool, err error) {
		err = unpause(func(record *schema.FunctionRecord) error {
			if record.Deployment.Reverted = reverted; reverted != "" {
				revert(record)
			}
			return begin(record, Resume, false)
		})
		refusal, refused := errors.AsType[*wire.Error](err)
		if refused {
			problem = refusal.Error()
		}
		return refused, err
	}
	if problem == "" {
		if refused, err := resume(); !refused {
			return err
		}
	}
	if reverted == "" {
		// This comes first, so that no crash lets a rollback take it for a good version.
		if err := s.addVersion(ctx, stopped, true); err != nil {
			return err
		}
		reverted = problem
		if refused, err := resume(); !refused {
			return err
		}
	}
	return unpause(func(record *schema.FunctionRecord) error {
		revert(record)
		record.Deployment.Restarting, record.Deployment.Reverted = false, reverted
		record.Problem = fmt.Sprintf("neither the new definition nor the previous one could start: %s", problem)
		return nil
	})
}

// mayRun returns the definitions that are running, or that will without a further request.
func mayRun(record *schema.FunctionRecord) []*schema.Function {
	if d := record.Deployment; d != nil && d.Restarting && record.State != schema.Undeploying {
		return []*schema.Function{&record.Function, &d.LastRun.Function}
	} else if _, processing := record.State.Flags(); processing {
		return []*schema.Function{&record.Function}
	}
	return nil
}
