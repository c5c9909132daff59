package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/mapping"
	"millrace/internal/store/postgres/pgsql"
	"millrace/schema"
)

// Dump reads one snapshot, at the pace of visit.
func (t *table) Dump(ctx context.Context, visit func(*schema.Change) error) error {
	described, err := t.describe(ctx, 0)
	if err != nil {
		return err
	}
	return t.scan(ctx, described, "", nil, visit)
}

// Page walks the key's index, so its cost does not grow with the table.
func (t *table) Page(ctx context.Context, after []byte, limit int, visit func(*schema.Change) error) error {
	described, err := t.describe(ctx, 0)
	if err != nil {
		return err
	}
	names := described.KeyNames()
	for i := range names {
		names[i] = pgsql.Quoted(names[i])
	}
	clauses := fmt.Sprintf(" ORDER BY %s LIMIT %d", strings.Join(names, ", "), limit)
	if after == nil {
		return t.scan(ctx, described, clauses, nil, visit)
	}
	values, err := described.KeyValues(after)
	if err != nil {
		return store.ErrBadCursor
	}
	clauses = " WHERE " + described.CompareKey(">", 1) + clauses
	if err = t.scan(ctx, described, clauses, values, visit); pgsql.InState(err, dataException) {
		return store.ErrBadCursor
	}
	return err
}

func (t *table) scan(ctx context.Context, described *mapping.Table, clauses string, values [][]byte, visit func(*schema.Change) error) error {
	var stopped error
	err := t.store.lend(ctx, t.store.queryPool, func(conn *pgconn.PgConn) error {
		if err := conn.Exec(ctx, "BEGIN READ ONLY; SET LOCAL statement_timeout = 0; "+formats).Close(); err != nil {
			return err
		}
		rows := conn.ExecParams(ctx, "SELECT * FROM "+described.SQL+clauses, values, nil, nil, nil)
		change := schema.Change{JSON: true, Collection: &schema.Collection{Keyspace: t.keyspace}}
		for rows.NextRow() {
			if !describes(described, rows.FieldDescriptions()) {
				stopped = errAltered
				return nil
			}
			change.Key, change.Body = described.AppendKey(change.Key[:0], rows.Values()), described.AppendDocument(change.Body[:0], rows.Values())
			if stopped = visit(&change); stopped != nil {
				return nil
			}
		}
		if _, err := rows.Close(); err != nil {
			return err
		}
		return conn.Exec(ctx, "COMMIT").Close()
	})
	return errors.Join(stopped, err)
}
