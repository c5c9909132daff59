package consumer

import (
	"context"
	"log/slog"
	"math"

	"millrace/internal/applog"
	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

// detachedWorker returns a worker that is connected and loaded, and lives until ctx ends. It has
// no heartbeat, lanes, log or dead letters, and calls no OnDeploy. The record must have a deployment.
func (p *child) detachedWorker(ctx context.Context, record *schema.FunctionRecord, stores store.Store) (w *worker, err error) {
	if w, err = p.newDetachedWorker(ctx, record, stores); err != nil {
		return nil, err
	}
	if err := w.connect(w.alive); err != nil {
		return nil, err
	}
	return w, w.isolation.during(loading, w.load)
}

// newDetachedWorker is detachedWorker before it has connected.
func (p *child) newDetachedWorker(ctx context.Context, record *schema.FunctionRecord, stores store.Store) (w *worker, err error) {
	w = &worker{detached: true, isolation: newIsolation(p, past{}), js: p.js, store: stores, function: &record.Function, log: *record.Deployment.Log}
	w.assignment = assignment{Deployment: record.Deployment.ID, Run: record.Deployment.Run, Worker: schema.NewID()}
	w.alive, w.die = context.WithCancelCause(ctx)
	w.predecessor = record.TakesOverFrom()
	w.logger = slog.With("function", w.function.PrintedName())
	if w.catalog, err = catalog.Open(w.alive, p.js); err != nil {
		return nil, err
	}
	if err := w.takeRights(record); err != nil {
		return nil, err
	}
	w.beat = newHeartbeat(w.catalog, w.assignment)
	w.beat.leasedUntil.Store(math.MaxInt64)
	// Nothing runs this writer, so it stores no line unless several MiB are printed.
	w.applog = applog.NewWriter(p.js, record.ID, math.MaxUint64)
	w.failures = newFailureLog(w.function.PrintedName(), func([]byte) {})
	return w, w.server.follow(w.alive, w.catalog, w.function.Scope, tasks.Warn(w.logger, "watching the server's config"))
}
