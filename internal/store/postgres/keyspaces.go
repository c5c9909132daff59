package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgsql"
	"millrace/schema"
)

// maxNameBytes is where PostgreSQL cuts a name off.
const maxNameBytes = 63

// rows runs one statement that can be repeated, and returns its rows as text.
func (s *Store) rows(ctx context.Context, sql string, arguments ...[]byte) (rows [][][]byte, err error) {
	var broken bool
	run := func(conn *pgconn.PgConn) error {
		result := conn.ExecParams(ctx, sql, arguments, nil, nil, nil).Read()
		rows, broken = result.Rows, conn.IsClosed()
		return result.Err
	}
	// The pool may hold a connection from before the server restarted.
	if err = s.withConn(ctx, run); broken {
		err = s.withConn(ctx, run)
	}
	return rows, err
}

// Keyspaces lists the tables that the role may use and a keyspace can name. Partitions are left out.
func (s *Store) Keyspaces(ctx context.Context) (all []schema.Keyspace, err error) {
	rows, err := s.rows(ctx, `SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
		AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT, INSERT, UPDATE, DELETE')`)
	for _, row := range rows {
		keyspace := schema.Keyspace{Bucket: s.connection.Name, Scope: string(row[0]), Collection: string(row[1])}
		if keyspace.CheckNames() == nil && !keyspace.HasWildcard() {
			all = append(all, keyspace)
		}
	}
	return all, err
}

// CheckKeyspace implements store.Store.
func (s *Store) CheckKeyspace(ctx context.Context, keyspace schema.Keyspace) error {
	rows, err := s.rows(ctx, `SELECT FROM pg_namespace n WHERE $1::text IN (nspname, '*') AND ($2::text = '*' OR
		EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = $2::text AND relkind IN ('r', 'p'))) LIMIT 1`,
		[]byte(keyspace.Scope), []byte(keyspace.Collection))
	if err == nil && len(rows) == 0 {
		return fmt.Errorf("%w: %s has no table %s.%s", store.ErrNoCollection, s, keyspace.Scope, keyspace.Collection)
	}
	return err
}

// CreateKeyspace makes a missing table with a text key, id, and one jsonb column, doc.
func (s *Store) CreateKeyspace(ctx context.Context, keyspace schema.Keyspace) error {
	if len(keyspace.Scope) > maxNameBytes || len(keyspace.Collection) > maxNameBytes {
		return refusal(invalidArgument, "PostgreSQL's names have at most %d bytes", maxNameBytes)
	}
	for _, step := range []struct{ collection, sql string }{
		{schema.Wildcard, "CREATE SCHEMA IF NOT EXISTS " + pgsql.Quoted(keyspace.Scope)},
		{keyspace.Collection, "CREATE TABLE IF NOT EXISTS " + pgsql.Quoted(keyspace.Scope, keyspace.Collection) + " (id text PRIMARY KEY, doc jsonb)"},
	} {
		// The check comes first because IF NOT EXISTS needs the privilege even when there is nothing to make.
		made := schema.Keyspace{Scope: keyspace.Scope, Collection: step.collection}
		err := s.CheckKeyspace(ctx, made)
		if errors.Is(err, store.ErrNoCollection) {
			if _, err = s.rows(ctx, step.sql); err != nil && s.CheckKeyspace(ctx, made) == nil {
				err = nil
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
