package feed

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgsql"
	"millrace/internal/tasks"
)

// A commit is in the WAL before queries see it: for a moment, or for as long as a synchronous standby takes.
// No row may be passed on until then, or its handler would not find it, and its write-back would be dropped.

// longWait is more than a standby that works takes.
const longWait = time.Second

// view is which transactions a query saw as ended.
type view struct {
	// Next is the first that it did not, and Running are the earlier ones.
	Next    uint32
	Running []uint32
	// End is how far the WAL went.
	End uint64
}

const viewQuery = `SELECT json_build_object('Next', pg_snapshot_xmax(s)::xid::text::bigint,
	'Running', ARRAY(SELECT pg_snapshot_xip(s)::xid::text::bigint), 'End', pg_current_wal_flush_lsn() - '0/0') FROM pg_current_snapshot() s`

// precedes compares transaction ids, which wrap around.
func precedes(a, b uint32) bool { return int32(a-b) < 0 }

func (v *view) ended(xid uint32) bool {
	return precedes(xid, v.Next) && !slices.Contains(v.Running, xid)
}

// sees goes by the seqno too, since an old view cannot tell a far later id from an earlier one.
func (v *view) sees(t transaction) bool { return t.seq <= v.End && v.ended(t.xid) }

func (v *view) includes(other *view) bool {
	return !precedes(v.Next, other.Next) && !slices.ContainsFunc(v.Running, other.ended)
}

// awaitView returns the first view that is enough.
func (d *Database) awaitView(ctx context.Context, enough func(*view) bool) (v view, err error) {
	err = tasks.Poll(ctx, func() (bool, error) {
		err := d.Lend(ctx, func(conn *pgconn.PgConn) error { return pgsql.Ask(ctx, conn, &v, viewQuery) })
		return enough(&v), err
	})
	return v, err
}

// awaitVisible returns once queries see the transaction being sent. One view serves all that had ended by then.
func (d *decoder) awaitVisible() (err error) {
	if d.view.sees(d.transaction) {
		return nil
	}
	began, told := time.Now(), false
	d.view, err = d.journal.awaitView(d.ctx, func(v *view) bool {
		seen := v.sees(d.transaction)
		if !seen && !told && time.Since(began) >= longWait {
			told = true
			d.tellDelay(store.ErrCommitUnseen)
		}
		return seen
	})
	if told {
		d.tellDelay(nil)
	}
	return err
}

func (d *decoder) tellDelay(cause error) {
	for _, r := range d.relations {
		r.sink.Delayed(cause)
	}
}
