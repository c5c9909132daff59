package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"millrace/internal/client"
	"millrace/internal/store"
	"millrace/schema"
)

const backfillCount, backfillSize = 1_000_000, 1000

const enrichAndWrite = `function OnUpdate(doc, meta) {` + addTwoFields + ` dst[meta.id] = doc; }`

// backfillEnrich runs the baseline before and after the function, and takes the
// mean: each pass leaves the store fuller, and slower, for the next.
func backfillEnrich(ctx context.Context, r *rig) (result, error) {
	count := r.scaled(backfillCount)
	var before, ours, after cost
	copyTo := func(name string, measured *cost) (err error) {
		copies := collection(name)
		if err = r.Store.CreateKeyspace(ctx, copies); err == nil {
			*measured, err = meter(ctx, count, func() error { return bareCopy(ctx, r, source, copies, count, nil) })
		}
		return err
	}
	enrich := func() error { return backfill(ctx, r.client) }
	err := steps(
		func() error { return r.load(ctx, source, count, backfillSize) },
		func() error { return r.save(ctx, enrichAndWrite) },
		func() error { return copyTo("before", &before) },
		func() (err error) { ours, err = meter(ctx, count, enrich); return err },
		func() error { return r.client.Undeploy(ctx, functionName) },
		func() error { return copyTo("after", &after) },
		func() error { return checkEnriched(ctx, r, destination, count) })
	return against(ours, mean(before, after)), err
}

// liveEnrich times a load, as fast as the store takes it, until its last copy is stored. Each pass has collections of its own.
func liveEnrich(ctx context.Context, r *rig) (result, error) {
	count := r.scaled(backfillCount / 2)
	// Making documents on the clock would add to both times, and so raise the ratio.
	bodies := make([][]byte, 4096)
	for n := range bodies {
		bodies[n] = document(n, backfillSize)
	}
	body := func(n int) []byte { return bodies[n%len(bodies)] }
	var before, ours, after cost
	copyWhileLoading := func(name string, measured *cost) (err error) {
		from, to := collection(name+"_source"), collection(name)
		load := func() error { return r.loadWith(ctx, from, count, body) }
		if err = errors.Join(r.Store.CreateKeyspace(ctx, from), r.Store.CreateKeyspace(ctx, to)); err == nil {
			*measured, err = meter(ctx, count, func() error { return bareCopy(ctx, r, from, to, count, load) })
		}
		return err
	}
	enrich := func() error {
		return steps(
			func() error { return r.loadWith(ctx, source, count, body) },
			func() error { return r.client.Wait(ctx, functionName) })
	}
	err := steps(
		func() error { return r.save(ctx, enrichAndWrite) },
		func() error { return copyWhileLoading("before", &before) },
		func() error { return r.client.Deploy(ctx, functionName, client.DeployOptions{Boundary: "from_now"}) },
		func() (err error) { ours, err = meter(ctx, count, enrich); return err },
		func() error { return r.client.Undeploy(ctx, functionName) },
		func() error { return copyWhileLoading("after", &after) },
		func() error { return checkEnriched(ctx, r, destination, count) })
	return against(ours, mean(before, after)), err
}

// collection names one beside the source.
func collection(name string) schema.Keyspace {
	return schema.NewKeyspace(source.Bucket, source.Scope, name)
}

func backfill(ctx context.Context, c *client.Client) error {
	return steps(
		func() error { return c.Deploy(ctx, functionName, client.DeployOptions{Boundary: "everything"}) },
		func() error { return c.Wait(ctx, functionName) })
}

func checkEnriched(ctx context.Context, r *rig, keyspace schema.Keyspace, count int) error {
	found := 0
	err := store.Dump(ctx, r.Store, keyspace, func(change *schema.Change) error {
		if found++; found%100 != 1 {
			return nil
		}
		var doc struct {
			Price, Quantity, Total float64
			SourceKey              string `json:"source_key"`
		}
		if err := json.Unmarshal(change.Body, &doc); err != nil || doc.Total != doc.Price*doc.Quantity || doc.SourceKey != string(change.Key) {
			return fmt.Errorf("%s is not enriched: %s", change.Key, change.Body)
		}
		return nil
	})
	if err == nil && found != count {
		err = fmt.Errorf("the destination holds %d of %d documents", found, count)
	}
	return err
}
