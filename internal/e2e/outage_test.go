package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/lifecycle"
	"millrace/internal/sandbox"
	"millrace/internal/store"
	"millrace/schema"
)

var outageFor = flag.Duration("outage", 0, "keep the store down for this long, and not just until status says so; and try every fault on every store")

// accessors each act on the document t of the binding B, which starts as {"count":5}. want is a part of
// what t, or else the log, then holds. A counter whose reply was lost counts again, so only its direction is known.
var accessors = map[string]struct{ code, want, unwanted string }{
	"read":      {code: `log(t.id, B[t.id].count)`, want: `"t_read" 5`},
	"assign":    {code: `B[t.id] = {done: 1}`, want: `"done":1`},
	"awaited":   {code: `B[t.id] = {done: 1}; log("written")`, want: `"done":1`},
	"unset":     {code: `delete B[t.id]`, unwanted: "count"},
	"get":       {code: `log(t.id, couchbase.get(B, t).doc.count)`, want: `"t_get" 5`},
	"cached":    {code: `log(t.id, couchbase.get(B, t, {cache: true}).doc.count)`, want: `"t_cached" 5`},
	"lookupIn":  {code: `log(t.id, couchbase.lookupIn(B, t, [couchbase.LookupInSpec.get("count")]).doc[0].value)`, want: `"t_lookupIn" 5`},
	"insert":    {code: `couchbase.insert(B, t, {done: 1})`, want: `"done":1`},
	"upsert":    {code: `couchbase.upsert(B, t, {done: 1})`, want: `"done":1`},
	"replace":   {code: `couchbase.replace(B, t, {done: 1})`, want: `"done":1`},
	"delete":    {code: `couchbase.delete(B, t)`, unwanted: "count"},
	"increment": {code: `log(t.id, couchbase.increment(B, t).doc.count > 5)`, want: `"t_increment" true`},
	"decrement": {code: `log(t.id, couchbase.decrement(B, t).doc.count < 5)`, want: `"t_decrement" true`},
	"touch":     {code: `log(t.id, couchbase.touch(B, {id: t.id, expiry_date: new Date(Date.now() + 1e7)}).success)`, want: `"t_touch" true`},
	"mutateIn":  {code: `couchbase.mutateIn(B, t, [couchbase.MutateInSpec.upsert("done", 1)])`, want: `"done":1`},
}

// accessorCode waits at the gate, which is dst, and then runs the accessor that the document names.
func accessorCode(alias string) string {
	code := `function OnUpdate(doc, meta) { if (!doc.op) return; var t = {id: "t_" + doc.op};`
	if alias == "src" {
		code += `dst["gate"];`
	}
	for name, a := range accessors {
		code += fmt.Sprintf("if (doc.op === %q) { %s; }\n", name, strings.ReplaceAll(a.code, "B", alias))
	}
	return code + `if (doc.op === "writeBack") { doc.done = 1; src[meta.id] = doc; } }`
}

func TestNothingFailsOrIsLostWhileAStoreIsDown(t *testing.T) {
	t.Parallel()
	for how, fault := range map[string]func(*sandbox.Server, string){"refuses": (*sandbox.Server).Disconnect, "hangs": (*sandbox.Server).Hang} {
		for alias, down := range map[string]schema.Keyspace{"src": src, "dst": dst} {
			if *outageFor == 0 && (alias == "src") != (how == "refuses") {
				continue
			}
			t.Run(alias+" "+how, func(t *testing.T) {
				t.Parallel()
				w := start(t)
				var cancel context.CancelFunc
				w.Ctx, cancel = context.WithTimeout(t.Context(), *outageFor+3*patience)
				defer cancel()
				w.outlast(alias, down, func() { fault(w.Sandbox, down.Bucket) })
			})
		}
	}
}

