package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/mapping"
	"millrace/internal/store/postgres/pgsql"
)

const (
	// A batch gives way long before PostgreSQL would look for a deadlock, and perhaps end the
	// application's transaction. Its parts, which are looking for the locked row, wait less.
	batchLockWait, partLockWait = "100ms", "10ms"
	// maxContentions bounds the search for locked rows. The requests that are left try again later.
	maxContentions = 100
	// silenceTimeout ends a transaction on a connection that has gone quiet.
	silenceTimeout = 30 * time.Second
	// limits keep a slow statement or a frozen worker from holding locks.
	limits = `, set_config('lock_timeout', $1, true), set_config('statement_timeout', '10s', true),
		set_config('idle_in_transaction_session_timeout', '5s', true), ` + durableCommit
	// durableCommit keeps a crash of the server from losing a write whose event is finished.
	durableCommit = `CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'local', true) END`
)

// formats puts mapping.Settings in force for one transaction, which is as far as a pooler keeps them.
var formats = func() (sql string) {
	for _, name := range slices.Sorted(maps.Keys(mapping.Settings)) {
		sql += fmt.Sprintf(", set_config('%s', '%s', true)", name, mapping.Settings[name])
	}
	return "SELECT" + sql[1:]
}()

// round is the handling of a batch under one description of its table.
type round struct {
	*table
	*mapping.Table
	contentions int
}

// serve answers every request. A refusal stands only if the table is still as it was thought to be.
func (t *table) serve(batch []*request, handle func(*round, []*request)) {
	var last *mapping.Table
	for _, age := range []time.Duration{catalogAge, 0} {
		described, err := t.describe(t.store.alive, age)
		if err != nil {
			failAll(batch, err)
			return
		}
		if !reflect.DeepEqual(described, last) {
			r := &round{table: t, Table: described}
			handle(r, r.withKeys(batch))
		}
		last, batch = described, slices.DeleteFunc(slices.Clone(batch), func(r *request) bool { return !mayBeStale(r.err) })
		if len(batch) == 0 {
			return
		}
	}
	for _, r := range batch {
		if errors.Is(r.err, errAltered) {
			r.err = t.store.unavailable(r.err)
		}
	}
}

func failAll(requests []*request, err error) {
	for _, r := range requests {
		r.err = err
	}
}

// withKeys returns the requests whose keys fit the table, and refuses the others.
func (r *round) withKeys(batch []*request) (fit []*request) {
	fit = make([]*request, 0, len(batch))
	for _, q := range batch {
		if q.key, q.err = r.KeyValues(q.Key); q.err != nil {
			q.err = refusal(invalidArgument, "%s", q.err)
		} else {
			fit = append(fit, q)
		}
	}
	return fit
}

// transaction handles requests together. If it returns an error, it has done nothing for any of them.
type transaction func(ctx context.Context, conn *pgconn.PgConn, opening *pgconn.Batch, requests []*request) error

// settle halves a group that fails, until each failure is that of one request.
func (r *round) settle(group []*request, lockWait string, run transaction) {
	if len(group) == 0 {
		return
	}
	err := r.attempt(group, lockWait, run)
	if len(group) == 1 && pgsql.InState(err, uniqueViolation) {
		// If another transaction has just inserted the row, it can be seen now.
		err = r.attempt(group, lockWait, run)
	}
	if isContention(err) {
		if r.contentions++; len(group) == 1 || r.contentions > maxContentions {
			err = r.store.unavailable(err)
		}
	}
	switch {
	case err == nil:
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, errAltered):
		failAll(group, err)
	case len(group) > 1:
		r.settle(group[:len(group)/2], partLockWait, run)
		r.settle(group[len(group)/2:], partLockWait, run)
	case errors.Is(err, errImpossibleKey) && !creates(&group[0].Write):
		group[0].err = store.ErrNotFound
	default:
		group[0].err = asRefusal(err)
	}
}

func (r *round) attempt(group []*request, lockWait string, run transaction) error {
	ctx, cancel := context.WithTimeout(r.store.alive, silenceTimeout)
	defer cancel()
	return r.store.withConn(ctx, func(conn *pgconn.PgConn) error {
		opening := &pgconn.Batch{}
		opening.ExecParams("BEGIN ISOLATION LEVEL READ COMMITTED", nil, nil, nil, nil)
		opening.ExecParams(formats+limits, [][]byte{[]byte(lockWait)}, nil, nil, nil)
		err := run(ctx, conn, opening, group)
		if err != nil && conn.TxStatus() != 'I' {
			_ = conn.Exec(ctx, "ROLLBACK").Close() // If that fails, the connection is closed.
		}
		return err
	})
}

// errImpossibleKey is a key that is no value of its columns' types.
var errImpossibleKey = errors.New("no row can have this key")

// exchange sends statements, and calls found with each row that one made by selectRows returns.
func (r *round) exchange(ctx context.Context, conn *pgconn.PgConn, statements *pgconn.Batch, found func(place int, values [][]byte)) error {
	var altered error
	results := conn.ExecBatch(ctx, statements)
	for results.NextResult() {
		rows := results.ResultReader()
		fields := rows.FieldDescriptions()
		selected := len(fields) > 0 && fields[0].Name == placeColumn
		if selected && !describes(r.Table, fields[1:]) {
			selected, altered = false, errAltered
		}
		for selected && rows.NextRow() {
			place, _ := strconv.Atoi(string(rows.Values()[0]))
			found(place-1, rows.Values()[1:])
		}
		_, _ = rows.Close() // The error is the batch's too.
	}
	return cmp.Or(results.Close(), altered)
}

// fetch ends an exchange that only looks for rows, so that bad data can only be a key.
func (r *round) fetch(ctx context.Context, conn *pgconn.PgConn, statements *pgconn.Batch, group []*request) error {
	for _, q := range group {
		q.result, q.err = store.Document{}, nil
	}
	err := r.exchange(ctx, conn, statements, func(place int, values [][]byte) {
		body, cas := r.Document(values)
		group[place].result = store.Document{Body: body, CAS: cas, JSON: true}
	})
	if pgsql.InState(err, dataException) {
		return fmt.Errorf("%w: %w", errImpossibleKey, err)
	}
	return err
}

func (r *round) read(batch []*request) {
	r.settle(batch, batchLockWait, func(ctx context.Context, conn *pgconn.PgConn, statements *pgconn.Batch, group []*request) error {
		r.selectRows(statements, group, "")
		statements.ExecParams("COMMIT", nil, nil, nil, nil)
		err := r.fetch(ctx, conn, statements, group)
		for _, q := range group {
			if q.result.Body == nil {
				q.err = store.ErrNotFound
			}
		}
		return err
	})
}
