// Package deployment carries functions through their lifecycle transitions, and reports on them.
package deployment

import (
	"context"
	"errors"
	"log/slog"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/applog"
	"millrace/internal/catalog"
	"millrace/internal/deadletter"
	"millrace/internal/lease"
	"millrace/internal/storage"
	"millrace/internal/store"
	"millrace/schema"
)

// Manager holds nothing that it cannot read again.
type Manager struct {
	JetStream jetstream.JetStream
	Catalog   *catalog.Catalog
	Store     store.Store
	Storage   *storage.Keeper
	// Lease is needed wherever another process may run a Manager too.
	Lease  *lease.Lease
	Logger *slog.Logger

	health monitor
}

// StorageHealth needs no answer from JetStream. A problem has stopped all work, and a warning has not.
func (m *Manager) StorageHealth() (problems, warnings []string) { return m.Storage.Health() }

// Forget deletes a function's log lines and dead letters.
func (m *Manager) Forget(ctx context.Context, record *schema.FunctionRecord) error {
	return errors.Join(applog.Delete(ctx, m.JetStream, record.ID), deadletter.Open(m.JetStream, record.ID).Delete(ctx))
}

// TailLog returns the function's newest whole lines that fit in size bytes, oldest first.
func (m *Manager) TailLog(ctx context.Context, record *schema.FunctionRecord, size int) (text []byte, cursor uint64, err error) {
	return applog.Tail(ctx, m.JetStream, record.ID, size)
}

// FollowLog passes on the lines after TailLog's cursor, until ctx ends.
func (m *Manager) FollowLog(ctx context.Context, record *schema.FunctionRecord, cursor uint64, lines func([]byte) error) error {
	return applog.Follow(ctx, m.JetStream, record.ID, cursor, lines)
}

func values[T any](entries []catalog.Entry[T], err error) ([]T, error) {
	all := make([]T, len(entries))
	for i, entry := range entries {
		all[i] = entry.Value
	}
	return all, err
}

func (m *Manager) workers(ctx context.Context, deployment *schema.Deployment) ([]schema.Heartbeat, error) {
	return values(m.Catalog.Heartbeats.List(ctx, catalog.Under(deployment.ID)))
}

func (m *Manager) lanes(ctx context.Context, deployment *schema.Deployment) ([]schema.LaneRecord, error) {
	return values(m.Catalog.Lanes.List(ctx, catalog.Under(deployment.ID)))
}
