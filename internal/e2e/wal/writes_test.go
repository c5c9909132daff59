package wal

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/lifecycle"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

// A pause ends the worker, and a replay then gives the next one events whose rows its predecessor has written, as a crash does.
func TestAWorkerKnowsItsPredecessorsWrites(t *testing.T) {
	w := start(t)
	w.Exec(`CREATE TABLE t (id text PRIMARY KEY, n int DEFAULT 1, total int, updated_at timestamptz); CREATE TABLE flags (id text PRIMARY KEY);
		CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.updated_at = clock_timestamp(); RETURN NEW; END';
		CREATE TRIGGER touch BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch()`)
	w.deploy("f", "t", `function OnUpdate(doc, meta) {
		if (meta.id == "child") { src["parent"] = {n: 7}; return; }
		if (meta.id != "parent") { doc.n *= 2; src[meta.id] = doc; }
		if (flags["finish"]) { doc.total = doc.n * 10; src[meta.id] = doc; }
	}`, binding("src", "t"), binding("flags", "flags"), fromNow)
	since := time.Now()
	w.Exec("INSERT INTO t VALUES ('halfway'), ('changed'), ('parent')")
	w.Wait("f")
	w.Exec("INSERT INTO t VALUES ('child'); UPDATE t SET n = 3 WHERE id = 'changed'")
	w.Wait("f")
	rows := func() string {
		return pgtest.Value[string](w.Database, "SELECT string_agg(concat_ws(' ', id, n, total), ', ' ORDER BY id) FROM t WHERE id <> 'child'")
	}
	require.Equal(t, "changed 6, halfway 2, parent 7", rows())

	w.Move("f", lifecycle.Pause, schema.Paused)
	w.Exec("INSERT INTO flags VALUES ('finish')")
	w.Move("f", lifecycle.Resume, schema.Deployed)
	for _, prefix := range []string{"halfway", "changed", "parent"} {
		require.NoError(t, w.Functions.SetReplay(w.Ctx, w.Record("f"), schema.Replay{ID: schema.NewID(), Requested: time.Now(), Since: since, KeyPrefix: prefix}))
		w.Wait("f")
	}
	assert.Equal(t, "changed 6 60, halfway 2 20, parent 7 70", rows())
	assert.Empty(t, w.Progress("f").Warnings)
}

func TestAWorkerKnowsItsPeersWrites(t *testing.T) {
	w := start(t)
	w.Consumer.Start()
	w.Exec("CREATE TABLE t (id int PRIMARY KEY, parent int, n int, total int)")
	w.deploy("f", "t", `function OnUpdate(doc, meta) {
		if (doc.parent) { src[doc.parent] = {n: 7}; return; }
		if (!src[meta.id].n) throw new Error("its child comes first");
		doc.total = doc.n * 10;
		src[meta.id] = doc;
	}`, binding("src", "t"), fromNow, setting("retry_count", 20.0), setting("retry_backoff", 10.0))
	w.Until("two workers share the lanes", func() bool {
		workers := w.Progress("f").Workers
		return len(workers) == 2 && workers[0].Lanes == 8 && workers[1].Lanes == 8
	})
	for _, first := range []int{1, 101} {
		w.Exec("INSERT INTO t SELECT id, nullif(-id, -abs(id)) FROM generate_series($1::int, $1 + 29) i, unnest(ARRAY[i, -i]) id", first)
		w.Wait("f")
	}
	assert.Equal(t, 60, pgtest.Value[int](w.Database, "SELECT count(*) FROM t WHERE total = 70"))

	// An event that a later one replaces is still dropped.
	before := w.Wait("f")
	w.Exec("UPDATE t SET n = 8 WHERE id = 1; UPDATE t SET n = 9 WHERE id = 1; UPDATE t SET n = 10 WHERE id = 1")
	assert.Equal(t, before[schema.GuardDropped]+2, w.Wait("f")[schema.GuardDropped])
	assert.Equal(t, 100, pgtest.Value[int](w.Database, "SELECT total FROM t WHERE id = 1"))
}

