package storetest_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
	"millrace/internal/store/couchbase"
	"millrace/internal/store/postgres"
	"millrace/internal/store/postgres/pgtest"
	"millrace/internal/store/storetest"
	"millrace/schema"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestCouchbase(t *testing.T) {
	server, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), User: "admin", Password: "secret", Partitions: 8})
	require.NoError(t, err)
	defer func() { require.NoError(t, server.Close()) }()
	require.NoError(t, server.CreateKeyspace(schema.NewKeyspace("app", "", "")))
	s := couchbase.Open([]couchbase.Cluster{{URL: "couchbase://" + server.KVAddr(), User: "admin", Password: "secret"}})
	defer func() { require.NoError(t, s.Close()) }()
	storetest.Run(t, storetest.Subject{Store: s, Bucket: "app"})
}

func TestPostgres(t *testing.T) {
	db := pgtest.New(t)
	s := postgres.Open(postgres.Connection{Name: "app", URL: db.URL})
	defer func() { require.NoError(t, s.Close()) }()
	storetest.Run(t, storetest.Subject{Store: s, Bucket: "app", Widen: func(k schema.Keyspace) {
		db.Exec(`ALTER TABLE shop."` + k.Collection + `" ADD count bigint`)
	}})
}
