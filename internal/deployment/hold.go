package deployment

import (
	"cmp"
	"context"
	"errors"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

const adviceHeld = "its timers and dead letters are kept; everything runs each document that the source has, and now only later changes"

// identifyEvery bounds only how late a hold shows: workers and producers refuse a replaced source by themselves.
const identifyEvery = time.Second

// holdReplaced holds each function, running or paused, whose source gets another identity.
func (m *Manager) holdReplaced(ctx context.Context) {
	var guards tasks.Set[string]
	defer guards.Stop()
	_ = tasks.Retry(ctx, tasks.Warn(m.Logger, "watching sources"), func() error {
		return m.Catalog.Functions.Watch(ctx, catalog.All, func(entry *catalog.Entry[schema.FunctionRecord]) {
			if entry == nil {
				return
			}
			d := entry.Value.Deployment
			if d == nil || d.Log == nil || d.Hold != nil {
				guards.Cancel(entry.Key)
				return
			}
			guards.Ensure(ctx, entry.Key, phase(&entry.Value)+d.Log.Identity, func(ctx context.Context) {
				// A source that does not answer is the producer's to report.
				_ = tasks.Retry(ctx, func(error) {}, func() error { return m.guardSource(ctx, entry.Key, d) })
			})
		})
	})
}

// guardSource returns nil once it has changed the function's record.
func (m *Manager) guardSource(ctx context.Context, key string, d *schema.Deployment) error {
	for {
		source, err := store.SourceOf(ctx, m.Store, *d.Log)
		if errors.Is(err, store.ErrReplaced) {
			// It may be this process that still knows the old source, and the log that has the new one.
			if err := m.Store.CheckKeyspace(ctx, d.Log.Source); errors.Is(err, store.ErrUnavailable) {
				return err
			}
			source, err = store.SourceOf(ctx, m.Store, *d.Log)
		}
		switch {
		case errors.Is(err, store.ErrReplaced):
			m.Logger.Warn("holding a function", "deployment", d.ID, "error", err)
			return m.Catalog.Hold(ctx, d.Log.ID, d.ID, schema.Hold{Reason: err.Error(), Replaced: true})
		case err != nil:
			return err
		case d.Log.Identity == "" && source.Identity() != "":
			return m.adopt(ctx, key, *d.Log, source.Identity())
		}
		if err := tasks.Sleep(ctx, identifyEvery); err != nil {
			return err
		}
	}
}

// adopt gives a log that was made without an identity, and a function's copy of it, the first one that is seen.
func (m *Manager) adopt(ctx context.Context, key string, log schema.Log, identity string) error {
	_, err := m.Catalog.Logs.Modify(ctx, catalog.LogKey(log), func(record *schema.LogRecord, _ bool) error {
		if record.ID != log.ID {
			return catalog.Unchanged
		}
		identity = cmp.Or(record.Identity, identity)
		record.Identity = identity
		return nil
	})
	if err == nil {
		_, err = m.Catalog.Functions.Modify(ctx, key, func(record *schema.FunctionRecord, _ bool) error {
			if d := record.Deployment; d == nil || d.Log == nil || d.Log.ID != log.ID {
				return catalog.Unchanged
			}
			record.Deployment.Log.Identity = identity
			return nil
		})
	}
	return err
}
