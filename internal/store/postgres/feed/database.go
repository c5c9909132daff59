// Package feed is PostgreSQL as a source: a slot and a publication for each database, pgoutput, and copies of tables.
//
// A seqno is a place in the WAL, and covers the transactions whose commit record begins
// below it. The changes of a transaction that commits at LSN n therefore have seqno n+1.
package feed

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/mapping"
	"millrace/internal/store/postgres/pgsql"
)

// Database is what the feed needs of a store.
type Database struct {
	// Slot and Publication are empty unless they are supplied ready-made.
	Slot, Publication string
	MaxRetainedWAL    uint64
	// Config returns a new value each time.
	Config func() (*pgconn.Config, error)
	// Lend gives a pooled connection for a short question.
	Lend        func(ctx context.Context, use func(*pgconn.PgConn) error) error
	Unavailable func(error) error
}

// patientSettings lift the limits that a role may have for an application's sessions.
var patientSettings = map[string]string{
	"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0", "idle_session_timeout": "0",
	// A policy that would hide rows is then an error.
	"row_security": "off",
}

// connect makes a session that gives values as the mapping reads them.
func (d *Database) connect(ctx context.Context, settings map[string]string) (*pgconn.PgConn, error) {
	config, err := d.Config()
	if err != nil {
		return nil, err
	}
	for _, more := range []map[string]string{mapping.Settings, patientSettings, settings} {
		maps.Copy(config.RuntimeParams, more)
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if pgsql.InState(err, protocolViolation) {
		return nil, fmt.Errorf("a database behind a pooler %w: connect to the server itself: %w", store.ErrUnusable, err)
	} else if err != nil {
		return nil, d.Unavailable(err)
	}
	return conn, nil
}

// replicationSettings free the slot of a reader that has gone silent sooner than the default minute.
var replicationSettings = map[string]string{"replication": "database", "wal_sender_timeout": "15s"}

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // The socket is closed whatever it returns.
}

func exec(ctx context.Context, conn *pgconn.PgConn, sql string) error {
	return conn.Exec(ctx, sql).Close()
}

// The SQLSTATEs that the feed acts on.
const (
	protocolViolation = "08P01"
	noPrivilege       = "42501"
	lockNotAvailable  = "55P03"
	objectInUse       = "55006"
	noFreeSlot        = "53400"
)
