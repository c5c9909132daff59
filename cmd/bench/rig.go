package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"

	"millrace/internal/api"
	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/internal/client"
	"millrace/internal/stack"
	"millrace/internal/store"
	"millrace/internal/store/postgres"
	"millrace/schema"
)

const functionName = "bench"

// writers keeps a connection full.
const writers = 512

var (
	source      = schema.NewKeyspace("bench", "data", "source")
	destination = schema.NewKeyspace("bench", "data", "destination")
	metadata    = schema.NewKeyspace("bench", "eventing", "metadata")
)

// rig is a fresh millrace, as dev runs it, which a case drives through the REST API.
type rig struct {
	*stack.Stack
	client   *client.Client
	closers  []func()
	dir      string
	password string
	scale    float64
}

func newRig(ctx context.Context, scale float64, connections ...postgres.Connection) (r *rig, err error) {
	r = &rig{password: schema.NewID(), scale: scale}
	if r.dir, err = os.MkdirTemp("", "millrace-bench-"); err != nil {
		return nil, err
	}
	if r.Stack, err = stack.Start(ctx, stack.Options{Dir: r.dir, User: wire.User, Password: r.password, Postgres: connections}); err != nil {
		return nil, errors.Join(err, os.RemoveAll(r.dir))
	}
	server := httptest.NewServer(api.New(api.Options{
		Catalog: r.Catalog, Store: r.Store, Deployments: r.Deployments, Password: r.password,
		Logger: slog.Default(), Audit: slog.New(slog.DiscardHandler)}))
	r.onClose(server.Close)
	r.client = client.New(server.URL, wire.User, r.password)
	for _, keyspace := range []schema.Keyspace{source, destination, metadata} {
		if err := r.Store.CreateKeyspace(ctx, keyspace); err != nil {
			return nil, errors.Join(err, r.close())
		}
	}
	return r, nil
}

func (r *rig) onClose(closer func()) { r.closers = append(r.closers, closer) }

func (r *rig) close() error {
	for _, closer := range r.closers {
		closer()
	}
	return errors.Join(r.Close(), os.RemoveAll(r.dir))
}

func (r *rig) scaled(count int) int { return max(int(float64(count)*r.scale), 1) }

// define returns a function on the source with default settings and the binding dst.
func define(code string) schema.Function {
	return schema.Function{Name: functionName, Code: code, Config: schema.Config{
		SourceBucket: source.Bucket, SourceScope: source.Scope, SourceCollection: source.Collection,
		MetadataBucket: metadata.Bucket, MetadataScope: metadata.Scope, MetadataCollection: metadata.Collection,
		Buckets: []schema.BucketBinding{{
			Alias: "dst", Bucket: destination.Bucket, Scope: destination.Scope, Collection: destination.Collection, Access: "rw"}},
	}}
}

func (r *rig) save(ctx context.Context, code string) error { return r.client.Import(ctx, define(code)) }

func (r *rig) record(ctx context.Context) (*schema.FunctionRecord, error) {
	entry, err := r.Catalog.Functions.Get(ctx, catalog.TextKey(functionName))
	return &entry.Value, err
}

// load writes the first count documents.
func (r *rig) load(ctx context.Context, keyspace schema.Keyspace, count, size int) error {
	return r.loadWith(ctx, keyspace, count, func(n int) []byte { return document(n, size) })
}

func (r *rig) loadWith(ctx context.Context, keyspace schema.Keyspace, count int, body func(n int) []byte) error {
	documents, err := r.Store.Documents(ctx, keyspace)
	if err != nil {
		return err
	}
	return inParallel(writers, count, func(n int) error {
		_, err := documents.Write(ctx, store.Write{Key: key(n), Body: body(n)})
		return err
	})
}

func (r *rig) resumeAndWait(ctx context.Context) error {
	return steps(
		func() error { return r.client.Resume(ctx, functionName) },
		func() error { return r.client.Wait(ctx, functionName) })
}

// checkHandled fails unless the function has had exactly count successes.
func (r *rig) checkHandled(ctx context.Context, count int) error {
	return r.checkCounted(ctx, schema.UpdateSuccess, count)
}

func (r *rig) checkCounted(ctx context.Context, success schema.Counter, count int) error {
	record, err := r.record(ctx)
	if err != nil {
		return err
	}
	progress, err := r.Deployments.Progress(ctx, record)
	if got := progress.Counters[success]; err == nil && got != uint64(count) {
		log, _, _ := r.Deployments.TailLog(ctx, record, 2000) // It only adds to the message.
		err = fmt.Errorf("%d of %d events succeeded: %v\n%s", got, count, progress.Counters, log)
	}
	return err
}

// steps runs each in turn, until one fails.
func steps(all ...func() error) error {
	for _, step := range all {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
