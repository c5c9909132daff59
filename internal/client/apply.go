package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// ErrNeedsUndeploy is a definition that a deployment's position does not fit.
var ErrNeedsUndeploy = errors.New("the source or metadata keyspace has changed: undeploy the function first, which discards its position")

// restorePatience bounds the work of putting a function back after a failed swap.
const restorePatience = 2 * time.Minute

// Apply makes fn the function's definition and leaves the function in the state that
// it was in, which it returns. A deployed function keeps its position, and keeps its
// old definition if the new one is refused or cannot start. The outcome is Created,
// Saved or Unchanged.
func (c *Client) Apply(ctx context.Context, fn schema.Function) (wire.Outcome, schema.State, error) {
	name := fn.PrintedName()
	status, err := c.settled(ctx, name)
	if wire.HasCode(err, wire.FunctionNotFound) {
		status.State = schema.Undeployed
	} else if err != nil {
		return "", "", err
	}
	outcome, err := c.revise(ctx, fn)
	if outcome == wire.NeedsPause {
		outcome, err = wire.Saved, c.swap(ctx, fn)
	}
	return outcome, status.State, err
}

func (c *Client) revise(ctx context.Context, fn schema.Function) (wire.Outcome, error) {
	var revision wire.Revision
	err := c.about(ctx, http.MethodPost, "functions", fn.PrintedName(), "/revise", fn, &revision)
	if revision.Outcome == wire.NeedsUndeploy {
		err = ErrNeedsUndeploy
	}
	return revision.Outcome, err
}

func (c *Client) swap(ctx context.Context, fn schema.Function) error {
	name := fn.PrintedName()
	err := c.Pause(ctx, name)
	if err == nil {
		err = c.saveAndResume(ctx, fn)
	}
	if err == nil || wire.HasCode(err, wire.Paused) || wire.HasCode(err, wire.NotBootstrapped) {
		// A refusal means that someone else has stopped the function: it is not ours to resume.
		return err
	}
	// Even an interrupt must not leave the function paused.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), restorePatience)
	defer cancel()
	status, restoreErr := c.settled(ctx, name)
	if restoreErr == nil && status.State != schema.Paused {
		return err
	}
	if restoreErr == nil {
		// Only the server has the secrets of the definition that ran.
		restoreErr = c.about(ctx, http.MethodPost, "functions", name, "/revert", nil, nil)
	}
	if restoreErr == nil {
		restoreErr = c.Resume(ctx, name)
	}
	if restoreErr != nil {
		return fmt.Errorf("%w; and the previous definition could not be resumed: %v", err, restoreErr)
	}
	if status.Problem != "" {
		err = fmt.Errorf("the new definition cannot start: %s", status.Problem)
	}
	return fmt.Errorf("%w; the previous definition is running again", err)
}

func (c *Client) saveAndResume(ctx context.Context, fn schema.Function) error {
	outcome, err := c.revise(ctx, fn)
	if err != nil {
		return err
	}
	if outcome == wire.NeedsPause {
		return fmt.Errorf("another request has resumed function %s, so it was not saved", fn.PrintedName())
	}
	return c.Resume(ctx, fn.PrintedName())
}
