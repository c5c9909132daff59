package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/schema"
)

// gate holds an invocation on a document with "hold" set, until dst has the document "open".
const gate = `
function pass(doc) {
	if (!doc.hold) return;
	dst["waiting"] = true;
	while (!dst["open"]);
}`

func (w *world) awaitGate() {
	w.t.Helper()
	w.Until("the handler is at the gate", func() bool { return w.get(dst, "waiting") != "" })
}

func (w *world) openGate() {
	w.t.Helper()
	require.NoError(w.t, w.write(dst, store.Write{Key: []byte("open"), Body: []byte("true")}))
}

func TestAWriteBackNeverReplacesANewerVersion(t *testing.T) {
	for name, test := range map[string]struct {
		code, want string
		overtake   func(*world)
	}{
		"write after update":   {`doc.seen = doc.v; src[meta.id] = doc;`, `{"v":2,"seen":2}`, func(w *world) { w.put("k", `{"v":2}`) }},
		"write after delete":   {`doc.seen = doc.v; src[meta.id] = doc;`, ``, func(w *world) { w.remove("k") }},
		"delete after update":  {`if (doc.v === 1) delete src[meta.id];`, `{"v":2}`, func(w *world) { w.put("k", `{"v":2}`) }},
		"upsert after update":  {`doc.seen = doc.v; couchbase.upsert(src, meta, doc);`, `{"v":2,"seen":2}`, func(w *world) { w.put("k", `{"v":2}`) }},
		"replace after delete": {`if (!couchbase.replace(src, {id: meta.id}, doc).success) throw 1;`, ``, func(w *world) { w.remove("k") }},
		"a dropped write's CAS": {`if (doc.v === 1) couchbase.delete(src, couchbase.upsert(src, meta, 0, {self_recursion: true}).meta);`,
			`{"v":2}`, func(w *world) { w.put("k", `{"v":2}`) }},
		"write after a mutateIn of the newer version": {
			`if (doc.v === 1) couchbase.mutateIn(src, {id: meta.id}, [couchbase.MutateInSpec.upsert("late", 1)]); doc.seen = doc.v; src[meta.id] = doc;`,
			`{"v":2,"seen":2}`, func(w *world) { w.put("k", `{"v":2}`) }},
		"write after a CAS replace of the newer version": {
			`if (doc.v === 1) { couchbase.replace(src, couchbase.get(src, meta).meta, "replaced"); src[meta.id] = doc; }`,
			`"replaced"`, func(w *world) { w.put("k", `{"v":2}`) }},
		"write after a counter over a deletion": {`if (doc.v === 1) { couchbase.increment(src, meta); src[meta.id] = doc; }`, `{"count":1}`, func(w *world) { w.remove("k") }},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.deploy("f", `function OnUpdate(doc, meta) { pass(doc); `+test.code+` }`+gate)
			w.put("k", `{"v":1,"hold":true}`)
			w.awaitGate()
			test.overtake(w)
			w.openGate()
			counters := w.Wait("f")
			assert.EqualValues(t, 1, counters[schema.GuardDropped])
			assert.Zero(t, counters[schema.UpdateFailure])
			assert.Equal(t, test.want, w.get(src, "k"))
		})
	}
}

func TestOwnWritesAreSkippedOnlyByTheirFunction(t *testing.T) {
	w := start(t)
	w.deploy("watcher", logCode)
	w.deploy("writer", `
function OnUpdate(doc, meta) {
	log("update", meta.id);
	src[meta.id] = {v: "first"};
	delete src[meta.id];
	src[meta.id] = {v: "last"};
	src["other"] = {v: "other"};
}
function OnDelete(meta) { log("delete", meta.id); src[meta.id] = {v: "restored"}; }`)

	settle := func(want string) {
		w.Wait("writer")
		w.Wait("writer")
		w.Wait("watcher")
		assert.Equal(t, `{"v":"`+want+`"}`, w.get(src, "k"))
		assert.Contains(t, w.Logged("watcher"), fmt.Sprintf(`"update" "k" "%s"`, want))
	}
	w.put("k", `{}`)
	settle("last")
	// A plain write keeps the marker, which must not hide it.
	w.put("k", `{}`)
	settle("last")
	w.remove("k")
	settle("restored")
	assert.Equal(t, []string{`"update" "k"`, `"update" "k"`, `"delete" "k"`}, w.Logged("writer"))
	assert.Contains(t, w.Logged("watcher"), `"update" "other" "other"`)
}

func TestAWriteFromAnotherDocumentsHandlerIsNeitherLostNorLeftUnhandled(t *testing.T) {
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) {
		if (meta.id === "order") { src["customer"] = {orders: 1}; return; }
		pass(doc);
		doc.enriched = true;
		src[meta.id] = doc;
	}`+gate)
	w.Wait("f")
	w.put("customer", `{"orders":0,"hold":true}`)
	w.awaitGate()
	w.put("order", `{}`)
	w.Until("the order is counted", func() bool { return w.get(src, "customer") == `{"orders":1}` })
	w.openGate()
	w.Wait("f")
	assert.Equal(t, `{"orders":1,"enriched":true}`, w.get(src, "customer"))
}

func TestACounterOnANewerVersionDoesNotHideIt(t *testing.T) {
	w := start(t)
	const code = `function OnUpdate(doc, meta) { pass(doc); log(doc.v); couchbase.increment(src, meta); }` + gate
	w.deploy("f", code)
	w.put("k", `{"v":1,"hold":true}`)
	w.awaitGate()
	before := w.highSeq(partitionOf("k"))
	w.put("k", `{"v":2}`)
	w.openGate()
	w.Wait("f")
	w.Wait("f")
	assert.Equal(t, []string{"1", "2"}, w.Logged("f"))
	assert.Equal(t, `{"v":2,"count":2}`, w.get(src, "k"))

	// A stream that brings only the last write, as DCP may, runs it in place of version 2.
	documents, err := w.Store.Documents(w.Ctx, src)
	require.NoError(t, err)
	last, err := documents.Current(w.Ctx, []byte("k"))
	require.NoError(t, err)
	origin, run := guard.Admit(w.Record("f").Deployment.ID, last, before)
	assert.True(t, run)
	assert.Equal(t, before+1, origin.Seq)
}

func TestSelfRecursion(t *testing.T) {
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) {
		log(doc.n);
		const again = {self_recursion: true};
		if (doc.n === 0) couchbase.upsert(src, meta, {n: 1}, again);
		if (doc.n === 1) couchbase.mutateIn(src, meta, [couchbase.MutateInSpec.replace("n", 2)], again);
		if (doc.n === 2) couchbase.insert(src, {id: "other"}, {n: 3}, again);
		if (doc.n === 3) {
			couchbase.replace(src, {id: meta.id}, {n: 4}, again);
			src[meta.id] = {n: 4, marked: true};
		}
		if (doc.n === 4) src[meta.id] = "done";
	}`)
	w.put("k", `{"n":0}`)
	w.Until("the chain has ended", func() bool { return w.get(src, "other") == `"done"` })
	assert.Zero(t, w.Wait("f")[schema.GuardDropped])
	assert.Equal(t, []string{"0", "1", "2", "3", "4"}, w.Logged("f"))
}
