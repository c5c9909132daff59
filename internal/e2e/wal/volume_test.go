package wal

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/lifecycle"
	"millrace/internal/stack"
	"millrace/schema"
)

func (w *world) lanes(name string) []catalog.Entry[schema.LaneRecord] {
	lanes, err := w.Catalog.Lanes.List(w.Ctx, catalog.Under(w.Record(name).Deployment.ID))
	require.NoError(w.t, err)
	return lanes
}

func (w *world) logSize(name string) (size uint64) {
	log := *w.Record(name).Deployment.Log
	for lane := range log.Lanes {
		state, err := eventlog.Lane(w.JetStream, log, lane).State(w.Ctx)
		require.NoError(w.t, err)
		size += state.Bytes
	}
	return size
}

// The key's collation puts a before B, which bytes do not.
func TestACopyHandsOverExactly(t *testing.T) {
	const rows = 20000
	w := start(t, func(o *stack.Options) { o.Budget, o.Retention.SnapshotLife = 16<<20, 700*time.Millisecond })
	w.Exec(`CREATE TABLE t (name text COLLATE "und-x-icu", n int, version int DEFAULT 0, padding text DEFAULT repeat('x', 500), PRIMARY KEY (name, n))`)
	w.Exec("INSERT INTO t (name, n) SELECT (ARRAY['a', 'B', 'c', 'D'])[n % 4 + 1], n FROM generate_series(1, $1) n", rows)
	writing, stop := context.WithCancel(w.Ctx)
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		// The number is bounded so that a slow machine is not outrun.
		for random, left := rand.New(rand.NewPCG(1, 2)), 2000; left > 0 && writing.Err() == nil; left-- {
			time.Sleep(5 * time.Millisecond)
			n := random.IntN(rows/50) * 50
			_, err := w.Pool.Exec(w.Ctx, "UPDATE t SET version = version + 1 WHERE name = (ARRAY['a', 'B', 'c', 'D'])[$1 % 4 + 1] AND n = $1", n+n/50%4)
			assert.NoError(t, err)
		}
	})
	w.deploy("f", "t", `function OnUpdate(doc) { log(doc.n + " " + doc.version); }`)
	w.Until("the copy is under way", func() bool {
		_, begun := w.lanes("f")[0].Value.Positions[0].Copy.Key()
		return begun
	})
	w.Producer.Stop()
	w.Move("f", lifecycle.Pause, schema.Paused)
	require.Less(t, len(w.logged("f")), rows, "the copy must be cut short")
	w.Producer.Start()
	w.Move("f", lifecycle.Resume, schema.Deployed)
	w.Wait("f")
	stop()
	writer.Wait()

	last := map[int]int{}
	for _, line := range w.news("f") {
		var n, version int
		_, err := fmt.Sscan(line, &n, &version)
		require.NoError(t, err)
		if before, seen := last[n]; seen {
			require.Equal(t, before+1, version, "row %d", n)
		}
		last[n] = version
	}
	result, err := w.Pool.Query(w.Ctx, "SELECT n, version FROM t")
	require.NoError(t, err)
	final := map[int]int{}
	for result.Next() {
		var n, version int
		require.NoError(t, result.Scan(&n, &version))
		final[n] = version
	}
	require.Len(t, final, rows)
	assert.True(t, assert.ObjectsAreEqual(final, last), "the function has had %d rows", len(last))
}

func TestATransactionLargerThanTheLogPasses(t *testing.T) {
	const rows = 20000
	w := start(t, func(o *stack.Options) { o.Retention.MaxBytes = 1 << 20 })
	w.Exec("CREATE TABLE t (id int PRIMARY KEY, padding text)")
	w.deploy("f", "t", `function OnUpdate() {}`, fromNow)
	w.Move("f", lifecycle.Pause, schema.Paused)
	w.Exec("INSERT INTO t SELECT n, repeat('x', 1500) FROM generate_series(1, $1) n", rows)
	w.awaitProblem("f", "is full of changes that function f has not read")
	assert.Less(t, w.logSize("f"), uint64(8<<20), "the producer waits")
	w.awaitReply()

	w.options.Retention.MaxBytes = 0
	require.NoError(t, w.Close())
	w.open()
	w.Move("f", lifecycle.Resume, schema.Deployed)
	assert.EqualValues(t, rows, w.Wait("f")[schema.UpdateSuccess], "a restart in the middle repeats and loses nothing")

	w.Exec("INSERT INTO t VALUES (0, repeat('x', 70 << 20))")
	assert.EqualValues(t, rows+1, w.Wait("f")[schema.UpdateSuccess], "one row can be larger than all that the producer holds")
}

func TestALaggardIsHeldToProtectTheDatabase(t *testing.T) {
	w := start(t, func(o *stack.Options) { o.Retention.MaxBytes, o.Postgres[0].MaxRetainedWAL = 1<<20, 1<<20 })
	w.Exec(twoTables + "; ALTER TABLE t ADD padding text")
	w.deploy("slow", "t", `function OnUpdate() {}`, fromNow)
	w.deploy("other", "u", keys, fromNow)
	w.Move("slow", lifecycle.Pause, schema.Paused)
	w.Exec("INSERT INTO t SELECT n, repeat('x', 1000) FROM generate_series(1, 2000) n")
	w.awaitProblem("other", "function slow has not read")
	w.Exec("INSERT INTO t SELECT n, repeat('x', 1000) FROM generate_series(2001, 6000) n; INSERT INTO u VALUES (1)")
	assert.Contains(t, w.awaitHold("slow"), "max_retained_wal")
	assert.Equal(t, []string{"1"}, w.news("other"))
	w.awaitRelease()
	w.release("slow", false)
	assert.EqualValues(t, 6000, w.Wait("slow")[schema.UpdateSuccess])
	assert.Empty(t, w.Record("other").Held())
}
