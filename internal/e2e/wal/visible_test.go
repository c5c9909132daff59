package wal

import (
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

// Every commit is in the WAL for a moment before other sessions see it. A standby that never answers makes that moment last.
func TestARowRunsOnlyOnceItsCommitIsVisible(t *testing.T) {
	t.Parallel()
	const code = `function OnUpdate(doc, meta) { doc.total = doc.n * 2; src[meta.id] = doc; }`
	w := startOn(t, pgtest.NewAlone(t, "synchronous_standby_names=absent", "synchronous_commit=local"))
	w.Exec("CREATE TABLE streamed (id int PRIMARY KEY, n int, total int); CREATE TABLE copied (LIKE streamed INCLUDING ALL)")
	w.deploy("stream", "streamed", code, binding("src", "streamed"), fromNow)

	finish := w.commitUnseen("INSERT INTO streamed VALUES (1, 21)")
	w.awaitProblem("stream", "synchronous_standby_names")
	finish()
	w.Wait("stream")
	assert.Equal(t, 42, pgtest.Value[int](w.Database, "SELECT coalesce(total, 0) FROM streamed"))
	w.Until("the problem has gone", func() bool { return len(w.Progress("stream").Problems) == 0 })

	// A snapshot waits for two rounds of writers, and has the commits of those that begin during the second.
	first := w.beginWriting()
	w.begin("copy", "copied", code, binding("src", "copied"))
	w.awaitSnapshotBehind(first)
	second := w.beginWriting()
	require.NoError(t, first.Commit(w.Ctx))
	w.awaitSnapshotBehind(second)
	finish = w.commitUnseen("INSERT INTO copied VALUES (1, 21)")
	require.NoError(t, second.Commit(w.Ctx))
	w.awaitProblem("copy", "synchronous_standby_names")
	finish()
	w.Await("copy", schema.Deployed)
	w.Wait("copy")
	assert.Equal(t, 42, pgtest.Value[int](w.Database, "SELECT coalesce(total, 0) FROM copied"))
}

func TestNoCommitReturnsOnMillracesWord(t *testing.T) {
	t.Parallel()
	w := startOn(t, pgtest.NewAlone(t, "synchronous_standby_names=*", "synchronous_commit=local"))
	w.Exec(twoTables)
	w.deploy("f", "t", keys, fromNow)

	finish := w.commitUnseen("INSERT INTO u VALUES (1)")
	committed := w.walEnd()
	for id := range 2 { // A whole segment makes a confirmation due.
		require.NoError(t, w.Server.Admin(w.Name, "SELECT pg_switch_wal()"))
		w.Exec("INSERT INTO t VALUES ($1)", id)
	}
	w.Wait("f")
	for range 5 { // They span a release.
		w.awaitReply()
	}
	assert.Equal(t, 1, w.count(waitingCommits))
	finish()
	w.awaitSlotsAt(committed)
}

const waitingCommits = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'"

// commitUnseen returns once a statement's commit is waiting for the standby.
func (w *world) commitUnseen(sql string) (finish func()) {
	committed := make(chan error, 1)
	go func() {
		_, err := w.Pool.Exec(w.Ctx, "SET LOCAL synchronous_commit = on; "+sql)
		committed <- err
	}()
	w.Until("the commit waits", w.holds("SELECT count(*) = 1"+waitingCommits))
	return func() {
		w.Exec("SELECT pg_cancel_backend(pid)" + waitingCommits)
		require.NoError(w.t, <-committed)
	}
}

func (w *world) beginWriting() pgx.Tx {
	tx, err := w.Pool.Begin(w.Ctx)
	require.NoError(w.t, err)
	w.t.Cleanup(func() { _ = tx.Rollback(w.Ctx) })
	_, err = tx.Exec(w.Ctx, "SELECT pg_current_xact_id()")
	require.NoError(w.t, err)
	return tx
}

func (w *world) awaitSnapshotBehind(tx pgx.Tx) {
	w.Until("a snapshot waits for the transaction", w.holds(`SELECT EXISTS (SELECT FROM pg_stat_activity
		WHERE query LIKE 'CREATE_REPLICATION_SLOT%' AND $1 = ANY(pg_blocking_pids(pid)))`, tx.Conn().PgConn().PID()))
}

// An asynchronous commit is the other way round: sessions see it before the WAL has it.
func TestAWriteBackIsDroppedOnlyForADeleteThatLasts(t *testing.T) {
	t.Parallel()
	w := startOn(t, pgtest.NewAlone(t, "wal_writer_delay=10s"))
	w.Exec("CREATE TABLE t (id int PRIMARY KEY, total int)")
	w.deploy("f", "t", `function OnUpdate(doc, meta) {
		log("began");
		while (src[meta.id]);
		src[meta.id] = {total: 42};
		log(src[meta.id] ? "written" : "dropped");
	}`, binding("src", "t"), fromNow)
	w.Exec("INSERT INTO t VALUES (1)")
	w.Until("the handler runs", func() bool { return slices.Contains(w.logged("f"), "began") })
	w.Exec("SET LOCAL synchronous_commit = off; DELETE FROM t")
	w.Until("its write is dropped", func() bool { return slices.Contains(w.logged("f"), "dropped") })

	w.Server.Kill()
	require.NoError(t, w.Server.Start())
	w.Pool.Reset()
	assert.Zero(t, pgtest.Value[int](w.Database, "SELECT count(*) FROM t"), "the row is back, without its write-back")
}