func TestATriggersChangeToAnotherRowCostsItNoWriteBack(t *testing.T) {
	w := start(t)
	w.Exec(`CREATE TABLE t (id int PRIMARY KEY, n int, total int);
		CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE t SET n = 7 WHERE id = NEW.id + 1; RETURN NULL; END';
		CREATE TRIGGER pass AFTER UPDATE OF total ON t FOR EACH ROW EXECUTE FUNCTION pass()`)
	w.deploy("f", "t", `function OnUpdate(doc, meta) {
		if (!src[meta.id].n) throw new Error("the row before it comes first");
		doc.total = doc.n * 10;
		src[meta.id] = doc;
	}`, binding("src", "t"), fromNow, setting("retry_count", 20.0), setting("retry_backoff", 10.0))
	w.Exec("INSERT INTO t VALUES (1, 1), (2, NULL), (3, NULL)")
	w.Wait("f")
	assert.Equal(t, "{10,70,70}", pgtest.Value[string](w.Database, "SELECT array_agg(total ORDER BY id)::text FROM t"))
}

func TestAValueThatAnEventLacksIsNotErasedFromACopy(t *testing.T) {
	w := start(t)
	w.Exec(`CREATE TABLE t (id int PRIMARY KEY, state text, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
		CREATE TABLE archive (LIKE t INCLUDING INDEXES); CREATE TABLE strict (LIKE t INCLUDING INDEXES); ALTER TABLE strict ALTER body SET NOT NULL;
		INSERT INTO t VALUES (1, 'open', repeat('x', 10000))`)
	w.deploy("f", "t", `function OnUpdate(doc, meta) { archive[meta.id] = doc; strict[meta.id] = doc; }`, binding("archive", "archive"), binding("strict", "strict"))
	w.Wait("f")
	w.Exec("UPDATE t SET state = 'closed'; DELETE FROM t")
	assert.Zero(t, w.Wait("f")[schema.DeadLetters])
	for _, table := range []string{"archive", "strict"} {
		assert.Equal(t, "closed 10000", pgtest.Value[string](w.Database, "SELECT concat_ws(' ', state, length(body)) FROM "+table))
	}
}

func TestABindingToATableWithNoKeyIsRefused(t *testing.T) {
	w := start(t)
	w.Exec("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE keyless (id int)")
	fn := schema.Function{Name: "f", Code: report, Settings: schema.Settings{}, Config: schema.Config{SourceBucket: "pg", SourceScope: "public", SourceCollection: "t",
		MetadataBucket: "pg", MetadataScope: "public", MetadataCollection: "meta"}}
	binding("dst", "keyless")(&fn)
	require.NoError(t, w.Functions.Save(w.Ctx, fn))
	assert.ErrorContains(t, w.Functions.Begin(w.Ctx, "f", lifecycle.Deploy), `binding dst: table has no primary key: add one with ALTER TABLE "public"."keyless"`)
}

func TestAChangeOfTypeCostsNoWriteBack(t *testing.T) {
	w := start(t)
	w.Exec("CREATE TABLE t (id int PRIMARY KEY, n int, total int)")
	w.deploy("f", "t", `function OnUpdate(doc, meta) { doc.total = doc.n * 10; src[meta.id] = doc; }`, binding("src", "t"), fromNow)
	w.Move("f", lifecycle.Pause, schema.Paused)
	w.Exec("INSERT INTO t SELECT i, i FROM generate_series(1, 50) i")
	w.Exec("ALTER TABLE t ALTER n TYPE text")
	w.Move("f", lifecycle.Resume, schema.Deployed)
	w.Wait("f")
	assert.Equal(t, 50, pgtest.Value[int](w.Database, "SELECT count(*) FROM t WHERE total = id * 10 AND n = id::text"))
}