func (w *world) outlast(alias string, down schema.Keyspace, fault func()) {
	const documents = 100
	t, brief := w.t, setting("execution_timeout", 1.0)
	mirror := func(name string) string {
		return `function OnUpdate(doc, meta) { if (doc.v) dst["` + name + `_" + meta.id] = doc; }`
	}
	for name := range accessors {
		if name != "insert" {
			require.NoError(t, w.write(down, store.Write{Key: []byte("t_" + name), Body: []byte(`{"count":5}`)}))
		}
	}
	w.deploy("every", accessorCode(alias), brief, setting("worker_count", 16.0))
	w.deploy("paused", mirror("paused"), brief)
	w.deploy("killed", mirror("killed"), brief)
	w.Wait("every")
	for _, name := range []string{"late", "refused"} {
		require.NoError(t, w.Functions.Save(w.Ctx, define(name, mirror(name), brief)))
	}
	require.NoError(t, w.Functions.Begin(w.Ctx, "late", lifecycle.Deploy))

	if down == dst {
		fault()
	} else {
		w.Sandbox.Hang(dst.Bucket)
	}
	w.fill(documents, 1)
	w.put("writeBack", `{"op":"writeBack"}`)
	for name := range accessors {
		w.put(name, `{"op":"`+name+`"}`)
	}
	if down == src {
		w.awaitLog("every")
		fault()
		w.Sandbox.Restore(dst.Bucket)
	}
	began := time.Now()
	require.NoError(t, w.Functions.Begin(w.Ctx, "paused", lifecycle.Pause))
	w.killOnly("killed")
	assert.ErrorIs(t, w.Functions.Begin(w.Ctx, "refused", lifecycle.Deploy), store.ErrUnavailable)
	w.awaitProblem("every", "reaching "+down.String())
	w.awaitProblem("killed", "connecting: ")
	time.Sleep(*outageFor - time.Since(began))
	if *outageFor >= 30*time.Second {
		assert.Equal(t, schema.Paused, w.Record("paused").State, "a pause does not wait for the store")
	}
	for _, finding := range w.Deployments.DiagnoseAll() {
		t.Log(finding)
	}
	w.Sandbox.Restore(down.Bucket)
	restored := time.Now()

	w.Until("the pause has ended", func() bool { return w.Record("paused").State == schema.Paused })
	w.Until("the store answers", func() bool { return w.Store.CheckKeyspace(w.Ctx, down) == nil })
	w.resume("paused")
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Empty(t, w.Deployments.DiagnoseAll()) }, patience, 10*time.Millisecond)
	t.Logf("down for %s, and all clear %s later", restored.Sub(began), time.Since(restored))
	for _, name := range []string{"every", "paused", "killed", "late"} {
		counters := w.Wait(name)
		assert.Zero(t, counters[schema.UpdateFailure]+counters[schema.DeadLetters], "%s: %v", name, w.Logged(name))
		letters, err := w.Deployments.CountDeadLetters(w.Ctx, w.Record(name))
		require.NoError(t, err)
		assert.Zero(t, letters, name)
	}
	mirrored, logged := w.dump(dst), strings.Join(w.Logged("every"), "\n")
	for _, name := range []string{"paused", "killed", "late"} {
		for i := range documents {
			require.Equal(t, fmt.Sprintf(`{"n":%d,"v":1}`, i), mirrored[fmt.Sprint(name, "_doc", i)], name)
		}
	}
	assert.Contains(t, w.get(src, "writeBack"), `"done":1`)
	for name, a := range accessors {
		if got := w.get(down, "t_"+name); a.unwanted != "" {
			assert.NotContains(t, got, a.unwanted, name)
		} else {
			assert.Contains(t, got+logged, a.want, name)
		}
	}
}

// killOnly does not wait for the next worker.
func (w *world) killOnly(name string) {
	w.t.Helper()
	var workers []schema.Heartbeat
	w.Until(name+" has a worker", func() bool {
		workers = w.Progress(name).Workers
		return len(workers) == 1
	})
	process, err := os.FindProcess(workers[0].PID)
	require.NoError(w.t, err)
	require.NoError(w.t, process.Kill())
	w.Until("the worker has gone", func() bool {
		now := w.Progress(name).Workers
		return len(now) == 0 || now[0].PID != workers[0].PID
	})
}
