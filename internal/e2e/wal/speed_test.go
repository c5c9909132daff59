package wal

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

// BenchmarkDrain takes rows of 500 bytes, 500 to a transaction, from the WAL to the end of a handler.
func BenchmarkDrain(b *testing.B) {
	w := startOn(b, pgtest.New(b))
	w.Exec("CREATE TABLE t (id int PRIMARY KEY, doc jsonb)")
	w.deploy("f", "t", `function OnUpdate(row) { row.total = row.doc.price * row.doc.count; row.seen = true; }`, fromNow)
	w.Producer.Stop()
	w.Exec(fmt.Sprintf(`DO $$ BEGIN FOR first IN 1..%d BY 500 LOOP
		INSERT INTO t SELECT n, jsonb_build_object('type', 'order', 'price', n %% 100, 'count', 3, 'customer', md5(n::text), 'tags', '["a", "b"]'::jsonb, 'note', repeat('x', 370))
		FROM generate_series(first, least(first + 499, %[1]d)) n; COMMIT; END LOOP; END $$`, b.N))
	b.ReportAllocs()
	b.ResetTimer()
	w.Producer.Start()
	require.EqualValues(b, b.N, w.wait("f")[schema.UpdateSuccess])
	b.StopTimer()
}
