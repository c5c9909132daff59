package postgres

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"millrace/internal/store/postgres/pgsql"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// minCopyRows is enough for COPY to repay the look that comes before it.
	minCopyRows = 100
	// copyPause is how long a table gets no such look after COPY was no use.
	copyPause = time.Second
	// nearLook is the most that a look can take on a server near enough for its round trip to pay.
	nearLook = 4 * time.Millisecond
)

// upsert makes writes of one shape that need no look at their rows. If all are new, as in a
// backfill, it uses COPY, which costs the server a sixth less.
func (r *round) upsert(ctx context.Context, conn *pgconn.PgConn, opening *pgconn.Batch, group []*request) error {
	if !r.mayCopy(group) {
		return r.commit(ctx, conn, opening, group)
	}
	began := time.Now()
	hindered, err := r.lookBeforeCopy(ctx, conn, opening, group)
	if time.Since(began) < nearLook {
		r.near.Store(true)
	} else if !r.near.Load() {
		r.pauseCopying()
	}
	if err != nil {
		return err
	} else if hindered {
		r.pauseCopying()
		return r.commit(ctx, conn, &pgconn.Batch{}, group)
	}
	// If a row has appeared since the look, the group fails, and its halves are upserted.
	names, rows := r.copyText(group)
	if _, err = conn.CopyFrom(ctx, bytes.NewReader(rows), fmt.Sprintf("COPY %s (%s) FROM STDIN", r.SQL, list(names))); err != nil {
		r.pauseCopying()
		return err
	}
	return r.confirm(ctx, conn, group)
}

// lookBeforeCopy checks the columns, and keeps needless errors out of the server's log. COPY fails on a row that
// exists and on row security, and ignores rules. Without OFFSET, the planner may scan the table for an early match.
func (r *round) lookBeforeCopy(ctx context.Context, conn *pgconn.PgConn, statements *pgconn.Batch, group []*request) (hindered bool, err error) {
	keys := r.input(group, "")
	keys.queue(statements, fmt.Sprintf(`SELECT 1 AS %s, t.* FROM (VALUES (1)) one LEFT JOIN %s t ON false
		WHERE (SELECT relrowsecurity OR relhasrules FROM pg_catalog.pg_class WHERE oid = %d) IS NOT FALSE
		OR EXISTS (SELECT FROM %s WHERE EXISTS (SELECT FROM %[2]s t WHERE %[5]s OFFSET 0))`,
		placeColumn, r.SQL, r.OID, keys.from, keys.match))
	err = r.exchange(ctx, conn, statements, func(int, [][]byte) { hindered = true })
	return hindered, err
}

func (r *round) pauseCopying() { r.copyAfter.Store(new(time.Now().Add(copyPause))) }

func (r *round) mayCopy(group []*request) bool {
	if after := r.copyAfter.Load(); len(group) < minCopyRows || after != nil && time.Now().Before(*after) {
		return false
	}
	for i := range r.Columns {
		// COPY reads "5" as five hours for an "interval hour", and a cast as five seconds.
		if strings.Contains(r.Columns[i].Type.SQL, "interval") {
			return false
		}
	}
	return !slices.ContainsFunc(group, func(q *request) bool { return q.wantsCAS || q.Mark != nil })
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// copyText returns the columns that a group sets, and its rows in COPY's text format.
func (r *round) copyText(group []*request) (names []string, rows []byte) {
	columns, size := r.given(group[0].change.columns), 0
	for _, column := range columns {
		names = append(names, pgsql.Quoted(column.Name))
	}
	for _, q := range group {
		size += len(q.Key) + len(q.Body)
	}
	rows = make([]byte, 0, size)
	for _, q := range group {
		for _, column := range columns {
			switch value := column.value(q); {
			case value == nil:
				rows = append(rows, `\N`...)
			case slices.ContainsFunc([]byte("\\\t\n\r"), func(special byte) bool { return bytes.IndexByte(value, special) >= 0 }):
				rows = append(rows, copyEscapes.Replace(string(value))...)
			default:
				rows = append(rows, value...)
			}
			rows = append(rows, '\t')
		}
		rows[len(rows)-1] = '\n'
	}
	return names, rows
}
