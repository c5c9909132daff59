package serve_test

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/config"
	"millrace/internal/store/postgres/pgtest"
)

func TestTheKubernetesConfigAgreesWithItsNATS(t *testing.T) {
	c, err := config.Read("../../deploy/kubernetes/millrace.yaml", func(name string) string {
		return map[string]string{"NATS_TOKEN": secret, "COUCHBASE_PASSWORD": secret}[name]
	})
	require.NoError(t, err)
	nats := planCluster(t)
	assert.Len(t, nats.options[0].Routes, c.NATS.Replicas)
	assert.Equal(t, nats.options[0].SyncInterval, c.NATS.SyncInterval)
	assert.Equal(t, nats.options[0].Authorization, c.NATS.Token)
}

func TestComposesPostgreSQLScriptServesReplicationAndTheSamplesTimers(t *testing.T) {
	const password = `it's a \ "secret"`
	db := pgtest.NewAlone(t)
	address, err := url.Parse(db.URL)
	require.NoError(t, err)
	// The script's role may have the name of pgtest's own.
	db.Pool.Close()
	require.NoError(t, db.Server.Admin("postgres", "DROP DATABASE "+db.Name+" WITH (FORCE)", "DROP ROLE "+address.User.Username()))
	script, err := os.Open("../../deploy/postgres/init.sql")
	require.NoError(t, err)
	defer script.Close() //nolint:errcheck // It is only read.
	psql := db.Server.Command("psql", "--set=ON_ERROR_STOP=1", "--no-psqlrc",
		"--host", filepath.Dir(db.Server.DataDir()), "--port", address.Port(), "--username", "postgres")
	psql.Stdin, psql.Env = script, []string{"POSTGRES_PASSWORD=" + password}
	output, err := psql.CombinedOutput()
	require.NoError(t, err, "%s", output)

	address.User, address.Path = url.UserPassword("millrace", password), "/millrace"
	conn, err := pgx.Connect(t.Context(), address.String())
	require.NoError(t, err)
	defer conn.Close(t.Context()) //nolint:errcheck // The server goes too.
	_, err = conn.Exec(t.Context(), `CREATE TABLE t (id int PRIMARY KEY); CREATE PUBLICATION p FOR TABLE t`)
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), `SELECT pg_create_logical_replication_slot('s', 'pgoutput')`)
	require.NoError(t, err)

	sh := with(with(install(t), "MILLRACE_DATA_DIR", t.TempDir()), "MILLRACE_CLUSTERS_0_BUCKETS", "geoip")
	s := start(with(with(sh, "MILLRACE_POSTGRES_0_NAME", "postgres"), "MILLRACE_POSTGRES_0_URL", address.String()), "all")
	s.Expect("msg=ready")
	s.Run("keyspace", "create", "geoip")
	s.Run("doc", "load", "geoip", "../../examples/enrich/docs.jsonl")
	s.Run("function", "import", "../../deploy/sample/review.json")
	s.Run("function", "deploy", "review")
	s.Run("function", "wait", "review")
	var timers int
	require.NoError(t, conn.QueryRow(t.Context(), `SELECT count(*) FROM millrace.timers`).Scan(&timers))
	assert.Equal(t, 2, timers)
}
