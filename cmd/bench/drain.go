package main

import (
	"context"

	"millrace/internal/client"
	"millrace/schema"
)

// drain has a function, and then the Node consumer, work off a backlog with the same handler.
type drain struct {
	count, size int
	code        string
}

const addTwoFields = `
	doc.total = doc.price * doc.quantity;
	doc.source_key = meta.id;`

var (
	drainTransform = drain{1_500_000, 500, `function OnUpdate(doc, meta) {` + addTwoFields + `}`}
	drainFilter    = drain{1_000_000, 1000, `function OnUpdate(doc, meta) { if (doc.type !== "refund") return;` + addTwoFields + `}`}
)

func (d drain) run(ctx context.Context, r *rig) (result, error) {
	count := r.scaled(d.count)
	ours, err := r.drain(ctx, define(d.code), count, d.size)
	if err != nil {
		return result{}, err
	}
	baseline, err := d.runNode(ctx, r, count)
	return against(ours, baseline), err
}

// drain measures a function as it works off a backlog, and undeploys it.
func (r *rig) drain(ctx context.Context, fn schema.Function, count, size int) (cost, error) {
	if err := r.fillLog(ctx, fn, count, size); err != nil {
		return cost{}, err
	}
	return r.drainFilled(ctx, count)
}

func (r *rig) drainFilled(ctx context.Context, count int) (measured cost, err error) {
	work := func() error { return r.resumeAndWait(ctx) }
	err = steps(
		func() (err error) { measured, err = meter(ctx, count, work); return err },
		func() error { return r.checkHandled(ctx, count) },
		func() error { return r.client.Undeploy(ctx, functionName) })
	return measured, err
}

// fillLog leaves the function paused behind a backlog. The producer starts late, as after an outage, so frames are full.
func (r *rig) fillLog(ctx context.Context, fn schema.Function, count, size int) error {
	r.Producer.Stop()
	err := steps(
		func() error { return r.client.Import(ctx, fn) },
		func() error {
			return r.client.Deploy(ctx, functionName, client.DeployOptions{Boundary: "from_now", Paused: true})
		},
		func() error { return r.load(ctx, source, count, size) })
	if err != nil {
		return err
	}
	r.Producer.Start()
	record, err := r.record(ctx)
	if err != nil {
		return err
	}
	return r.AwaitLog(ctx, *record.Deployment.Log)
}
