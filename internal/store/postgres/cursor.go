package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/internal/store"
	"millrace/internal/store/postgres/mapping"
)

const (
	// A result below firstRowsBytes is read whole, so that its statement has committed,
	// and freed its locks and its connection, before the handler goes on.
	firstRowsBytes, laterRowsBytes = 1 << 20, 64 << 10
	// resetSession follows the end of the transaction in the same message, which a pooler sends
	// to the same server. DISCARD ALL would need a message of its own.
	resetSession = `; CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; DEALLOCATE ALL; UNLISTEN *;
		SELECT pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES`
	cleanupTimeout = 5 * time.Second
)

// cursor is a statement's rows. It has a connection until they end.
type cursor struct {
	store  *Store
	query  *store.Query
	ctx    context.Context
	cancel context.CancelFunc

	// mu lets the end of ctx free the connection of a cursor that nobody is reading.
	mu      sync.Mutex
	lent    *pgxpool.Conn
	conn    *pgconn.PgConn
	columns *mapping.Table
	result  *pgconn.ResultReader
	// waiting are the rows that Next returns next, and end what follows them, once it is known.
	waiting [][]byte
	end     error
}

func (c *cursor) start(sql string, arguments []json.RawMessage) error {
	begin := "BEGIN; "
	if c.query.ReadOnly {
		begin = "BEGIN READ ONLY; "
	}
	// The parameters were found by the standard's rules for strings.
	err := c.conn.Exec(c.ctx, fmt.Sprintf("%s%s, set_config('standard_conforming_strings', 'on', true), set_config('statement_timeout', '%d', true), "+
		"set_config('idle_in_transaction_session_timeout', '%d', true), %s",
		begin, formats, max(c.query.Timeout.Milliseconds(), 1), (c.query.Timeout+cleanupTimeout).Milliseconds(), durableCommit)).Close()
	if err != nil {
		// A server that does not answer this is not slow, but gone.
		cancelled := context.Cause(c.ctx)
		if c.release(false); cancelled != nil && cancelled != errQueryTimeout {
			return cancelled
		}
		return c.store.unavailable(err)
	}
	values, oids, err := c.describeStatement(sql, arguments)
	if err == nil {
		c.result = c.conn.ExecParams(c.ctx, sql, values, oids, nil, nil)
		err = c.read(firstRowsBytes)
	}
	switch lost := c.conn.IsClosed() && c.ctx.Err() == nil; {
	case err == nil:
		context.AfterFunc(c.ctx, c.Close)
	case err == io.EOF:
		c.end = c.commit()
	case lost || isOutage(err) && !c.query.ReadOnly:
		// Nothing was committed, and no row has been seen.
		c.release(false)
		return c.store.unavailable(err)
	default:
		return c.fail(err)
	}
	return nil
}

// read adds about so many bytes of rows to those that are waiting. It returns io.EOF after the last.
func (c *cursor) read(budget int) error {
	for budget > 0 {
		if !c.result.NextRow() {
			if _, err := c.result.Close(); err != nil {
				return err
			}
			return io.EOF
		}
		if len(c.result.Values()) != len(c.columns.Columns) {
			return errAltered
		}
		row, _ := c.columns.Document(c.result.Values())
		c.waiting, budget = append(c.waiting, row), budget-len(row)
	}
	return nil
}

// Next implements store.Rows.
func (c *cursor) Next() (rows [][]byte, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting == nil && c.end == nil {
		if err := c.read(laterRowsBytes); err == io.EOF {
			c.end = c.commit()
		} else if err != nil {
			c.end = c.fail(err)
		}
	}
	rows, c.waiting = c.waiting, nil
	return rows, c.end
}

// commit returns io.EOF for success. The rows of a statement that did not commit are not shown.
func (c *cursor) commit() error {
	if confirm := c.query.Confirm; confirm != nil && !confirm() {
		c.waiting = nil
		return c.fail(errFenced)
	}
	end := "COMMIT"
	if c.query.ReadOnly {
		// A read-only transaction can still notify, and before PostgreSQL 16 change large objects.
		end = "ROLLBACK"
	}
	results, err := c.conn.Exec(c.ctx, end+resetSession).ReadAll()
	if len(results) == 0 || results[0].Err != nil {
		c.waiting = nil
		return c.fail(err)
	}
	c.release(err == nil)
	return io.EOF
}

// fail undoes the statement, and returns the error for the handler.
func (c *cursor) fail(err error) error {
	switch {
	case c.ctx.Err() != nil:
		err = context.Cause(c.ctx)
	case c.conn.IsClosed():
		err = &store.QueryError{Message: "SDK error : LCB_ERR_NETWORK: " + explain(err)}
	default:
		err = queryError(err)
	}
	ctx, cancel := context.WithTimeout(c.store.alive, cleanupTimeout)
	defer cancel()
	if c.conn.IsBusy() {
		// pgconn gives up a connection whose context has ended, and has the server cancel its statement.
		c.cancel()
		_, _ = c.result.Close()
	}
	c.release(c.conn.Exec(ctx, "ROLLBACK"+resetSession).Close() == nil)
	return err
}

// release closes a connection that is not known to be clean.
func (c *cursor) release(clean bool) {
	if !clean {
		_ = c.conn.Close(c.ctx)
	}
	c.lent.Release()
	c.lent = nil
	c.cancel()
}

// Close implements store.Rows.
func (c *cursor) Close() {
	c.cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lent != nil {
		c.end = c.fail(context.Canceled)
	}
}
