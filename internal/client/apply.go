package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// ErrNeedsUndeploy is a definition that a deployment's position does not fit.
var ErrNeedsUndeploy = errors.New("the source or metadata keyspace has changed: undeploy the function first, which discards its position")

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
	var revision wire.Revision
	if err := c.revise(ctx, name, "/revise", url.Values{}, fn, &revision); err != nil {
		return "", "", err
	}
	outcome, err := c.conclude(ctx, name, revision.Outcome)
	return outcome, status.State, err
}

// revise lets the server restart the function, which it then finishes with or without the client.
func (c *Client) revise(ctx context.Context, name, route string, query url.Values, body, answer any) error {
	query.Set("restart", "true")
	return c.about(ctx, http.MethodPost, name, route, query, body, answer)
}

// conclude waits for the end of a restart.
func (c *Client) conclude(ctx context.Context, name string, outcome wire.Outcome) (wire.Outcome, error) {
	switch outcome {
	case wire.NeedsUndeploy:
		return outcome, ErrNeedsUndeploy
	case wire.NeedsPause:
		return outcome, errors.New("the server is too old to restart a function: pause it, try again, and resume it")
	case wire.Restarting:
		status, err := c.settled(ctx, name)
		if err != nil {
			return outcome, err
		} else if status.Reverted == "" {
			return wire.Saved, c.reached(ctx, name, status, schema.Deployed)
		} else if status.State != schema.Deployed {
			return outcome, fmt.Errorf("%s; function %s is %s: %s", status.Reverted, name, status.State, status.Problem)
		}
		return outcome, fmt.Errorf("%s; the previous definition is running again", status.Reverted)
	}
	return outcome, nil
}
