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

// logFor describes a new log of the source, under the key of the one that it may have already.
func (m *Manager) logFor(ctx context.Context, keyspace schema.Keyspace, source store.Source) (schema.Log, error) {
	partitions := source.Partitions()
	log := schema.Log{ID: schema.NewID(), Source: keyspace, Lanes: min(schema.DefaultLanes, partitions), Partitions: partitions,
		Identity: source.Identity(), Traits: store.TraitsOf(source)}
	others, err := m.logsOf(ctx, keyspace)
	for _, other := range others {
		if store.Feeds(source, other.Value.Log) {
			log.Successor = other.Value.Successor
			break
		}
		log.Successor = true
	}
	return log, err
}

// logsOf returns more than one log only while functions are held on a source that has been replaced.
func (m *Manager) logsOf(ctx context.Context, keyspace schema.Keyspace) ([]catalog.Entry[schema.LogRecord], error) {
	entries, err := m.Catalog.Logs.List(ctx, catalog.All)
	return slices.DeleteFunc(entries, func(entry catalog.Entry[schema.LogRecord]) bool { return entry.Value.Source != keyspace }), err
}

// joinLog adds a deployment to its source's log, which it creates if there is none.
func (m *Manager) joinLog(ctx context.Context, keyspace schema.Keyspace, source store.Source, deployment string) (schema.Log, error) {
	fresh, err := m.logFor(ctx, keyspace, source)
	if err != nil {
		return fresh, err
	}
	key := catalog.LogKey(fresh)
	entry, err := m.Catalog.Logs.Modify(ctx, key, func(record *schema.LogRecord, exists bool) error {
		if !exists {
			record.Log = fresh
		} else if !store.Feeds(source, record.Log) {
			return catalog.ErrConflict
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
	if err := m.joinJournal(ctx, log); err != nil || entry.Value.Ready {
		return log, err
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

// leaveLogs takes a deployment off each of the keyspace's logs but the one with the id except.
func (m *Manager) leaveLogs(ctx context.Context, keyspace schema.Keyspace, deployment, except string) error {
	entries, err := m.logsOf(ctx, keyspace)
	for _, entry := range entries {
		if entry.Value.ID != except {
			err = errors.Join(err, m.leaveLog(ctx, entry.Key, deployment))
		}
	}
	return err
}

// leaveLog deletes the log after its last deployment.
func (m *Manager) leaveLog(ctx context.Context, key, deployment string) error {
	entry, err := m.Catalog.Logs.Modify(ctx, key, func(record *schema.LogRecord, _ bool) error {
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
		m.leaveJournal(ctx, log),
		eachLane(ctx, log, func(ctx context.Context, lane int) error { return eventlog.Lane(m.JetStream, log, lane).Delete(ctx) }),
		m.Catalog.Floors.DeleteAll(ctx, catalog.Under(log.ID)),
		m.Catalog.Trims.DeleteAll(ctx, catalog.Under(log.ID)),
		m.Catalog.Warnings.DeleteAll(ctx, catalog.Under(log.ID)))
	if err != nil {
		return err
	}
	return keepFirst(0, m.Catalog.Logs.Delete(ctx, entry.Key, entry.Revision))
}
