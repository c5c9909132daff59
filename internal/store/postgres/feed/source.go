package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgsql"
	"millrace/schema"
)

// partitions gives each lane one. The WAL comes as one stream, so more would only make frames smaller.
const partitions = schema.DefaultLanes

func partitionOf(key []byte) uint16 { return schema.VBucketOf(key, partitions) }

type source struct {
	*Database
	table table
}

// Source returns a store.Journaled. With wildcards, that is good only for keeping the journal.
func (d *Database) Source(ctx context.Context, keyspace schema.Keyspace) (store.Source, error) {
	s := &source{d, table{Keyspace: keyspace}}
	if keyspace.HasWildcard() {
		return s, nil
	}
	err := d.Lend(ctx, func(conn *pgconn.PgConn) error {
		tables, err := describe(ctx, conn, "", keyspace)
		if err == nil {
			s.table = tables[0]
		}
		return err
	})
	if err != nil {
		return nil, err
	} else if s.table.OID == 0 {
		return nil, s.table.refusal()
	}
	return s, nil
}

func (*source) Partitions() int       { return partitions }
func (s *source) Identity() string    { return s.table.identity() }
func (*source) Traits() schema.Traits { return schema.Traits{EveryChange: true, Journaled: true} }

// presentQuery returns a place that lies past every commit so far, and is on disk. Only
// if the WAL has an unflushed end, which may hold asynchronous commits, does it write.
const presentQuery = `SELECT to_json(CASE WHEN pg_current_wal_insert_lsn() = pg_current_wal_flush_lsn() THEN pg_current_wal_flush_lsn()
	ELSE pg_logical_emit_message(true, 'millrace.flush', set_config('synchronous_commit', 'local', true)) END - '0/0')`

func (s *source) HighSeqs(ctx context.Context) ([]uint64, error) {
	var present uint64
	err := s.Lend(ctx, func(conn *pgconn.PgConn) error { return pgsql.Ask(ctx, conn, &present, presentQuery) })
	return slices.Repeat([]uint64{present}, partitions), err
}

// LastChanges cannot tell one table's changes from another's.
func (s *source) LastChanges(ctx context.Context) ([]uint64, error) { return s.HighSeqs(ctx) }

// FailoverLogs has nothing to tell: another timeline is another identity.
func (*source) FailoverLogs(_ context.Context, partitions []uint16) ([]schema.FailoverLog, error) {
	return slices.Repeat([]schema.FailoverLog{{{History: schema.JournalHistory}}}, len(partitions)), nil
}

// Secure has nothing to wait for: the server sends only what it has flushed.
func (*source) Secure(context.Context, []uint16, []uint64) error { return nil }

func (s *source) OpenFeed(context.Context) (store.Feed, error) {
	return nil, fmt.Errorf("%w: the table %s cannot be read a partition at a time", errors.ErrUnsupported, s.table.Keyspace)
}
