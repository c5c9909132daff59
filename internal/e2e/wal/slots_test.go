package wal

import (
	"context"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/lifecycle"
	"millrace/internal/stack"
	"millrace/internal/store/postgres/pgtest"
	"millrace/internal/tasks"
	"millrace/producer"
	"millrace/schema"
)

const (
	twoTables = "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY)"
	keys      = `function OnUpdate(doc, meta) { log(meta.id); }`
)

func (w *world) count(from string) int { return pgtest.Value[int](w.Database, "SELECT count(*)"+from) }

// awaitRelease returns once the slots have passed what has been written so far.
func (w *world) awaitRelease() {
	w.t.Helper()
	w.awaitSlotsAt(w.walEnd())
}

func (w *world) walEnd() string {
	return pgtest.Value[string](w.Database, "SELECT pg_current_wal_flush_lsn()::text")
}

func (w *world) awaitSlotsAt(lsn string) {
	w.t.Helper()
	w.Until("the slot moves on", w.holds("SELECT bool_and(confirmed_flush_lsn >= $1::text::pg_lsn)"+ourSlots, lsn))
}

// awaitReply returns once the server has heard from the slot's reader again. Only a superuser sees that.
func (w *world) awaitReply() {
	w.t.Helper()
	now := pgtest.Value[string](w.Database, "SELECT now()::text")
	w.Until("the producer answers", func() bool {
		return w.Server.Admin(w.Name, "DO $$ BEGIN ASSERT (SELECT bool_or(reply_time > '"+now+"') FROM pg_stat_replication WHERE pid IN (SELECT active_pid"+ourSlots+")); END $$") == nil
	})
}

func TestOneSlotServesAnInstallation(t *testing.T) {
	w := start(t)
	w.Exec(twoTables)
	w.deploy("f", "t", keys, fromNow)

	// This transaction writes before the table is published, and commits after the deploy has begun.
	early, err := w.Pool.Begin(w.Ctx)
	require.NoError(t, err)
	_, err = early.Exec(w.Ctx, "INSERT INTO u VALUES (1)")
	require.NoError(t, err)
	w.begin("g", "u", keys)
	w.awaitProblem("g", "once the transactions that are writing to it have ended")
	w.Exec("INSERT INTO t VALUES (1); INSERT INTO u VALUES (2)")
	assert.Equal(t, []string{"1"}, w.news("f"), "the other table streams meanwhile")
	require.NoError(t, early.Commit(w.Ctx))
	w.Await("g", schema.Deployed)
	assert.ElementsMatch(t, []string{"1", "2"}, w.news("g"))
	w.Exec("INSERT INTO t VALUES (3); INSERT INTO u VALUES (3)")
	assert.Equal(t, []string{"3", "3"}, append(w.news("f"), w.news("g")...))
	assert.Equal(t, []int{1, 1}, []int{w.count(ourSlots + " AND NOT temporary"), w.count(" FROM pg_publication WHERE NOT puballtables")})

	other := startOn(t, w.Database)
	other.deploy("f", "t", keys, fromNow)
	assert.Equal(t, 2, w.count(ourSlots+" AND NOT temporary"))
	other.Move("f", lifecycle.Undeploy, schema.Undeployed)

	w.Exec("CREATE TABLE unrelated AS SELECT generate_series(1, 1000)")
	w.awaitRelease()

	w.Move("f", lifecycle.Undeploy, schema.Undeployed)
	assert.Equal(t, "u", pgtest.Value[string](w.Database, "SELECT string_agg(tablename, ',') FROM pg_publication_tables"))
	w.Exec("DROP TABLE u")
	w.Move("g", lifecycle.Undeploy, schema.Undeployed)
	assert.Zero(t, w.count(ourSlots)+w.count(" FROM pg_publication"))
}

func TestReadyMadeSlotsAreUsedAndKept(t *testing.T) {
	w := start(t, func(o *stack.Options) { o.Postgres[0].Slot, o.Postgres[0].Publication = "given", "It's given" })
	w.Exec(twoTables + `; CREATE PUBLICATION "It's given" FOR TABLE t`)
	refused := func(table, advice string) {
		w.begin("f", table, keys)
		w.Await("f", schema.Undeployed)
		assert.Contains(t, w.Record("f").Problem, advice)
	}
	refused("t", "pg_create_logical_replication_slot('given', 'pgoutput')")
	w.Exec("SELECT pg_create_logical_replication_slot('given', 'pgoutput')")
	refused("u", `ALTER PUBLICATION "It's given" ADD TABLE "public"."u";`)
	w.deploy("f", "t", keys, fromNow)
	w.Exec("INSERT INTO t VALUES (1)")
	assert.Equal(t, []string{"1"}, w.news("f"))
	w.Move("f", lifecycle.Undeploy, schema.Undeployed)
	assert.Equal(t, []int{1, 1}, []int{w.count(ourSlots), w.count(" FROM pg_publication_tables")})
}

