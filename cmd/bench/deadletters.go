package main

import (
	"context"
	"fmt"
	"os"

	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/schema"
)

// deadLetters fails a backlog in two ways, lists it, retries it in vain and then with mended code, and
// drops another such backlog. Its result is the retry that succeeds; every step's cost goes to standard error.
func deadLetters(ctx context.Context, r *rig) (result, error) {
	const size = 500
	count, all := r.scaled(100_000), wire.DeadLetterSelector{All: true}
	buggy := define(`function OnUpdate(doc, meta) {
		if (crc64(meta.id) < "8") throw new Error("no rate for " + meta.id);
		dst[meta.id] = doc.missing.field;
	}`)
	costs := map[string]cost{}
	timed := func(name string, work func() (done int, err error)) func() error {
		return func() (err error) {
			done := 0
			if costs[name], err = meter(ctx, count, func() (err error) { done, err = work(); return err }); err == nil && done != count {
				return fmt.Errorf("%s: %d of %d letters", name, done, count)
			}
			fmt.Fprintf(os.Stderr, "%-17s %s\n", "  "+name, costs[name])
			return err
		}
	}
	fail := func() (int, error) {
		err := r.resumeAndWait(ctx)
		if err != nil {
			return 0, err
		}
		stats, err := r.client.Stats(ctx, functionName)
		return int(stats.Failures[schema.DeadLetters]), err
	}
	undeploy := func() error { return r.client.Undeploy(ctx, functionName) }
	fill := func() error { return r.fillLog(ctx, buggy, count, size) }
	err := steps(fill, timed("fail", fail),
		timed("list", func() (int, error) {
			letters, err := r.client.DeadLetters(ctx, functionName, client.DeadLetterFilter{})
			return len(letters), err
		}),
		timed("fail again", func() (int, error) {
			counts, err := r.client.RetryDeadLetters(ctx, functionName, all)
			return counts.Failed, err
		}),
		undeploy,
		func() error { return r.save(ctx, `function OnUpdate(doc, meta) { dst[meta.id] = doc; }`) },
		func() error { return r.client.Deploy(ctx, functionName, client.DeployOptions{Boundary: "from_now"}) },
		timed("retry", func() (int, error) {
			counts, err := r.client.RetryDeadLetters(ctx, functionName, all)
			return counts.Succeeded, err
		}),
		undeploy, fill,
		func() error { _, err := fail(); return err },
		timed("drop", func() (int, error) {
			result, err := r.client.DropDeadLetters(ctx, functionName, all)
			return result.Dropped, err
		}))
	return result{cost: costs["retry"]}, err
}
