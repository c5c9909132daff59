package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"millrace/internal/client"
)

// transformRow is the work of both sides, on a row whose doc has been parsed.
const transformRow = `
	row.doc.total = row.doc.price * row.doc.quantity;
	row.doc.source_key = row.id;`

// drainWAL has a function, and then Conduit, read the same rows from a slot of its own. Neither
// keeps its output while it is timed, so each first shows it for one transaction.
func (db *database) drainWAL(ctx context.Context, r *rig) (result, error) {
	count, peer := r.scaled(500_000), conduit{db, os.Getenv("CONDUIT"), r.dir}
	withPeer := func(step func() error) func() error {
		if peer.program == "" {
			return func() error { return nil }
		}
		return step
	}
	var ours, baseline cost
	err := steps(
		func() error { return db.sampleOurs(ctx, r) },
		withPeer(func() error { return peer.sample(ctx) }),
		func() error { return db.empty(ctx) },
		withPeer(func() error { return peer.makeSlot(ctx) }),
		func() error { return r.deployOnOrders(ctx, transformRow) },
		func() error { r.Producer.Stop(); return db.upsert(ctx, batches(count, rowSize), 1) },
		// Neither side is to meet the load's vacuum or checkpoint.
		func() error { return db.server.Admin(databaseName, "VACUUM ANALYZE orders", "CHECKPOINT") },
		func() (err error) {
			ours, err = meter(ctx, count, func() error { r.Producer.Start(); return r.client.Wait(ctx, functionName) })
			return err
		},
		func() error { return r.checkHandled(ctx, count) },
		func() error { return r.client.Undeploy(ctx, functionName) },
		withPeer(func() (err error) { baseline, err = peer.drain(ctx, count); return err }))
	if peer.program == "" {
		fmt.Fprintln(os.Stderr, "bench: postgres-wal has no baseline: set CONDUIT to the path of Conduit 0.19.0")
		return result{cost: ours}, err
	}
	return against(ours, baseline), err
}

func (r *rig) deployOnOrders(ctx context.Context, code string) error {
	fn := define(`function OnUpdate(row) {` + code + `}`)
	fn.Config.SourceBucket, fn.Config.SourceScope, fn.Config.SourceCollection = connectionName, "public", "orders"
	return steps(
		func() error { return r.client.Import(ctx, fn) },
		func() error { return r.client.Deploy(ctx, functionName, client.DeployOptions{Boundary: "from_now"}) })
}

func (db *database) sampleOurs(ctx context.Context, r *rig) error {
	var output strings.Builder
	return steps(
		func() error { return r.deployOnOrders(ctx, transformRow+`dst[row.id] = row;`) },
		func() error { return db.upsert(ctx, batches(rowsAtOnce, rowSize), 1) },
		func() error { return r.client.Wait(ctx, functionName) },
		func() error { return r.client.Undeploy(ctx, functionName) },
		func() error {
			documents, err := r.Store.Documents(ctx, destination)
			for n := 0; n < rowsAtOnce && err == nil; n++ {
				found, missing := documents.Get(ctx, key(n))
				output.Write(found.Body)
				err = missing
			}
			return err
		},
		func() error {
			return checkTransformed(output.String(), func(row *transformed) *transformed { return row })
		},
		func() error { return db.empty(ctx) })
}

type transformed struct {
	ID  string
	Doc struct {
		Price, Quantity, Total float64
		SourceKey              string `json:"source_key"`
	}
}

// checkTransformed wants a JSON value for each row of the first transaction, in order.
func checkTransformed[T any](output string, rowOf func(*T) *transformed) error {
	values := json.NewDecoder(strings.NewReader(output))
	for n := range rowsAtOnce {
		var value T
		if err := values.Decode(&value); err != nil {
			return fmt.Errorf("read row %d of the output: %w", n, err)
		}
		if row := rowOf(&value); row.ID != string(key(n)) || row.Doc.SourceKey != row.ID || row.Doc.Total <= 0 || row.Doc.Total != row.Doc.Price*row.Doc.Quantity {
			return fmt.Errorf("row %d of the output is wrong: %+v", n, *row)
		}
	}
	return nil
}
