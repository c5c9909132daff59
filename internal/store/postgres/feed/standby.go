package feed

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store/postgres/pgsql"
	"millrace/internal/tasks"
)

// confirmable limits what a reader confirms. A * in synchronous_standby_names matches any reader,
// and a commit that it confirmed would then return although no standby has it.
type confirmable struct {
	// upTo has no waiting commit at or below it.
	upTo atomic.Uint64
	// next becomes upTo once writers have ended.
	next    uint64
	writers []uint32
	// confirmed is take's alone.
	confirmed uint64
}

// confirmStep makes confirmations under a * rare. The server frees WAL only by the segment anyway.
const confirmStep = 16 << 20

// take returns how much of what is released to confirm now, which may be zero.
func (c *confirmable) take(released uint64) (confirm uint64, asStandby bool) {
	upTo := c.upTo.Load()
	if upTo == math.MaxUint64 {
		return released, false
	} else if released = min(released, upTo); released < c.confirmed+confirmStep {
		return 0, false
	}
	c.confirmed = released
	return released, true
}

// A transaction holds the lock on its id until its standby has answered.
const writersQuery = `SELECT to_json(ARRAY(SELECT transactionid::text::bigint FROM pg_locks WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock'))
	WHERE strpos(current_setting('synchronous_standby_names'), '*') > 0`

// advance takes how far the WAL went before the call.
func (c *confirmable) advance(ctx context.Context, conn *pgconn.PgConn, end uint64) error {
	var writers []uint32
	if err := pgsql.Ask(ctx, conn, &writers, writersQuery); err != nil {
		return err
	}
	if writers == nil { // There is no *.
		c.upTo.Store(math.MaxUint64)
		c.next, c.writers = 0, nil
	} else if !slices.ContainsFunc(c.writers, func(xid uint32) bool { return slices.Contains(writers, xid) }) {
		c.upTo.Store(c.next)
		c.next, c.writers = end, writers
	}
	return nil
}

// promptStandbys makes them answer again, by empty commits. While the server saves a confirmation, for
// as long as its disk takes, the reader may outrank them, and it then ignores their answers.
func (d *Database) promptStandbys(ctx context.Context) {
	for _, pause := range []time.Duration{20 * time.Millisecond, 300 * time.Millisecond, 2 * time.Second} {
		if tasks.Sleep(ctx, pause) == nil {
			_ = d.Lend(ctx, func(conn *pgconn.PgConn) error { // They also answer by themselves, every 10 s.
				return pgsql.Ask(ctx, conn, new(any), "SELECT to_json(pg_current_xact_id()), set_config('synchronous_commit', 'off', true)")
			})
		}
	}
}
