package wal

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/deployment"
	"millrace/internal/lifecycle"
	"millrace/internal/store"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

func TestEveryChangeRuns(t *testing.T) {
	w := start(t)
	w.Exec("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'old')")
	w.deploy("all", "t", report)
	w.deploy("ids", "t", `function OnUpdate(doc, meta) { log(meta.event_id); } function OnDelete(meta) { log(meta.event_id); }`, fromNow)
	assert.Equal(t, []string{`insert 1 {"id":1,"v":"old"}`}, w.news("all"))

	w.Exec("INSERT INTO t VALUES (2, 'a'); UPDATE t SET v = 'a' WHERE id = 2; UPDATE t SET v = 'a' WHERE id = 2; DELETE FROM t WHERE id = 2")
	assert.Equal(t, []string{`insert 2 {"id":2,"v":"a"}`, `update 2 {"id":2,"v":"a"}`, `update 2 {"id":2,"v":"a"}`, "delete 2 -"}, w.news("all"))
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(w.news("ids")))), 4)

	// A backlog is not thinned out, and is counted in changes.
	w.Move("all", lifecycle.Pause, schema.Paused)
	for range 5 {
		w.Exec("UPDATE t SET v = v || '!'")
	}
	w.Until("the backlog is 5", func() bool {
		backlog, err := (&deployment.Survey{Manager: w.Deployments}).Backlog(w.Ctx, w.Record("all"), w.Progress("all").Lanes)
		return err == nil && backlog == 5
	})
	w.Move("all", lifecycle.Resume, schema.Deployed)
	assert.Len(t, w.news("all"), 5)

	w.Exec("BEGIN; INSERT INTO t VALUES (3, 'never'); ROLLBACK")
	w.Exec("SET LOCAL synchronous_commit = off; UPDATE t SET v = 'async'")
	assert.Equal(t, []string{`update 1 {"id":1,"v":"async"}`}, w.news("all"))

	w.Exec("UPDATE t SET id = 9")
	assert.ElementsMatch(t, []string{"delete 1 -", `insert 9 {"id":9,"v":"async"}`}, w.news("all"), "an update of the key")

	w.Exec("ALTER TABLE t REPLICA IDENTITY FULL; UPDATE t SET v = 'new'; DELETE FROM t")
	assert.Equal(t, []string{`update 9 {"id":9,"v":"new"} before={"id":9,"v":"async"}`, `delete 9 - before={"id":9,"v":"new"}`}, w.news("all"))

	w.Exec(`INSERT INTO t VALUES (4, 'x'); ALTER TABLE t ADD big bigint, ADD exact numeric, REPLICA IDENTITY DEFAULT;
		UPDATE t SET big = 9007199254740993, exact = 12345678901234567890; ALTER TABLE t DROP v, DROP exact; UPDATE t SET big = 1`)
	assert.Equal(t, []string{`insert 4 {"id":4,"v":"x"}`, `update 4 {"id":4,"v":"x","big":"9007199254740993","exact":"12345678901234567890"}`,
		`update 4 {"id":4,"big":1}`}, w.news("all"), "each change has the columns of its time")

	w.deploy("strict", "t", report, fromNow, setting("on_truncate", "hold"))
	w.Exec("TRUNCATE t; INSERT INTO t VALUES (5, 5)")
	assert.Equal(t, []string{`insert 5 {"id":5,"big":5}`}, w.news("all"))
	assert.Contains(t, strings.Join(w.Progress("all").Warnings, ""), "TRUNCATE emptied pg.public.t, and OnDelete does not run for its rows (times so far: 1)")
	assert.Contains(t, w.awaitHold("strict"), "TRUNCATE")
}

func TestUnchangedToastValuesAreNeverNull(t *testing.T) {
	w := start(t)
	w.Exec(`CREATE TABLE t (id int PRIMARY KEY, n int, big text); ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
		INSERT INTO t SELECT n, 0, repeat('x', 100000) FROM generate_series(1, 3) n`)
	w.deploy("f", "t", `function OnUpdate(doc, meta) { log([meta.id, doc.n, "big" in doc ? doc.big.length : "absent", meta.reread, meta.missing].join()); }`, fromNow)
	w.Exec("UPDATE t SET n = 1 WHERE id = 1")
	assert.Equal(t, []string{"1,1,100000,big,"}, w.news("f"))
	w.Exec("UPDATE t SET n = 1 WHERE id = 2; DELETE FROM t WHERE id = 2")
	assert.Equal(t, []string{"2,1,absent,,big"}, w.news("f"))
	w.Exec("ALTER TABLE t REPLICA IDENTITY FULL; UPDATE t SET n = 1 WHERE id = 3; DELETE FROM t WHERE id = 3")
	assert.Equal(t, []string{"3,1,100000,,"}, w.news("f"))
}

