package faulttest

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/client"
	"millrace/internal/store/postgres/pgtest"
	"millrace/internal/tasks"
	"millrace/internal/testbed"
	"millrace/schema"
)

var mirrorAccounts = schema.Function{Name: mirror, Code: `
	function OnUpdate(row, meta) { copy[meta.id] = row; }
	function OnDelete(meta) { delete copy[meta.id]; }`,
	Config: schema.Config{
		SourceBucket: "pg", SourceScope: "public", SourceCollection: "pgbench_accounts",
		MetadataBucket: "pg", MetadataScope: "public", MetadataCollection: "meta",
		Buckets: []schema.BucketBinding{{Alias: "copy", Bucket: "pg", Scope: "public", Collection: "copy", Access: "rw"}},
	}}

// keepLoading runs pgbench's standard transaction until ctx ends. A kill of the server ends pgbench too.
func keepLoading(ctx context.Context, db tables) (err error) {
	for err == nil && tasks.Sleep(ctx, 100*time.Millisecond) == nil {
		pgbench := db.Server.Command("pgbench", "--no-vacuum", "--client=2", "--time=86400", db.URL)
		if err = pgbench.Start(); err == nil {
			stop := context.AfterFunc(ctx, func() { _ = pgbench.Process.Signal(os.Kill) })
			_ = pgbench.Wait()
			stop()
		}
	}
	return err
}

// The first kills fall in the copy of the table's 100,000 rows. Few rows change twice, so a skipped change shows.
func TestAMirrorOfPgbenchEndsEqual(t *testing.T) {
	db := newTables(t)
	output, err := db.Server.Command("pgbench", "--initialize", "--quiet", db.URL).CombinedOutput()
	require.NoError(t, err, "%s", output)
	db.Exec("CREATE TABLE copy (LIKE pgbench_accounts INCLUDING ALL)")
	c, err := testbed.Start(t.Context(), testbed.Options{Dir: t.TempDir(), Source: db, NATS: 1, Producers: 1, Consumers: 2})
	require.NoError(t, err)
	t.Cleanup(c.Close)

	load, stop := context.WithCancel(t.Context())
	loaded := make(chan error, 1)
	go func() { loaded <- keepLoading(load, db) }()
	require.NoError(t, c.Client.Import(t.Context(), mirrorAccounts))
	require.NoError(t, persist(t.Context(), "deploy", func(ctx context.Context) error { return c.Client.Deploy(ctx, mirror, client.DeployOptions{}) }))

	type restartable interface {
		Kill()
		Start() error
	}
	targets := []restartable{db.Server}
	for _, p := range slices.Concat(c.NATS, c.Producers, c.Consumers, []*testbed.Process{c.API}) {
		targets = append(targets, p)
	}
	chosen, rounds := cmp.Or(*seed, rand.Uint64()), 0
	random := rand.New(rand.NewPCG(chosen, 0))
	for began := time.Now(); time.Since(began) < *postgresDuration; rounds++ {
		for _, i := range random.Perm(len(targets)) {
			time.Sleep(time.Duration(random.Int64N(int64(2500 * time.Millisecond))))
			targets[i].Kill()
			time.Sleep(shortestFault)
			require.NoError(t, targets[i].Start())
		}
	}
	stop()
	require.NoError(t, <-loaded)
	db.Pool.Reset()
	// A killed client's last commit can still be under way.
	db.Exec("BEGIN; LOCK pgbench_accounts IN SHARE MODE; COMMIT")
	require.NoError(t, persist(t.Context(), "wait", func(ctx context.Context) error { return c.Client.Wait(ctx, mirror) }), "seed %d", chosen)

	transactions := pgtest.Value[int](db.Database, "SELECT count(*) FROM pgbench_history")
	t.Logf("seed %d: %d transactions; %d kills of each of the server and %d processes", chosen, transactions, rounds, len(targets)-1)
	assert.Greater(t, transactions, 100)
	assert.Equal(t, 100_000, pgtest.Value[int](db.Database, "SELECT count(*) FROM copy"))
	assert.Zero(t, pgtest.Value[int](db.Database, "SELECT count(*) FROM (TABLE pgbench_accounts EXCEPT TABLE copy) differing"))
	letters, err := c.Client.DeadLetters(t.Context(), mirror, client.DeadLetterFilter{Limit: 10})
	require.NoError(t, err)
	assert.Empty(t, letters)
}
