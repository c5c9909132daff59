package postgres

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store/postgres/mapping"
	"millrace/internal/store/postgres/pgsql"
)

const (
	// minCopyRows is enough for COPY to repay the look that comes before it.
	minCopyRows = 100
	// copyPause is how long a table is left to upserts after COPY was no use.
	// After a failure it is doubled for each so far, up to maxDoublings.
	copyPause, maxDoublings = time.Second, 6
	// nearTrip is the longest round trip at which COPY repays its extra one.
	nearTrip = 4 * time.Millisecond
	// trustedStreak new rows in a row end the looking for keys, until a COPY fails.
	// Each failure puts an error in the server's log, and so doubles the streak that is needed.
	trustedStreak = 20_000
)

// copyRecord is how COPY has fared on a table.
type copyRecord struct {
	near             atomic.Bool
	mu               sync.Mutex
	pausedUntil      time.Time
	streak, failures int
}

func (c *copyRecord) advise() (try, trusted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().After(c.pausedUntil), c.streak>>c.failures >= trustedStreak
}

// timeTrip sends an empty query, unless one has been quick.
func (c *copyRecord) timeTrip(ctx context.Context, conn *pgconn.PgConn) {
	if began := time.Now(); !c.near.Load() && conn.Ping(ctx) == nil && time.Since(began) < nearTrip {
		c.near.Store(true)
	}
}

// note takes the rows that an attempt copied, which may be none.
func (c *copyRecord) note(copied int, failed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.streak += copied; copied == 0 {
		c.streak = 0
	}
	pause := copyPause
	if failed {
		pause <<= min(c.failures, maxDoublings)
		c.failures++
	}
	if copied == 0 || !c.near.Load() {
		c.pausedUntil = time.Now().Add(pause)
	}
}

// upsert makes writes of one shape that need no look at their rows. If all are new,
// as in a backfill, it uses COPY, which costs the server a quarter less.
func (r *round) upsert(ctx context.Context, conn *pgconn.PgConn, opening *pgconn.Batch, group []*request) error {
	try, trusted := r.copies.advise()
	if !try || !r.mayCopy(group) {
		return r.commit(ctx, conn, opening, group)
	}
	doubted := group
	if trusted {
		doubted = nil
	}
	r.copies.timeTrip(ctx, conn)
	hindered, err := r.lookBeforeCopy(ctx, conn, opening, doubted)
	if err != nil {
		return err
	} else if hindered {
		r.copies.note(0, false)
		return r.commit(ctx, conn, &pgconn.Batch{}, group)
	}
	names, rows := r.copyText(group)
	// Deferred triggers would otherwise run after the fence, and with no time limit.
	sql := fmt.Sprintf("COPY %s (%s) FROM STDIN; SET CONSTRAINTS ALL IMMEDIATE", r.SQL, list(names))
	if _, err = conn.CopyFrom(ctx, bytes.NewReader(rows), sql); err != nil {
		// The group's halves will be upserted.
		r.copies.note(0, true)
		return err
	}
	r.copies.note(len(group), false)
	return r.confirm(ctx, conn, group)
}

// lookBeforeCopy checks the columns, and reports what hinders COPY: it fails on a row that exists and on
// row security, ignores rules, and needs no right to update. Without OFFSET, the planner may scan the table for an early match.
func (r *round) lookBeforeCopy(ctx context.Context, conn *pgconn.PgConn, statements *pgconn.Batch, doubted []*request) (hindered bool, err error) {
	keys := r.input(doubted, "")
	keys.queue(statements, fmt.Sprintf(`SELECT 1 AS %s, t.* FROM (VALUES (1)) one LEFT JOIN %s t ON false
		WHERE (SELECT relrowsecurity OR relhasrules OR NOT has_table_privilege(oid, 'UPDATE') FROM pg_catalog.pg_class WHERE oid = %d) IS NOT FALSE
		OR EXISTS (SELECT FROM %s WHERE EXISTS (SELECT FROM %[2]s t WHERE %[5]s OFFSET 0))`,
		placeColumn, r.SQL, r.OID, keys.from, keys.match))
	err = r.exchange(ctx, conn, statements, func(int, [][]byte) { hindered = true })
	return hindered, err
}

func (r *round) mayCopy(group []*request) bool {
	// COPY reads "5" as five hours for an "interval hour", and a cast as five seconds.
	isInterval := func(column mapping.Column) bool { return strings.Contains(column.Type.SQL, "interval") }
	return len(group) >= minCopyRows && !slices.ContainsFunc(r.Columns, isInterval) &&
		!slices.ContainsFunc(group, func(q *request) bool { return q.wantsCAS || q.Mark != nil })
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
