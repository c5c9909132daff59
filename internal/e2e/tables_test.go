package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/stack"
	"millrace/internal/store/postgres"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

// startWithTables adds a database, as the connection pg.
func startWithTables(t *testing.T, sql string) (*world, *pgtest.Database) {
	db := pgtest.NewAlone(t)
	db.Exec(sql)
	return start(t, func(o *stack.Options) { o.Postgres = []postgres.Connection{{Name: "pg", URL: db.URL}} }), db
}

// onTable points an alias at a table. For src, that moves the source too.
func onTable(alias, table string) func(*schema.Function) {
	return func(fn *schema.Function) {
		for i := range fn.Config.Buckets {
			if b := &fn.Config.Buckets[i]; b.Alias == alias {
				b.Bucket, b.Scope, b.Collection = "pg", "public", table
			}
		}
		if alias == "src" {
			fn.Config.SourceBucket, fn.Config.SourceScope, fn.Config.SourceCollection = "pg", "public", table
		}
	}
}

func TestACollectionIsMirroredToATable(t *testing.T) {
	w, db := startWithTables(t, "CREATE TABLE copies (id text PRIMARY KEY, n bigint CHECK (n <> 13), v int); CREATE TABLE notes (id text PRIMARY KEY, note text)")
	w.fill(1000, 1)
	w.deploy("mirror", mirrorCode, onTable("dst", "copies"))
	assert.EqualValues(t, 1, w.Wait("mirror")[schema.DeadLetters])
	assert.Contains(t, fmt.Sprintf("%+v", *w.lettersOf("mirror")["doc13"]), "copies_n_check")
	assert.Equal(t, 999, pgtest.Value[int](db, "SELECT count(*) FROM copies WHERE id = 'doc' || n AND v = 1"))

	db.Server.Kill()
	w.fill(13, 2)
	w.remove("doc500")
	w.put("big", `{"n":9007199254740993}`)
	w.Until("the outage shows", func() bool {
		return strings.Contains(strings.Join(w.Progress("mirror").Problems, ""), "PostgreSQL connection pg")
	})
	assert.NoError(t, db.Server.Start())
	db.Pool.Reset()
	assert.EqualValues(t, 1, w.Wait("mirror")[schema.DeadLetters])
	assert.Equal(t, "999 13 9007199254740993", pgtest.Value[string](db, "SELECT concat_ws(' ', count(*), count(*) FILTER (WHERE v = 2), max(n)) FROM copies"))

	w.deploy("catcher", `function OnUpdate(doc, meta) {
		var said = [];
		try { dst[meta.id] = {n: 13}; } catch (e) { said.push(e.message.name); }
		try { N1QL("SELECT 1", [], {connection: "other"}); } catch (e) { said.push(e.message); }
		for (var row of N1QL("SELECT n FROM copies WHERE id = $1", ["big"], {connection: "pg"})) said.push(row.n);
		N1QL("INSERT INTO notes VALUES ($id, $note)", {id: meta.id, note: said.join("|")}, {connection: "pg"});
	}`, onTable("dst", "copies"), setting(schema.StreamBoundary, "from_now"))
	w.put("last", `{}`)
	assert.Zero(t, w.Wait("catcher")[schema.DeadLetters])
	assert.Empty(t, w.Progress("catcher").Warnings)
	assert.Regexp(t, `^LCB_ERR_INVALID_ARGUMENT\|No PostgreSQL connection is named "other".*\|9007199254740993$`, pgtest.Value[string](db, "SELECT note FROM notes"))
}
