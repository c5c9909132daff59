package storetest_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/internal/store/couchbase"
	"millrace/internal/store/couchbase/cbtest"
	"millrace/internal/store/postgres"
	"millrace/internal/store/postgres/pgtest"
	"millrace/internal/store/storetest"
	"millrace/schema"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestCouchbase(t *testing.T) {
	server := cbtest.Open(t)
	s := couchbase.Open([]couchbase.Cluster{{URL: server.URL, User: server.User, Password: server.Password}})
	defer func() { require.NoError(t, s.Close()) }()
	storetest.Run(t, storetest.Subject{Store: s, Bucket: server.Bucket, Scope: server.NewScope().Name})
}

func TestPostgres(t *testing.T) {
	db := pgtest.New(t)
	s := postgres.Open(postgres.Connection{Name: "app", URL: db.URL})
	defer func() { require.NoError(t, s.Close()) }()
	storetest.Run(t, storetest.Subject{Store: s, Bucket: "app", Scope: "shop", Widen: func(k schema.Keyspace) {
		db.Exec(`ALTER TABLE shop."` + k.Collection + `" ADD count bigint`)
	}})
}
