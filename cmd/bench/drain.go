package main

import (
	"context"

	"millrace/internal/client"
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
	if err := d.fillLog(ctx, r, count); err != nil {
		return result{}, err
	}
	ours, err := meter(ctx, count, func() error {
		return steps(
			func() error { return r.client.Resume(ctx, functionName) },
			func() error { return r.client.Wait(ctx, functionName) })
	})
	if err == nil {
		err = steps(
			func() error { return r.checkHandled(ctx, count) },
			func() error { return r.client.Undeploy(ctx, functionName) })
	}
	if err != nil {
		return result{}, err
	}
	baseline, err := d.runNode(ctx, r, count)
	return against(ours, baseline), err
}

// fillLog leaves the function paused behind a backlog. The producer starts late, as after an outage, so frames are full.
func (d drain) fillLog(ctx context.Context, r *rig, count int) error {
	r.Producer.Stop()
	err := steps(
		func() error { return r.save(ctx, d.code) },
		func() error {
			return r.client.Deploy(ctx, functionName, client.DeployOptions{Boundary: "from_now", Paused: true})
		},
		func() error { return r.load(ctx, count, d.size) })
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
