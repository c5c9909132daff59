package feed

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store/postgres/pgsql"
)

// confirmable limits what a reader confirms. A * in synchronous_standby_names matches any reader,
// and a commit that it confirmed would then return although no standby has it.
type confirmable struct {
	// upTo has no waiting commit at or below it.
	upTo atomic.Uint64
	// next becomes upTo once writers have ended.
	next    uint64
	writers []uint32
}

// A transaction holds the lock on its id until its standby has answered.
const writersQuery = `SELECT to_json(ARRAY(SELECT transactionid::text::bigint FROM pg_locks WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock'))
	WHERE strpos(current_setting('synchronous_standby_names'), '*') > 0`

// promptQuery commits nothing, which makes the standbys answer again. While the server takes in a confirmation,
// the reader may outrank them, and a commit whose answer comes just then is left waiting for the next.
const promptQuery = `SELECT to_json(pg_current_xact_id()), set_config('synchronous_commit', 'off', true)`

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
	} else {
		return pgsql.Ask(ctx, conn, new(any), promptQuery)
	}
	return nil
}
