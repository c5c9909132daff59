// Package journal keeps a database's journal in step with the logs that it feeds.
package journal

import (
	"context"
	"fmt"

	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/schema"
)

// Keep makes a bucket's journal serve its logs, or removes it if there are none.
func Keep(ctx context.Context, c *catalog.Catalog, s store.Sources, bucket string) (store.Journal, error) {
	source, err := s.Source(ctx, schema.Keyspace{Bucket: bucket, Scope: schema.Wildcard, Collection: schema.Wildcard})
	if err != nil {
		return nil, err
	}
	journaled, ok := source.(store.Journaled)
	if !ok {
		return nil, fmt.Errorf("%w: %q is no longer the name of a database with a journal", store.ErrNoBucket, bucket)
	}
	installation, err := c.Installation(ctx)
	if err != nil {
		return nil, err
	}
	return journaled.KeepJournal(ctx, reader{c, installation, bucket})
}

// Logs returns the logs that a bucket's journal is kept for, ready or not.
func Logs(ctx context.Context, c *catalog.Catalog, bucket string) (logs []schema.LogRecord, err error) {
	entries, err := c.Logs.List(ctx, catalog.All)
	for _, entry := range entries {
		if log := entry.Value; log.Journaled && log.Source.Bucket == bucket && len(log.Deployments) > 0 {
			logs = append(logs, log)
		}
	}
	return logs, err
}

// Readers returns the reader's name for each bucket whose journal is kept. With no such bucket it makes no
// installation id, which would take the place of a backup's.
func Readers(ctx context.Context, c *catalog.Catalog) (map[string]string, error) {
	names := map[string]string{}
	entries, err := c.Logs.List(ctx, catalog.All)
	for _, entry := range entries {
		if log := entry.Value; log.Journaled && len(log.Deployments) > 0 && names[log.Source.Bucket] == "" {
			installation, err := c.Installation(ctx)
			if err != nil {
				return nil, err
			}
			names[log.Source.Bucket] = reader{c, installation, log.Source.Bucket}.Name()
		}
	}
	return names, err
}

type reader struct {
	catalog              *catalog.Catalog
	installation, bucket string
}

func (r reader) Name() string { return r.installation + "/" + r.bucket }

func (r reader) Wanted(ctx context.Context) (keyspaces []schema.Keyspace, err error) {
	logs, err := Logs(ctx, r.catalog, r.bucket)
	for _, log := range logs {
		keyspaces = append(keyspaces, log.Source)
	}
	return keyspaces, err
}

func (r reader) Missed(ctx context.Context, keyspace schema.Keyspace, identity string) error {
	logs, err := Logs(ctx, r.catalog, r.bucket)
	for _, log := range logs {
		if log.Ready && log.Source == keyspace && log.Identity == identity {
			reason := "the table " + keyspace.String() + " was out of the publication for a time, and its changes of that time are lost"
			return r.catalog.Hold(ctx, log.ID, "", schema.Hold{Reason: reason})
		}
	}
	return err
}
