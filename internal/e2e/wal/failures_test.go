package wal

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/deadletter"
	"millrace/internal/lifecycle"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

func TestDeadLettersAndOwnWrites(t *testing.T) {
	w := start(t)
	w.Exec("CREATE TABLE t (id text PRIMARY KEY, steps int DEFAULT 0, v int DEFAULT 0); CREATE TABLE flags (id text PRIMARY KEY); INSERT INTO t VALUES ('copied')")
	w.deploy("f", "t", `function OnUpdate(doc, meta) {
		if (meta.id != "plain") { doc.steps = 1; src[meta.id] = doc; }
		if (!doc.v && !flags["mended"]) throw new Error("bad");
		doc.steps = 2; src[meta.id] = doc;
	}`, binding("src", "t"), binding("flags", "flags"), setting("retry_count", 1.0), setting("retry_backoff", 1.0))
	w.deploy("watcher", "t", keys, fromNow)
	w.Wait("f")
	w.Exec("INSERT INTO t VALUES ('plain'), ('back'), ('changed'); UPDATE t SET v = 0 WHERE id = 'plain'")
	w.Wait("f")
	w.Exec("UPDATE t SET v = 1 WHERE id = 'changed'")
	w.Wait("f")
	counters := w.Wait("f")
	assert.EqualValues(t, 1, counters[schema.UpdateSuccess], "its own writes do not run")
	assert.NotZero(t, counters[schema.MutationsSuppressed])
	assert.Greater(t, len(w.news("watcher")), 5, "another function sees them")

	// The next worker does not remember which versions the function wrote.
	w.Move("f", lifecycle.Pause, schema.Paused)
	w.Exec("INSERT INTO flags VALUES ('mended')")
	w.Move("f", lifecycle.Resume, schema.Deployed)
	counts, err := w.Deployments.RetryDeadLetters(w.Ctx, w.Record("f"), deadletter.Selector{}, false)
	require.NoError(t, err)
	assert.Equal(t, 1, counts.Superseded)
	assert.Equal(t, 4, counts.Succeeded, "two changes with the same values are two letters")
	assert.Equal(t, 4, pgtest.Value[int](w.Database, "SELECT count(*) FROM t WHERE steps = 2"))
}

func TestReplay(t *testing.T) {
	w := start(t)
	w.Exec("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0), (2, 0)")
	w.deploy("f", "t", `function OnUpdate(doc, meta) { log(meta.id + "=" + doc.v); }`, fromNow)
	since := time.Now()
	w.Exec("UPDATE t SET v = 1 WHERE id = 1; UPDATE t SET v = 2 WHERE id = 1")
	assert.Equal(t, []string{"1=1", "1=2"}, w.news("f"))
	replay := func(request schema.Replay) {
		request.ID, request.Requested = schema.NewID(), time.Now()
		require.NoError(t, w.Functions.SetReplay(w.Ctx, w.Record("f"), request))
	}
	replay(schema.Replay{Since: since})
	assert.Equal(t, []string{"1=1", "1=2"}, w.news("f"))

	// Changes that are owed when a replay from the table begins still run.
	w.Move("f", lifecycle.Pause, schema.Paused)
	w.Exec("UPDATE t SET v = 3 WHERE id = 1; UPDATE t SET v = 4 WHERE id = 1")
	replay(schema.Replay{CatchUp: true, KeyPrefix: "2"})
	w.Move("f", lifecycle.Resume, schema.Deployed)
	assert.ElementsMatch(t, []string{"1=3", "1=4", "2=0"}, w.news("f"))
	assert.EqualValues(t, 4, w.Wait("f")[schema.UpdateSuccess], "repeats are not counted")
}
