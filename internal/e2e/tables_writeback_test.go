package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/lifecycle"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

const ordersSQL = `
CREATE TABLE orders (id bigint PRIMARY KEY, n int, total int, runs int NOT NULL DEFAULT 0, exact numeric, j jsonb, big text,
	touched int NOT NULL DEFAULT 0, twice int GENERATED ALWAYS AS (n * 2) STORED);
ALTER TABLE orders ALTER big SET STORAGE EXTERNAL;
CREATE TABLE seen (id bigint, total int, note text);
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched = OLD.touched + 1; RETURN NEW; END';
CREATE TRIGGER touch BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch();
CREATE FUNCTION forbid() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'an untouched column was set'; END$$;
CREATE TRIGGER forbid BEFORE UPDATE OF id, exact, j, big ON orders FOR EACH ROW EXECUTE FUNCTION forbid()`

const enrichCode = `function OnUpdate(doc, meta) {
	doc.total = doc.n * 10;
	src[meta.id] = doc;
	doc.runs++;
	src[meta.id] = doc;
	if (doc.n === 13) throw new Error("unlucky");
}`

const watchCode = `function OnUpdate(doc, meta) {
	INSERT INTO seen VALUES ($meta.id, $doc.total, 'a\' || $$;$$ || $doc.exact::numeric);
}`

func TestWriteBackToATable(t *testing.T) {
	w, db := startWithTables(t, ordersSQL)
	onOrders := onTable("src", "orders")
	w.deploy("enrich", enrichCode, onOrders)
	w.deploy("watch", watchCode, onOrders)
	// A copy that began later would bring only the last version of a row.
	w.Wait("enrich")
	w.Wait("watch")
	row := func(id int64) string {
		return pgtest.Value[string](db, "SELECT concat_ws(' ', total, runs, touched, exact, j, length(big)) FROM orders WHERE id = $1", id)
	}

	const large = 9007199254740993
	db.Exec(`INSERT INTO orders (id, n, exact, j, big) VALUES ($1, 1, 0.12345678901234567890, '{"b":1e30,"2":[]}', repeat('x', 10000)), (1, 1, 1, 'null', '')`, large)
	w.Wait("enrich")
	assert.Equal(t, `10 1 2 0.12345678901234567890 {"2": [], "b": 1000000000000000000000000000000} 10000`, row(large))
	assert.Zero(t, w.Wait("enrich")[schema.GuardDropped])
	assert.Equal(t, "10 1 2 1 null 0", row(1), "the function did not run on its own writes")
	assert.Zero(t, w.Wait("watch")[schema.DeadLetters])
	assert.Equal(t, `- 10 10 a\;0.12345678901234567890`, pgtest.Value[string](db,
		"SELECT string_agg(coalesce(total::text, '-'), ' ' ORDER BY total NULLS FIRST) || ' ' || min(note) FROM seen WHERE id = $1", large), "another function did")

	// The first of two changes finds the second, and the table gains a column before either runs.
	w.pause("enrich")
	db.Exec("UPDATE orders SET n = 2; UPDATE orders SET n = 3; ALTER TABLE orders ADD later int DEFAULT 1")
	w.resume("enrich")
	assert.EqualValues(t, 4, w.Wait("enrich")[schema.GuardDropped])
	assert.Regexp(t, "^30 2 6 .* 10000$", row(large))

	db.Exec("INSERT INTO orders (id, n) VALUES (13, 13)")
	assert.EqualValues(t, 1, w.Wait("enrich")[schema.DeadLetters])
	assert.Equal(t, schema.RetryCounts{Failed: 1}, w.retryLetters("enrich", false), "its own write-back has not superseded it")
	assert.Equal(t, 1, pgtest.Value[int](db, "SELECT runs FROM orders WHERE id = 13"))

	// An event's CAS is the row's.
	w.undeploy("enrich")
	w.deploy("exact", `function OnUpdate(doc, meta) { doc.total = 0; log(couchbase.replace(src, meta, doc).success); }`, onOrders)
	w.Wait("exact")
	assert.Equal(t, 3, pgtest.Value[int](db, "SELECT count(*) FROM orders WHERE total = 0"))

	assert.NoError(t, w.Functions.Save(w.Ctx, define("loop", `function OnUpdate() { UPDATE Orders SET n = 1; }`, onOrders)))
	assert.ErrorContains(t, w.Functions.Begin(w.Ctx, "loop", lifecycle.Deploy), "writes its own source, pg.public.orders")
}
