package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/internal/certs"
	"millrace/internal/store"
	"millrace/internal/store/postgres/pgsql"
)

const (
	// Every function has a process of its own, so pools are small and shrink when idle.
	tableConnections = 4
	idleConnection   = time.Minute
	connectTimeout   = 5 * time.Second
)

// Store is one database. It connects when it is first used.
type Store struct {
	connection Connection
	// alive ends with Close.
	alive context.Context
	end   context.CancelFunc
	// A handler can keep a query open, so queries have connections of their own. Both pools
	// may lead to a transaction pooler: nothing may outlast a transaction on their connections.
	tablePool, queryPool func() (*pgxpool.Pool, error)
	// tables has a *table for each keyspace.
	tables     sync.Map
	queryTypes recentTypes
}

// Open does not connect, so a bad URL is an error of each use.
func Open(connection Connection) store.Store {
	s := &Store{connection: connection}
	s.alive, s.end = context.WithCancel(context.Background())
	s.tablePool = sync.OnceValues(func() (*pgxpool.Pool, error) { return s.newPool(tableConnections) })
	s.queryPool = sync.OnceValues(func() (*pgxpool.Pool, error) { return s.newPool(queryConnections) })
	return s
}

// String names the database without its password.
func (s *Store) String() string { return "PostgreSQL connection " + s.connection.Name }

// Close implements store.Store. It does not wait for connections that are in use.
func (s *Store) Close() error {
	s.end()
	return nil
}

// poolConfig reads the URL. Its ConnConfig suits a connection outside the pools too.
func (s *Store) poolConfig() (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(s.connection.URL)
	if err != nil {
		// pgx's own text quotes the URL, and cannot always tell where a broken one has its password.
		return nil, fmt.Errorf("%s: the URL is not of the form postgres://user:password@host:5432/database, or names an option or a file that is not usable", s)
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "millrace")
	conn.RuntimeParams["client_encoding"] = "UTF8"
	return config, nil
}

func (s *Store) newPool(size int32) (*pgxpool.Pool, error) {
	config, err := s.poolConfig()
	if err != nil {
		return nil, err
	}
	config.MaxConns, config.MaxConnIdleTime = size, idleConnection
	pool, err := pgxpool.NewWithConfig(s.alive, config)
	if err == nil {
		context.AfterFunc(s.alive, pool.Close)
	}
	return pool, err
}

// withConn lends a connection of the pool. One that is left in a transaction is closed.
func (s *Store) withConn(ctx context.Context, use func(*pgconn.PgConn) error) error {
	return s.lend(ctx, s.tablePool, use)
}

func (s *Store) lend(ctx context.Context, from func() (*pgxpool.Pool, error), use func(*pgconn.PgConn) error) error {
	pool, err := from()
	if err != nil {
		return err
	}
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return s.unavailable(err)
	}
	defer conn.Release()
	raw := conn.Conn().PgConn()
	if err = use(raw); err != nil && (raw.IsClosed() || isOutage(err)) {
		// After a failover the others may lead to a standby too.
		pool.Reset()
		return s.unavailable(err)
	}
	return err
}

func (s *Store) unavailable(err error) error {
	if errors.Is(err, store.ErrUnavailable) {
		return err
	}
	if pgsql.InState(err, "28", "3D000") {
		err = refusedSignIn{err}
	}
	return fmt.Errorf("%w: %s: %w", store.ErrUnavailable, s, certs.Explain(err, caSetting))
}

// refusedSignIn is a store.ErrSignIn in the server's own words.
type refusedSignIn struct{ error }

func (e refusedSignIn) Unwrap() []error { return []error{e.error, store.ErrSignIn} }
