package pguser

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/cli/clitest"
	"millrace/internal/store/postgres/pgtest"
)

func TestABareFileRunsOnATable(t *testing.T) {
	t.Parallel()
	db, sh := pgtest.New(t), clitest.New(t)
	db.Exec("CREATE TABLE orders (id int PRIMARY KEY, price int, total int); INSERT INTO orders VALUES (1, 7)")
	dev := sh.Dev("--postgres", db.URL,
		writeFile(t, "total.js", "// @table orders\nfunction OnUpdate(row, meta) { row.total = 2 * row.price; src[meta.id] = row; }"),
		writeFile(t, "plain.js", "function OnUpdate() {}"))
	assert.Contains(t, dev.Output(), "src is postgres.public.orders (read and write)")
	assert.Equal(t, 1, strings.Count(dev.Output(), "// @table NAME"))
	assert.NotContains(t, dev.Output(), "to do")
	sh.Run("function", "wait", "total")
	assert.Equal(t, 14, pgtest.Value[int](db, "SELECT total FROM orders"))
	assert.Contains(t, sh.Run("doctor"), "All is well")
	assert.Zero(t, pgtest.Value[int](db, "SELECT count(*) FROM pg_namespace WHERE nspname = 'millrace'"), "it has no timers")

	export := writeFile(t, "total.json", sh.Run("function", "export", "total"))
	other := pgtest.New(t)
	other.Exec("CREATE TABLE orders (id int PRIMARY KEY, price int, total int); INSERT INTO orders VALUES (1, 8)")
	clitest.New(t).Dev("--postgres", other.URL, export)
	awaitTrue(t, other, "SELECT coalesce(total = 16, false) FROM orders")
}

func TestDevGivesTheFix(t *testing.T) {
	t.Parallel()
	db := pgtest.NewAlone(t, "wal_level=replica")
	db.Exec("CREATE TABLE orders (id int)")
	assert.NoError(t, db.Server.Admin(db.Name, "ALTER ROLE app NOREPLICATION"))
	file := writeFile(t, "f.js", "// @table orders\nfunction OnUpdate() {}")

	output := failedDev(t, file, "--postgres", db.URL)
	for _, fix := range []string{"ALTER SYSTEM SET wal_level = logical;", "ALTER ROLE app REPLICATION;", `ALTER TABLE "public"."orders" ADD PRIMARY KEY`} {
		assert.Contains(t, output, fix)
	}
	output = failedDev(t, file, "--postgres", strings.Replace(db.URL, "secret", "mistaken", 1))
	assert.Contains(t, output, "check the user and password in the URL")
	assert.NotContains(t, output, "mistaken")
	assert.Contains(t, failedDev(t, file), "start dev with --postgres URL")
}
