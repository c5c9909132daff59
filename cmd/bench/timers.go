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

// timerStore is where a case keeps its timers.
type timerStore struct {
	metadata schema.Keyspace
	// plainWrites is the baseline: a function that writes each of so many documents to that store.
	plainWrites func(ctx context.Context, r *rig, count int) (cost, error)
}

var sandboxTimers = timerStore{metadata, func(ctx context.Context, r *rig, count int) (cost, error) {
	return r.drain(ctx, define(plainWrite), count, timerDocumentSize)
}}

func (s timerStore) define(code string) schema.Function {
	fn := define(code)
	fn.Config.MetadataBucket, fn.Config.MetadataScope, fn.Config.MetadataCollection = s.metadata.Bucket, s.metadata.Scope, s.metadata.Collection
	return fn
}

// againstPlainWrites runs the baseline before and after, since each pass leaves the store slower for the next.
func (s timerStore) againstPlainWrites(ctx context.Context, r *rig, count int, measure func() (cost, error)) (result, error) {
	var before, ours, after cost
	err := steps(
		func() (err error) { before, err = s.plainWrites(ctx, r, count); return err },
		func() (err error) { ours, err = measure(); return err },
		func() (err error) { after, err = s.plainWrites(ctx, r, count); return err })
	return against(ours, mean(before, after)), err
}

func (s timerStore) create(ctx context.Context, r *rig) (result, error) {
	count := r.scaled(timerCount)
	return s.againstPlainWrites(ctx, r, count, func() (measured cost, err error) {
		// It ends when the scheduler has every timer too.
		work := func() error {
			return steps(func() error { return r.resumeAndWait(ctx) }, func() error { return r.awaitPending(ctx, count) })
		}
		err = steps(
			func() error {
				return r.fillLog(ctx, s.define(fmt.Sprintf(armFor, 24*time.Hour/time.Millisecond)), count, timerDocumentSize)
			},
			func() (err error) { measured, err = meter(ctx, count, work); return err },
			func() error { return r.client.Undeploy(ctx, functionName) })
		return measured, err
	})
}

// fire resumes a function all of whose timers are overdue.
func (s timerStore) fire(ctx context.Context, r *rig) (result, error) {
	count := r.scaled(timerCount)
	return s.againstPlainWrites(ctx, r, count, func() (measured cost, err error) {
		work := func() error {
			return steps(func() error { return r.client.Resume(ctx, functionName) }, func() error { return r.awaitPending(ctx, 0) })
		}
		r.Scheduler.Stop()
		err = steps(
			func() error { return r.fillLog(ctx, s.define(fmt.Sprintf(armFor, 0)), count, timerDocumentSize) },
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

// lateness times callbacks from when they were due. Date.now drops the fraction of a millisecond, so they round up.
func (s timerStore) lateness(ctx context.Context, r *rig) (result, error) {
	pending, falling := r.scaled(timersPending), r.scaled(timersFalling)
	var ours cost
	var first time.Time
	err := steps(
		func() error {
			return r.client.Import(ctx, s.define(`function OnUpdate() { createTimer(ring, new Date(), null); } function ring(due) { log(Date.now() + 1 - due); }`))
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
	milliseconds, err := r.loggedDelays(ctx, functionName, falling)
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
	records, err := timers.Open(ctx, r.Store, record.Function.Config.Metadata(), record.Deployment.ID)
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
		reply, unanswered := timers.Ask(ctx, r.JetStream.Conn(), record.Function.Config.Metadata(), record.Deployment.ID, schema.TimerRequest{})
		if unanswered == nil && !reply.Loading && reply.Pending == count {
			break
		}
		err = tasks.Sleep(ctx, 20*time.Millisecond)
	}
	return err
}
