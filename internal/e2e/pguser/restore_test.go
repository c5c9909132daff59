package pguser

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/cli/clitest"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

const recordEach = `// @table t
function OnUpdate(row, meta) { INSERT INTO seen (event) VALUES ($meta.operation::text || ' ' || $meta.id::text); }
function OnDelete(meta) { OnUpdate(null, meta); }`

// wipe backs a function up, stops it after meanwhile, changes the table, and starts a dev with no data.
func wipe(t *testing.T, db *pgtest.Database, meanwhile func()) (fresh clitest.Shell, backup string) {
	db.Exec("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE seen (event text); INSERT INTO t VALUES (1), (2)")
	sh := clitest.New(t)
	dev := sh.Dev("--postgres", db.URL, writeFile(t, "f.js", recordEach))
	sh.Run("function", "wait", "f")
	awaitConfirmed(t, db)
	sh.Run("function", "wait", "f")
	backup = filepath.Join(t.TempDir(), "backup.gz")
	sh.Run("backup", backup)
	meanwhile()
	dev.Stop()
	awaitTrue(t, db, "SELECT NOT active"+ourSlot)
	db.Exec("TRUNCATE seen; INSERT INTO t VALUES (4); DELETE FROM t WHERE id = 1")
	fresh = clitest.New(t)
	fresh.Dev("--postgres", db.URL)
	return fresh, backup
}

func awaitConfirmed(t *testing.T, db *pgtest.Database) {
	awaitTrue(t, db, "SELECT confirmed_flush_lsn >= $1::pg_lsn"+ourSlot, pgtest.Value[string](db, "SELECT pg_current_wal_lsn()::text"))
}

func seen(db *pgtest.Database) string {
	return pgtest.Value[string](db, "SELECT coalesce(string_agg(DISTINCT event, ', '), '') FROM seen")
}

func TestARestoreBehindTheSlotIsHeld(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	sh, backup := wipe(t, db, func() {
		db.Exec("INSERT INTO t VALUES (3)")
		awaitConfirmed(t, db)
	})
	slot := pgtest.Value[string](db, "SELECT slot_name::text"+ourSlot)
	left := finding(sh, "data was wiped")
	assert.Equal(t, schema.Notice, left.Severity)
	assert.Contains(t, left.Advice, "pg_drop_replication_slot('"+slot+"')")

	sh.Run("restore", backup)
	assert.Contains(t, sh.Fail("function", "wait", "f"), "older than the slot")
	assert.Empty(t, seen(db))
	sh.Run("function", "resume", "f", "--from", "everything")
	sh.Run("function", "wait", "f")
	assert.Equal(t, "insert 2, insert 3, insert 4", seen(db))
	assert.Equal(t, slot, pgtest.Value[string](db, "SELECT string_agg(slot_name, ' ')"+ourSlot))
	assert.NotContains(t, sh.Run("doctor"), "data was wiped")
}

// The server is its own, so no other test's WAL moves the slot.
func TestARestoreThatTheSlotCoversGoesOn(t *testing.T) {
	t.Parallel()
	db := pgtest.NewAlone(t)
	sh, backup := wipe(t, db, func() {})
	sh.Run("restore", backup)
	if waited := sh.Try("", "function", "wait", "f"); waited.Status != 0 {
		// The server's own WAL can move it between the backup and the stop.
		assert.Contains(t, waited.Stderr, "older than the slot")
		t.Skip("the slot had moved on")
	}
	assert.Equal(t, "delete 1, insert 4", seen(db))
}
