package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	firstPoll   = 5 * time.Millisecond
	slowestPoll = 250 * time.Millisecond
	stallPoll   = 2 * time.Second
)

// DeployOptions says how a function starts.
type DeployOptions struct {
	// Boundary, if set, replaces the function's dcp_stream_boundary.
	Boundary string
	// Paused marks the starting position and then pauses.
	Paused bool
	// RearmTimers starts from now, after a pass over the existing documents for their future timers.
	RearmTimers bool
}

// Deploy returns once the function is deployed, or paused if that was asked for.
func (c *Client) Deploy(ctx context.Context, name string, o DeployOptions) error {
	settings, goal := schema.Settings{}, schema.Deployed
	if o.Boundary != "" {
		settings[schema.StreamBoundary] = o.Boundary
	}
	if o.Paused {
		goal = schema.Paused
	}
	query := url.Values{"paused": {strconv.FormatBool(o.Paused)}, "rearm_timers": {strconv.FormatBool(o.RearmTimers)}}
	if err := c.about(ctx, http.MethodPost, name, "/deploy", query, settings, nil); err != nil {
		return err
	}
	return c.await(ctx, name, goal)
}

// Undeploy returns once the function is undeployed.
func (c *Client) Undeploy(ctx context.Context, name string) error {
	return c.move(ctx, name, "/undeploy", schema.Undeployed)
}

// Pause returns once the function is paused.
func (c *Client) Pause(ctx context.Context, name string) error {
	return c.move(ctx, name, "/pause", schema.Paused)
}

// Resume returns once the function is deployed again.
func (c *Client) Resume(ctx context.Context, name string) error {
	return c.move(ctx, name, "/resume", schema.Deployed)
}

func (c *Client) move(ctx context.Context, name, action string, goal schema.State) error {
	if err := c.about(ctx, http.MethodPost, name, action, nil, nil, nil); err != nil {
		return err
	}
	return c.await(ctx, name, goal)
}

func (c *Client) await(ctx context.Context, name string, goal schema.State) error {
	status, err := c.settled(ctx, name)
	if err != nil {
		return err
	}
	return c.reached(ctx, name, status, goal)
}

func (c *Client) reached(ctx context.Context, name string, status wire.Status, goal schema.State) error {
	switch {
	case status.Problem != "" && status.State != goal:
		return fmt.Errorf("function %s is %s, not %s: %s", name, status.State, goal, status.Problem)
	case status.State != goal:
		return fmt.Errorf("function %s is %s, not %s: another request has changed it", name, status.State, goal)
	case goal == schema.Deployed && c.OnWarning != nil:
		stats, err := c.Stats(ctx, name)
		for _, warning := range stats.Warnings {
			c.OnWarning(name, warning)
		}
		return err
	}
	return nil
}

// slowPause is when a pause with no problem is explained all the same.
const slowPause = 2 * time.Second

// settled polls until no transition is under way.
func (c *Client) settled(ctx context.Context, name string) (wire.Status, error) {
	var last wire.Status
	report := c.stallReporter(name)
	began := time.Now()
	for delay := firstPoll; ; delay = min(delay+delay/16, slowestPoll) {
		status, err := c.Status(ctx, name)
		if ctx.Err() != nil && last.State != "" {
			return last, fmt.Errorf("%w; function %s is still %s, and the server carries on", context.Cause(ctx), name, last.State)
		}
		if err != nil || status.State.Settled() {
			return status, err
		}
		last = status
		if status.Problem == "" && status.State == schema.Pausing && time.Since(began) > slowPause {
			status.Problem = "its running handlers must finish first, or reach execution_timeout"
		}
		report(status.Problem)
		_ = tasks.Sleep(ctx, delay) // The next request meets its error.
	}
}

// Wait returns once the function has handled every change made before the call.
func (c *Client) Wait(ctx context.Context, name string) error {
	done := make(chan error, 1)
	go func() { done <- c.about(ctx, http.MethodGet, name, "/wait", nil, nil, nil) }()
	report := c.stallReporter(name)
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(stallPoll):
			// Any other failure is one that the wait itself will meet.
			status, err := c.Status(ctx, name)
			if wire.HasCode(err, wire.StoreUnavailable) {
				status.Problem = err.Error()
			}
			report(status.Problem)
		}
	}
}

func (c *Client) stallReporter(name string) func(problems string) {
	reported := map[string]bool{"": true}
	return func(problems string) {
		for problem := range strings.SplitSeq(problems, wire.ProblemSeparator) {
			if c.OnStall != nil && !reported[problem] {
				reported[problem] = true
				c.OnStall(name, problem)
			}
		}
	}
}

// Release returns once a held function is deployed again, from the given boundary.
func (c *Client) Release(ctx context.Context, name, boundary string) error {
	// A hold shows while the function's workers are still stopping.
	if _, err := c.settled(ctx, name); err != nil {
		return err
	}
	if err := c.about(ctx, http.MethodPost, name, "/release", url.Values{"from": {boundary}}, nil, nil); err != nil {
		return err
	}
	return c.await(ctx, name, schema.Deployed)
}
