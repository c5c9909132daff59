package wal

import (
	"fmt"
	"os"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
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
	w.Exec(fmt.Sprintf(`DO $$ BEGIN FOR low IN 1..%d BY 500 LOOP
		INSERT INTO t SELECT n, jsonb_build_object('type', 'order', 'price', n %% 100, 'count', 3, 'customer', md5(n::text), 'tags', '["a", "b"]'::jsonb, 'note', repeat('x', 370))
		FROM generate_series(low, least(low + 499, %[1]d)) n; COMMIT; END LOOP; END $$`, b.N))
	b.ReportAllocs()
	worker := w.Progress("f").Workers[0].PID
	ours, workers := cpuOf(b, os.Getpid()), cpuOf(b, worker)
	b.ResetTimer()
	w.Producer.Start()
	require.EqualValues(b, b.N, w.Wait("f")[schema.UpdateSuccess])
	b.StopTimer()
	for unit, seconds := range map[string]float64{"producer+nats-µs/op": cpuOf(b, os.Getpid()) - ours, "worker-µs/op": cpuOf(b, worker) - workers,
		"walsender-µs/op": cpuOf(b, pgtest.Value[int](w.Database, "SELECT active_pid"+ourSlots))} {
		b.ReportMetric(seconds*1e6/float64(b.N), unit)
	}
}

func cpuOf(b *testing.B, pid int) (seconds float64) {
	times, err := (&process.Process{Pid: int32(pid)}).Times()
	require.NoError(b, err)
	return times.User + times.System
}
