package postgres

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/mapping"
)

var (
	errFenced = errors.New("the write was not committed, since its lane may have another owner")
	// errSameRow splits a group with keys such as 7 and 07, whose writes must see each other.
	errSameRow = errors.New("two keys name the same row")
)

// creates reports whether a write makes a row that is missing. A read has no body.
func creates(w *store.Write) bool {
	return w.Op == store.Insert || w.CAS == 0 && (w.Op == store.Upsert && w.Body != nil || w.Op.Counts())
}

// write makes a transaction of each group of requests that can share one. Every
// transaction takes its locks in one statement, in the order of the keys' bytes.
func (r *round) write(batch []*request) {
	type kind struct {
		instance string
		// blind is the shape of an upsert that needs no look at the row.
		blind shape
	}
	slices.SortFunc(batch, func(a, b *request) int { return bytes.Compare(a.Key, b.Key) })
	groups := map[kind][]*request{}
	for _, q := range batch {
		var k kind
		if q.Mark != nil {
			k.instance = q.Mark.Instance
		}
		if q.Op == store.Upsert && q.CAS == 0 && q.Unknown == nil {
			if q.change, q.err = r.newRow(q, q.Body); q.err != nil {
				continue
			} else if r.canOverwrite(q.change.shape) {
				q.change.verb = upsertRow
				k.blind = q.change.shape
			}
		}
		groups[k] = append(groups[k], q)
	}
	for k, group := range groups {
		if k.blind.verb == upsertRow {
			r.settle(group, batchLockWait, r.upsert)
		} else {
			r.settle(group, batchLockWait, r.lockAndCommit)
		}
	}
}

// lockAndCommit decides each write by the row as it is.
func (r *round) lockAndCommit(ctx context.Context, conn *pgconn.PgConn, opening *pgconn.Batch, group []*request) error {
	r.selectRows(opening, group, " ORDER BY 1 FOR NO KEY UPDATE OF t")
	if err := r.fetch(ctx, conn, opening, group); err != nil {
		return err
	}
	locked := make(map[uint64]bool, len(group))
	for _, q := range group {
		if q.result.Body != nil && locked[q.result.CAS] {
			return errSameRow
		}
		locked[q.result.CAS] = true
		if q.change, q.err = r.decide(q); q.err != nil {
			q.change = rowChange{}
		}
	}
	return r.commit(ctx, conn, &pgconn.Batch{}, group)
}

// commit makes the requests' changes, with one statement for each shape.
func (r *round) commit(ctx context.Context, conn *pgconn.PgConn, statements *pgconn.Batch, group []*request) error {
	byShape, reread := map[shape][]*request{}, []*request(nil)
	for _, q := range group {
		if q.change.verb == keepRow {
			continue
		}
		byShape[q.change.shape] = append(byShape[q.change.shape], q)
		if q.result, q.err = (store.Document{}), nil; q.wantsCAS {
			// A row that is not found again was deleted, or kept out by a trigger.
			q.result.CAS, reread = mapping.CAS(q.Key), append(reread, q)
		}
	}
	if mark := group[0].Mark; mark != nil && len(byShape) > 0 {
		marker := mapping.NewMarker(mark.Instance, r.keyspace.Scope, r.keyspace.Collection)
		for _, q := range group {
			if q.change.verb != keepRow {
				marker = mapping.AppendOrigin(marker, q.Key, q.Mark.Origin)
			}
		}
		statements.ExecParams("SELECT pg_logical_emit_message(true, $1::text, $2::bytea)",
			[][]byte{[]byte(mapping.MarkerPrefix), marker}, nil, []int16{0, 1}, nil)
	}
	for _, s := range slices.SortedFunc(maps.Keys(byShape), compareShapes) {
		r.changeRows(statements, s, byShape[s])
	}
	// The CAS is that of the row as all triggers leave it. With no rows, this still checks the columns.
	statements.ExecParams("SET CONSTRAINTS ALL IMMEDIATE", nil, nil, nil, nil)
	r.selectRows(statements, reread, "")
	err := r.exchange(ctx, conn, statements, func(place int, values [][]byte) { _, reread[place].result.CAS = r.Document(values) })
	if err != nil {
		return err
	}
	return r.confirm(ctx, conn, group)
}

// confirm ends a transaction that has made its changes, and so holds its rows.
func (r *round) confirm(ctx context.Context, conn *pgconn.PgConn, group []*request) error {
	for _, q := range group {
		if q.err == nil && q.Confirm != nil && !q.Confirm(q.result.CAS) {
			return r.store.unavailable(errFenced)
		}
	}
	return conn.Exec(ctx, "COMMIT").Close()
}
