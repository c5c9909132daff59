package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
)

var (
	launched atomic.Pointer[Server]
	shared   = sync.OnceValues(func() (*Server, error) {
		server, err := Launch()
		launched.Store(server)
		return server, err
	})
	databases atomic.Int32
)

// Main runs a package's tests, then removes the server that they shared. Call it from TestMain.
func Main(m *testing.M) int {
	code := m.Run()
	if server := launched.Load(); server != nil {
		server.Close()
	}
	return code
}

// A Database belongs to one test. Pool connects as the product's role.
type Database struct {
	Server    *Server
	Name, URL string
	Pool      *pgxpool.Pool
	t         testing.TB
}

// New makes an empty database on the server that the test binary shares.
func New(t testing.TB) *Database {
	server, err := shared()
	return newDatabase(t, server, err)
}

// NewAlone makes an empty database on a server of its own, which the test may kill.
func NewAlone(t testing.TB, settings ...string) *Database {
	server, err := Launch(settings...)
	if err == nil {
		t.Cleanup(server.Close)
	}
	return newDatabase(t, server, err)
}

func newDatabase(t testing.TB, server *Server, err error) *Database {
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	require.NoError(t, err)
	d := &Database{Server: server, Name: fmt.Sprint("test", databases.Add(1)), t: t}
	d.URL, err = server.CreateDatabase(d.Name)
	require.NoError(t, err)
	d.Pool, err = pgxpool.New(context.Background(), d.URL)
	require.NoError(t, err)
	t.Cleanup(d.Pool.Close)
	return d
}

// Exec runs SQL, which may be several statements if it has no arguments.
func (d *Database) Exec(sql string, arguments ...any) {
	d.t.Helper()
	_, err := d.Pool.Exec(context.Background(), sql, arguments...)
	require.NoError(d.t, err, sql)
}

// Value runs a query that returns one value.
func Value[T any](d *Database, sql string, arguments ...any) (value T) {
	d.t.Helper()
	require.NoError(d.t, d.Pool.QueryRow(context.Background(), sql, arguments...).Scan(&value), sql)
	return value
}
