package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/tasks"
	"millrace/schema"
)

// BeginReplay returns once the request is stored.
func (c *Client) BeginReplay(ctx context.Context, name string, request wire.ReplayRequest) (report wire.Replay, err error) {
	err = c.about(ctx, http.MethodPost, name, "/replay", nil, request, &report)
	return report, err
}

// Replay reports on the function's last replay.
func (c *Client) Replay(ctx context.Context, name string) (report wire.Replay, err error) {
	err = c.about(ctx, http.MethodGet, name, "/replay", nil, nil, &report)
	return report, err
}

// CancelReplay does nothing to a replay that has ended.
func (c *Client) CancelReplay(ctx context.Context, name string) (report wire.Replay, err error) {
	err = c.about(ctx, http.MethodDelete, name, "/replay", nil, nil, &report)
	return report, err
}

// AwaitReplay follows a report until its replay ends or is paused, and tells progress of the reports between.
func (c *Client) AwaitReplay(ctx context.Context, name string, report wire.Replay, progress func(wire.Replay)) (wire.Replay, error) {
	stalled, checked := c.stallReporter(name), time.Now()
	for delay := firstPoll; report.State.Moving(); delay = min(delay+delay/8, slowestPoll) {
		progress(report)
		_ = tasks.Sleep(ctx, delay) // The next request meets its error.
		next, err := c.Replay(ctx, name)
		switch {
		case ctx.Err() != nil:
			return report, fmt.Errorf("%w; the replay of %s carries on", context.Cause(ctx), name)
		case err != nil:
			return report, err
		case next.ID != report.ID:
			return report, fmt.Errorf("another replay of %s has taken the place of this one", name)
		}
		if report = next; time.Since(checked) > stallPoll {
			// A failure here is one that the next report will meet.
			stats, _ := c.Stats(ctx, name)
			for _, problem := range stats.Problems {
				stalled(problem)
			}
			checked = time.Now()
		}
	}
	return report, nil
}

// DryRun tells hear of up to limit effects of each kind, and now and then of the totals, the last time when they are complete.
func (c *Client) DryRun(ctx context.Context, name string, request wire.ReplayRequest, limit uint32, hear func(schema.RehearsalNews)) error {
	at, err := locate("functions", name)
	if err != nil {
		return err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	at.query.Set("limit", decimal(limit))
	response, err := c.send(ctx, http.MethodPost, at.path+"/replay/dry-run", at.query, bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	for lines := json.NewDecoder(response.Body); ; {
		var news schema.RehearsalNews
		switch err := lines.Decode(&news); {
		case err != nil:
			return fmt.Errorf("the dry run was broken off: %w", cmp.Or(context.Cause(ctx), err))
		case news.Error != "":
			return errors.New("the dry run failed: " + news.Error)
		case news.Last:
			return nil
		}
		hear(news)
	}
}
