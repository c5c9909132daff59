package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"millrace/internal/client"
	"millrace/schema"
)

// drain has a function, and then a peer, work off a backlog with the same handler.
// The handler returns its result, which nothing keeps while it is timed.
type drain struct {
	count, size int
	code        string
	// singly leaves one change in each frame of the backlog.
	singly bool
}

const addTwoFields = `
	doc.total = doc.price * doc.quantity;
	doc.source_key = meta.id;`

const transform = `function OnUpdate(doc, meta) {` + addTwoFields + ` return doc; }`

const enrichAndRedact = `function OnUpdate(doc, meta) {` + addTwoFields + `
	delete doc.note;
	doc.customer.id = "redacted";
	return JSON.stringify(doc);
}`

const walkEveryField = `function OnUpdate(doc, meta) {
	var tally = {fields: 0, characters: 0, largest: 0};
	walk(doc, tally);
	return tally;
}
function walk(value, tally) {
	if (Array.isArray(value)) {
		for (var i = 0; i < value.length; i++) walk(value[i], tally);
	} else if (typeof value === "object") {
		for (var name in value) walk(value[name], tally);
	} else {
		tally.fields++;
		if (typeof value === "string") tally.characters += value.length;
		else if (value > tally.largest) tally.largest = value;
	}
}`

var (
	drainTransform = drain{count: 1_500_000, size: 500, code: transform}
	drainFilter    = drain{count: 1_000_000, size: 1000,
		code: `function OnUpdate(doc, meta) { if (doc.type !== "refund") return;` + addTwoFields + ` return doc; }`}
	drainForBento = drain{count: 600_000, size: 500, code: transform}
	drainSingles  = drain{count: 400_000, size: 500, code: transform, singly: true}
	drainWalk     = drain{count: 150_000, size: 1000, code: walkEveryField}
)

func (d drain) run(ctx context.Context, r *rig) (result, error) {
	measured, err := d.race(ctx, r, node{r})
	if err != nil {
		return result{}, err
	}
	return against(measured[0], measured[1]), nil
}

// againstBento shows the ratio to the Node consumer too.
func (d drain) againstBento(ctx context.Context, r *rig) (result, error) {
	peers := []peer{node{r}}
	if program := os.Getenv("BENTO"); program != "" {
		peers = append(peers, bento{r, program})
	} else {
		fmt.Fprintln(os.Stderr, "bench: the case has no baseline: set BENTO to the path of Bento 1.20.0")
	}
	measured, err := d.race(ctx, r, peers...)
	if err != nil {
		return result{}, err
	}
	all := result{cost: measured[0]}
	if len(measured) > 2 {
		all = against(measured[0], measured[2])
	}
	all.Also = []result{against(measured[0], measured[1]).named("against Node")}
	return all, nil
}

// drainEnrich gives the size with the lower ratio, and shows both.
func drainEnrich(ctx context.Context, r *rig) (lowest result, err error) {
	var both []result
	for _, d := range []drain{{count: 400_000, size: 1000, code: enrichAndRedact}, {count: 30_000, size: 16_000, code: enrichAndRedact}} {
		fresh, err := newRig(ctx, r.scale)
		if err != nil {
			return result{}, err
		}
		one, err := d.run(ctx, fresh)
		if err = errors.Join(err, fresh.close()); err != nil {
			return result{}, err
		}
		if both = append(both, one.named(fmt.Sprintf("%d KB", d.size/1000))); lowest.Ratio == nil || *one.Ratio < *lowest.Ratio {
			lowest = one
		}
	}
	lowest.Also = both
	return lowest, nil
}

// race returns our cost, and then each peer's.
func (d drain) race(ctx context.Context, r *rig, peers ...peer) ([]cost, error) {
	count, fill := r.scaled(d.count), r.fillLog
	if d.singly {
		fill = r.fillLogSingly
	}
	measured := make([]cost, 1+len(peers))
	err := steps(
		func() error { return fill(ctx, define(d.code), count, d.size) },
		func() (err error) { measured[0], err = r.drainFilled(ctx, count); return err },
		func() error { return d.compareResults(ctx, r, peers) },
		func() error { return r.fillStream(ctx, peerStream, []string{peerStream}, count, d.size) })
	for i := 0; i < len(peers) && err == nil; i++ {
		measured[1+i], err = peers[i].drain(ctx, d.code, count)
	}
	return measured, err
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
	return r.pauseBehind(ctx, fn, func() error {
		defer r.Producer.Start()
		return r.load(ctx, source, count, size)
	})
}

// pauseBehind deploys a function paused, and returns once the log holds all that write has written.
func (r *rig) pauseBehind(ctx context.Context, fn schema.Function, write func() error) error {
	err := steps(
		func() error { return r.client.Import(ctx, fn) },
		func() error {
			return r.client.Deploy(ctx, functionName, client.DeployOptions{Boundary: "from_now", Paused: true})
		},
		write)
	if err != nil {
		return err
	}
	record, err := r.record(ctx)
	if err != nil {
		return err
	}
	return r.AwaitLog(ctx, *record.Deployment.Log)
}
