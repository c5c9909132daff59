package main

import (
	"context"
	"encoding/json"
	"fmt"

	"millrace/internal/client"
	"millrace/internal/store"
	"millrace/schema"
)

const backfillCount, backfillSize = 1_000_000, 1000

// backfillEnrich runs the baseline before and after the function, and takes the
// mean: each pass leaves the store fuller, and slower, for the next.
func backfillEnrich(ctx context.Context, r *rig) (result, error) {
	count := r.scaled(backfillCount)
	var before, ours, after cost
	copyTo := func(collection string, measured *cost) (err error) {
		copies := schema.NewKeyspace(source.Bucket, source.Scope, collection)
		if err = r.Store.CreateKeyspace(ctx, copies); err == nil {
			*measured, err = meter(ctx, count, func() error { return bareCopy(r, copies, count) })
		}
		return err
	}
	enrich := func() error {
		return steps(
			func() error { return r.client.Deploy(ctx, functionName, client.DeployOptions{Boundary: "everything"}) },
			func() error { return r.client.Wait(ctx, functionName) })
	}
	err := steps(
		func() error { return r.load(ctx, source, count, backfillSize) },
		func() error {
			return r.save(ctx, `function OnUpdate(doc, meta) {`+addTwoFields+` dst[meta.id] = doc; }`)
		},
		func() error { return copyTo("before", &before) },
		func() (err error) { ours, err = meter(ctx, count, enrich); return err },
		func() error { return r.client.Undeploy(ctx, functionName) },
		func() error { return copyTo("after", &after) },
		func() error { return checkEnriched(ctx, r, count) })
	return against(ours, mean(before, after)), err
}

func checkEnriched(ctx context.Context, r *rig, count int) error {
	found := 0
	err := store.Dump(ctx, r.Store, destination, func(change *schema.Change) error {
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