func TestLostHistoryHoldsAFunction(t *testing.T) {
	for name, loss := range map[string]struct{ sql, reason string }{
		"slot":        {"SELECT pg_terminate_backend(active_pid, 10000), pg_drop_replication_slot(slot_name)" + ourSlots, "slot was dropped"},
		"publication": {`DO $$ BEGIN EXECUTE 'DROP PUBLICATION ' || (SELECT pubname FROM pg_publication); END $$`, "pg.public.t"},
		"key":         {"ALTER TABLE t DROP CONSTRAINT t_pkey, ADD other int DEFAULT 0, ADD PRIMARY KEY (id, other)", "replaced"},
		"table":       {"DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY)", "replaced"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.Exec(twoTables)
			w.deploy("f", "t", `function OnUpdate(doc) { log(doc.id); }`, fromNow)
			w.Producer.Stop()
			w.Exec(loss.sql)
			w.Exec("INSERT INTO t VALUES (1)")
			w.Producer.Start()
			assert.Contains(t, w.awaitHold("f"), loss.reason)
			assert.Empty(t, w.logged("f"))
			w.release("f", false)
			assert.Equal(t, []string{"1"}, w.news("f"))
			w.Exec("INSERT INTO t VALUES (2)")
			assert.Equal(t, []string{"2"}, w.news("f"))
		})
	}
}

func TestATableThatLosesItsKeyIsUnpublished(t *testing.T) {
	w := start(t)
	w.Exec(twoTables)
	w.deploy("f", "t", keys, fromNow)
	w.deploy("g", "u", keys, fromNow)
	w.Exec("ALTER TABLE t REPLICA IDENTITY NOTHING")
	w.Until("the application can update again", func() bool {
		_, err := w.Pool.Exec(w.Ctx, "UPDATE t SET id = 1")
		return err == nil
	})
	w.Exec("INSERT INTO t VALUES (1); INSERT INTO u VALUES (1)")
	assert.Equal(t, []string{"1"}, w.news("g"))
	w.awaitProblem("f", "REPLICA IDENTITY FULL")
	w.Exec("ALTER TABLE t REPLICA IDENTITY DEFAULT")
	assert.Contains(t, w.awaitHold("f"), "was out of the publication")
}

// saveDir copies a folder that nothing is writing to. restore puts the copy in its place.
func saveDir(t testing.TB, dir string) (restore func()) {
	saved := t.TempDir()
	require.NoError(t, os.CopyFS(saved, os.DirFS(dir)))
	return func() {
		require.NoError(t, os.RemoveAll(dir))
		require.NoError(t, os.CopyFS(dir, os.DirFS(saved)))
	}
}

func TestAPowerCutOfJetStreamLosesNothing(t *testing.T) {
	w := start(t)
	w.Exec(twoTables)
	w.deploy("f", "t", keys, fromNow)
	require.NoError(t, w.Close())
	powerCut := saveDir(t, w.options.Dir)

	w.open()
	w.Producer.Stop()
	ctx, stop := context.WithCancel(w.Ctx)
	defer stop()
	syncing := tasks.NewSignal()
	var running sync.WaitGroup
	running.Go(func() {
		neverSyncs := func(ctx context.Context) error {
			syncing.Raise()
			<-ctx.Done()
			return ctx.Err()
		}
		(&producer.Producer{JetStream: w.JetStream, Catalog: w.Catalog, Store: w.Store, Retention: producer.DefaultRetention, AwaitSync: neverSyncs, Logger: w.options.Logger}).Run(ctx)
	})
	w.Exec("INSERT INTO t VALUES (1)")
	w.Wait("f")
	require.NoError(t, syncing.Wait(w.Ctx))
	w.awaitReply()
	stop()
	running.Wait()
	require.NoError(t, w.Close())
	powerCut()
	w.open()
	assert.Equal(t, []string{"1"}, w.news("f"))

	// Losing what had been synced is no power cut, and must not pass in silence.
	w.awaitRelease()
	require.NoError(t, w.Close())
	powerCut()
	w.open()
	assert.Contains(t, w.awaitHold("f"), "millrace's own data is older than the slot")
}

func TestTheServerCanStopCrashAndGoBack(t *testing.T) {
	t.Parallel()
	w := startOn(t, pgtest.NewAlone(t, "max_slot_wal_keep_size=16MB"))
	w.Exec(twoTables)
	w.deploy("f", "t", keys, fromNow)
	restart := func() {
		require.NoError(t, w.Server.Start())
		w.Pool.Reset()
		w.Until("the stack has reconnected", func() bool { _, err := w.Store.Keyspaces(w.Ctx); return err == nil })
	}

	w.Exec("INSERT INTO t VALUES (1)")
	w.Wait("f")
	require.NoError(t, syscall.Kill(w.Server.PID(), syscall.SIGINT))
	w.Until("a fast shutdown has ended", func() bool { return syscall.Kill(w.Server.PID(), 0) != nil })
	backup := w.Server.DataDir() + ".old"
	require.NoError(t, w.Server.Copy(w.Server.DataDir(), backup))
	restart()
	w.Exec("INSERT INTO t VALUES (2)")
	w.Server.Kill()
	restart()
	w.Exec("INSERT INTO t VALUES (3)")
	assert.ElementsMatch(t, []string{"1", "2", "3"}, w.news("f"))

	w.Producer.Stop()
	w.Until("the slot is invalidated", func() bool {
		require.NoError(t, w.Server.Admin(w.Name, "INSERT INTO u SELECT count(*) FROM u", "SELECT pg_switch_wal()", "CHECKPOINT"))
		return w.holds("SELECT wal_status = 'lost'" + ourSlots)()
	})
	w.Producer.Start()
	assert.Contains(t, w.awaitHold("f"), "invalidated")
	w.release("f", true)

	w.Server.Kill()
	require.NoError(t, os.RemoveAll(w.Server.DataDir()))
	require.NoError(t, os.Rename(backup, w.Server.DataDir()))
	restart()
	assert.Contains(t, w.awaitHold("f"), "gone back in time")
	w.release("f", false)
	w.Wait("f")
	w.Exec("INSERT INTO t VALUES (4)")
	assert.Equal(t, "1 4", strings.Join(w.news("f"), " "))
}
