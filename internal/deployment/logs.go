package deployment

import (
	"context"
	"errors"
	"slices"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/store"
	"millrace/schema"
)

// joinLog adds a deployment to its source's log, which it creates if there is none.
func (m *Manager) joinLog(ctx context.Context, keyspace schema.Keyspace, source store.Source, deployment string) (schema.Log, error) {
	key := catalog.TextKey(keyspace.String())
	entry, err := m.Catalog.Logs.Modify(ctx, key, func(record *schema.LogRecord, exists bool) error {
		if !exists {
			partitions := source.Partitions()
			record.Log = schema.Log{ID: schema.NewID(), Source: keyspace, Lanes: min(schema.DefaultLanes, partitions), Partitions: partitions}
		} else if len(record.Deployments) == 0 || slices.Contains(record.Deployments, deployment) {
			return catalog.Unchanged
		}
		record.Deployments = append(record.Deployments, deployment)
		return nil
	})
	log := entry.Value.Log
	if err != nil {
		return log, err
	}
	if len(entry.Value.Deployments) == 0 {
		if err := m.deleteLog(ctx, entry); err != nil {
			return log, err
		}
		return m.joinLog(ctx, keyspace, source, deployment)
	}
	if entry.Value.Ready {
		return log, nil
	}
	// A new log starts at the source's present; what came before reaches functions by catch-up.
	err = eachLane(ctx, log, func(ctx context.Context, lane int) error {
		floor, err := present(ctx, source, log.PartitionsOf(lane))
		if err != nil {
			return err
		}
		return errors.Join(eventlog.Lane(m.JetStream, log, lane).Create(ctx),
			keepFirst(m.Catalog.Floors.Swap(ctx, catalog.LaneKey(log.ID, lane), floor, 0)))
	})
	if err == nil {
		_, err = m.Catalog.Logs.Modify(ctx, key, func(record *schema.LogRecord, _ bool) error {
			if record.ID != log.ID {
				return catalog.Unchanged
			}
			record.Ready = true
			return nil
		})
	}
	return log, err
}

// leaveLog deletes the log after its last deployment.
func (m *Manager) leaveLog(ctx context.Context, keyspace schema.Keyspace, deployment string) error {
	entry, err := m.Catalog.Logs.Modify(ctx, catalog.TextKey(keyspace.String()), func(record *schema.LogRecord, _ bool) error {
		i := slices.Index(record.Deployments, deployment)
		if i < 0 {
			return catalog.Unchanged
		}
		record.Deployments = slices.Delete(record.Deployments, i, i+1)
		return nil
	})
	if err != nil || entry.Revision == 0 || len(entry.Value.Deployments) > 0 {
		return err
	}
	return m.deleteLog(ctx, entry)
}

// deleteLog removes the record last, so that a crash leaves a trail to the streams.
func (m *Manager) deleteLog(ctx context.Context, entry catalog.Entry[schema.LogRecord]) error {
	log := entry.Value.Log
	err := errors.Join(
		eachLane(ctx, log, func(ctx context.Context, lane int) error { return eventlog.Lane(m.JetStream, log, lane).Delete(ctx) }),
		m.Catalog.Floors.DeleteAll(ctx, catalog.Under(log.ID)),
		m.Catalog.Trims.DeleteAll(ctx, catalog.Under(log.ID)),
		m.Catalog.Warnings.DeleteAll(ctx, catalog.Under(log.ID)))
	if err != nil {
		return err
	}
	return keepFirst(0, m.Catalog.Logs.Delete(ctx, entry.Key, entry.Revision))
}
