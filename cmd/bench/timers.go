package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"millrace/internal/client"
	"millrace/internal/tasks"
	"millrace/internal/timers"
	"millrace/schema"
)

const (
	timerCount, timerDocumentSize = 400_000, 300
	plainWrite                    = `function OnUpdate(doc, meta) { dst[meta.id] = doc; }`
	// Each timer has its document as its context, so that it stores what the plain write does.
	armFor = `function ring(doc) { if (doc.type === undefined) throw "wrong context"; }
		function OnUpdate(doc, meta) { createTimer(ring, new Date(Date.now() + %d), meta.id, doc); }`
)

// againstPlainWrites runs the baseline before and after, since each pass leaves the store slower for the next.
func againstPlainWrites(ctx context.Context, r *rig, count int, measure func() (cost, error)) (result, error) {
	var before, ours, after cost
	err := steps(
		func() (err error) {
			before, err = r.drain(ctx, define(plainWrite), count, timerDocumentSize)
			return err
		},
		func() (err error) { ours, err = measure(); return err },
		func() (err error) {
			after, err = r.drain(ctx, define(plainWrite), count, timerDocumentSize)
			return err
		})
	return against(ours, mean(before, after)), err
}

func timerCreate(ctx context.Context, r *rig) (result, error) {
	count := r.scaled(timerCount)
	return againstPlainWrites(ctx, r, count, func() (measured cost, err error) {
		// It ends when the scheduler has every timer too.
		work := func() error {
			return steps(func() error { return r.resumeAndWait(ctx) }, func() error { return r.awaitPending(ctx, count) })
		}
		err = steps(
			func() error {
				return r.fillLog(ctx, define(fmt.Sprintf(armFor, 24*time.Hour/time.Millisecond)), count, timerDocumentSize)
			},
			func() (err error) { measured, err = meter(ctx, count, work); return err },
			func() error { return r.client.Undeploy(ctx, functionName) })
		return measured, err
	})
}

// timerFire resumes a function all of whose timers are overdue.
func timerFire(ctx context.Context, r *rig) (result, error) {
	count := r.scaled(timerCount)
	return againstPlainWrites(ctx, r, count, func() (measured cost, err error) {
		work := func() error {
			return steps(func() error { return r.client.Resume(ctx, functionName) }, func() error { return r.awaitPending(ctx, 0) })
		}
		r.Scheduler.Stop()
		err = steps(
			func() error { return r.fillLog(ctx, define(fmt.Sprintf(armFor, 0)), count, timerDocumentSize) },
			func() error { return r.resumeAndWait(ctx) },
			func() error { return r.client.Pause(ctx, functionName) },
			func() error { r.Scheduler.Start(); return r.awaitPending(ctx, count) },
			func() (err error) { measured, err = meter(ctx, count, work); return err },
			func() error { return r.client.Pause(ctx, functionName) },
			func() error { return r.checkCounted(ctx, schema.TimerSuccess, count) },
			func() error { return r.client.Undeploy(ctx, functionName) })
		return measured, err
	})
}

const timersPending, timersPerSecond, timersFalling = 1_000_000, 2000, 40_000

// timerLateness times callbacks from when they were due. Date.now drops the fraction of a millisecond, so they round up.
func timerLateness(ctx context.Context, r *rig) (result, error) {
	pending, falling := r.scaled(timersPending), r.scaled(timersFalling)
	var ours cost
	var first time.Time
	err := steps(
		func() error {
			return r.save(ctx, `function OnUpdate() { createTimer(ring, new Date(), null); } function ring(due) { log(Date.now() + 1 - due); }`)
		},
		func() error { return r.client.Deploy(ctx, functionName, client.DeployOptions{}) },
		func() error { return r.storeTimers(ctx, "far", pending, time.Now().Add(time.Hour)) },
		func() error { return r.awaitPending(ctx, pending) },
		func() error { return awaitQuiet(ctx) },
		func() error {
			first = time.Now().Add(5 * time.Second)
			return r.storeTimers(ctx, "near", falling, first)
		},
		func() error { return tasks.Sleep(ctx, time.Until(first)-time.Second) },
		func() (err error) {
			ours, err = meter(ctx, falling, func() error { return r.awaitPending(ctx, pending) })
			return err
		},
		func() error { return r.client.Pause(ctx, functionName) })
	if err != nil {
		return result{}, err
	}
	milliseconds, err := r.loggedDelays(ctx, falling)
	if err != nil {
		return result{}, err
	}
	if slices.Min(milliseconds) < 1 {
		return result{}, fmt.Errorf("a timer fired %.0f ms early", 1-slices.Min(milliseconds))
	}
	return result{cost: ours, delays: summarise(milliseconds)}, nil
}

// storeTimers writes the records of timers that fall due at a steady rate.
func (r *rig) storeTimers(ctx context.Context, name string, count int, first time.Time) error {
	record, err := r.record(ctx)
	if err != nil {
		return err
	}
	records, err := timers.Open(ctx, r.Store, metadata, record.Deployment.ID)
	if err != nil {
		return err
	}
	return inParallel(writers, count, func(n int) error {
		due := first.UnixMilli() + int64(n)*1000/timersPerSecond
		write, err := records.Creation(&schema.Timer{Due: due, Callback: "ring", Reference: fmt.Sprint(name, n), Context: fmt.Append(nil, due)})
		if err == nil {
			_, err = records.Documents.Write(ctx, write)
		}
		return err
	})
}

// awaitPending returns once the scheduler knows of exactly so many timers.
func (r *rig) awaitPending(ctx context.Context, count int) error {
	record, err := r.record(ctx)
	ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Minute, fmt.Errorf("the scheduler never had %d timers", count))
	defer cancel()
	for err == nil {
		reply, unanswered := timers.Ask(ctx, r.JetStream.Conn(), metadata, record.Deployment.ID, schema.TimerRequest{})
		if unanswered == nil && !reply.Loading && reply.Pending == count {
			break
		}
		err = tasks.Sleep(ctx, 20*time.Millisecond)
	}
	return err
}
