package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/mapping"
)

// catalogAge is how long a changed default, or a changed field of a composite type, can go unnoticed.
// Every transaction checks the names and types of the columns, and every refusal all the rest.
const catalogAge = 5 * time.Second

var errAltered = errors.New("the table's columns are changing")

// description is what was last read of a table.
type description struct {
	mu    sync.Mutex
	table *mapping.Table
	read  time.Time
}

// describe reads the catalog unless that was done within age. As with a missing collection, events wait for a missing table.
func (t *table) describe(ctx context.Context, age time.Duration) (*mapping.Table, error) {
	d := &t.description
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.table != nil && time.Since(d.read) < age {
		return d.table, nil
	}
	ctx, cancel := context.WithTimeout(ctx, silenceTimeout)
	defer cancel()
	d.table, d.read = nil, time.Now()
	err := t.store.withConn(ctx, func(conn *pgconn.PgConn) (err error) {
		d.table, err = mapping.Describe(ctx, conn, t.keyspace.Scope, t.keyspace.Collection)
		return err
	})
	switch {
	case errors.Is(err, mapping.ErrNoKey):
		return nil, refusal(unsupported, "%s", err)
	case err != nil:
		return nil, t.store.unavailable(err)
	}
	return d.table, nil
}

// describes reports whether a result has exactly a table's columns.
func describes(t *mapping.Table, fields []pgconn.FieldDescription) bool {
	return slices.EqualFunc(t.Columns, fields, func(column mapping.Column, field pgconn.FieldDescription) bool {
		return column.Name == field.Name && column.Type.OID == field.DataTypeOID
	})
}

// mayBeStale reports whether a newer description could change an answer.
func mayBeStale(err error) bool {
	refused, ok := errors.AsType[*store.Refusal](err)
	return errors.Is(err, errAltered) || ok && !strings.HasPrefix(refused.Name, "LCB_ERR_SUBDOC_")
}
