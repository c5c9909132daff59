package main

import (
	"context"
	"fmt"

	"millrace/internal/api/wire"
)

// replay has a function work off a backlog, which is the baseline, and then replay the same log.
func replay(ctx context.Context, r *rig) (result, error) {
	d := drainTransform
	count := r.scaled(d.count)
	if err := r.fillLog(ctx, define(d.code), count, d.size); err != nil {
		return result{}, err
	}
	// Both start with a new worker.
	work := func() error { return r.resumeAndWait(ctx) }
	baseline, err := meter(ctx, count, work)
	if err != nil {
		return result{}, fmt.Errorf("baseline: %w", err)
	}
	var ours cost
	var report wire.Replay
	err = steps(
		func() error { return r.checkHandled(ctx, count) },
		func() error { return r.client.Pause(ctx, functionName) },
		func() (err error) {
			_, err = r.client.BeginReplay(ctx, functionName, wire.ReplayRequest{Since: wire.LogStart})
			return err
		},
		func() (err error) { ours, err = meter(ctx, count, work); return err },
		func() (err error) { report, err = r.client.Replay(ctx, functionName); return err })
	if err == nil && (report.State != wire.ReplayDone || report.Events != uint64(count) || report.Failed > 0) {
		err = fmt.Errorf("the replay is %s after %d of %d events, %d of which failed", report.State, report.Events, count, report.Failed)
	}
	return against(ours, baseline), err
}