func TestKeysOfTheUsersOwnTypes(t *testing.T) {
	w := start(t)
	w.Exec(`CREATE TYPE mood AS ENUM ('low', 'high'); CREATE DOMAIN moody AS mood;
		CREATE TABLE t (id moody PRIMARY KEY, n int, big text); ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
		INSERT INTO t VALUES ('high', 0, repeat('x', 100000)), ('low', 0, '')`)
	source, err := w.Store.Source(w.Ctx, schema.Keyspace{Bucket: "pg", Scope: "public", Collection: "t"})
	require.NoError(t, err)
	snapshot, err := source.(store.Journaled).Snapshot(w.Ctx)
	require.NoError(t, err)
	defer snapshot.Close()
	var rest []string
	require.NoError(t, snapshot.Copy(w.Ctx, schema.CopiedUpTo([]byte("low")), schema.CopiedUpTo([]byte("high")), func(row *schema.Change) {
		rest = append(rest, string(row.Key))
	}))
	assert.Equal(t, []string{"high"}, rest, "a copy resumes")

	w.deploy("f", "t", `function OnUpdate(doc, meta) { log(meta.id + doc.big.length); }`, fromNow)
	w.Exec("UPDATE t SET n = 1 WHERE big <> ''")
	assert.Equal(t, []string{"high100000"}, w.news("f"))
}

func TestPartitionsAreFollowedThroughTheirRoot(t *testing.T) {
	w := start(t)
	w.Exec(`CREATE TABLE t (region text, id int, v int, PRIMARY KEY (region, id)) PARTITION BY LIST (region);
		CREATE TABLE north PARTITION OF t FOR VALUES IN ('n'); CREATE TABLE south PARTITION OF t FOR VALUES IN ('s');
		ALTER TABLE t REPLICA IDENTITY FULL; ALTER TABLE north REPLICA IDENTITY FULL; ALTER TABLE south REPLICA IDENTITY FULL;
		INSERT INTO t VALUES ('n', 1, 0)`)
	w.deploy("f", "t", report)
	assert.Equal(t, []string{`insert ["n",1] {"region":"n","id":1,"v":0}`}, w.news("f"))
	w.Exec("UPDATE t SET region = 's'")
	assert.ElementsMatch(t, []string{`delete ["n",1] - before={"region":"n","id":1,"v":0}`, `insert ["s",1] {"region":"s","id":1,"v":0}`}, w.news("f"))

	// The server would give this partition's old rows as whole ones, with nulls for their values.
	w.Exec("CREATE TABLE west PARTITION OF t FOR VALUES IN ('w'); INSERT INTO west VALUES ('w', 1, 7); DELETE FROM west")
	assert.Equal(t, []string{`insert ["w",1] {"region":"w","id":1,"v":7}`, `delete ["w",1] -`}, w.news("f"))
}

func TestUnusableTablesAreRefusedAndLeftAlone(t *testing.T) {
	w := start(t)
	w.Exec(`CREATE TABLE keyless (v int); CREATE TABLE nothing (id int PRIMARY KEY); ALTER TABLE nothing REPLICA IDENTITY NOTHING;
		CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE); CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY);
		CREATE TABLE root (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF root DEFAULT; ALTER TABLE part REPLICA IDENTITY NOTHING;
		CREATE TABLE hidden (id int PRIMARY KEY); ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`)
	require.NoError(t, w.Server.Admin(w.Name, "CREATE TABLE others (id int PRIMARY KEY); GRANT ALL ON others TO app"))
	for table, advice := range map[string]string{
		"keyless": `ALTER TABLE "public"."keyless" ADD PRIMARY KEY`, "nothing": "ALTER TABLE public.nothing REPLICA IDENTITY FULL;",
		"deferred": "REPLICA IDENTITY FULL;", "unlogged": "SET LOGGED;", "root": "ALTER TABLE public.part REPLICA IDENTITY FULL;",
		"part": "it is a partition: use root", "hidden": "BYPASSRLS", "others": "OWNER TO app;", "*": "with no wildcard",
	} {
		w.begin("f", table, report)
		w.Await("f", schema.Undeployed)
		assert.Contains(t, w.Record("f").Problem, advice)
	}
	w.Exec("UPDATE keyless SET v = 1; UPDATE nothing SET id = 1; UPDATE deferred SET id = 1; DELETE FROM root")
	assert.Zero(t, pgtest.Value[int](w.Database, "SELECT (SELECT count(*) FROM pg_publication) + count(*)"+ourSlots))
}
