package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	w.until("the handler is at the gate", func() bool { return w.get(dst, "waiting") != "" })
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
		"write after update":  {`doc.seen = doc.v; src[meta.id] = doc;`, `{"v":2,"seen":2}`, func(w *world) { w.put("k", `{"v":2}`) }},
		"write after delete":  {`doc.seen = doc.v; src[meta.id] = doc;`, ``, func(w *world) { w.remove("k") }},
		"delete after update": {`if (doc.v === 1) delete src[meta.id];`, `{"v":2}`, func(w *world) { w.put("k", `{"v":2}`) }},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.deploy("f", `function OnUpdate(doc, meta) { pass(doc); `+test.code+` }`+gate)
			w.put("k", `{"v":1,"hold":true}`)
			w.awaitGate()
			test.overtake(w)
			w.openGate()
			assert.EqualValues(t, 1, w.wait("f")[schema.GuardDropped])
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
		w.wait("writer")
		w.wait("writer")
		w.wait("watcher")
		assert.Equal(t, `{"v":"`+want+`"}`, w.get(src, "k"))
		assert.Contains(t, w.logged("watcher"), fmt.Sprintf(`"update" "k" "%s"`, want))
	}
	w.put("k", `{}`)
	settle("last")
	// A plain write keeps the marker, which must not hide it.
	w.put("k", `{}`)
	settle("last")
	w.remove("k")
	settle("restored")
	assert.Equal(t, []string{`"update" "k"`, `"update" "k"`, `"delete" "k"`}, w.logged("writer"))
	assert.Contains(t, w.logged("watcher"), `"update" "other" "other"`)
}

func TestAWriteFromAnotherDocumentsHandlerIsNeitherLostNorLeftUnhandled(t *testing.T) {
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) {
		if (meta.id === "order") { src["customer"] = {orders: 1}; return; }
		pass(doc);
		doc.enriched = true;
		src[meta.id] = doc;
	}`+gate)
	w.wait("f")
	w.put("customer", `{"orders":0,"hold":true}`)
	w.awaitGate()
	w.put("order", `{}`)
	w.until("the order is counted", func() bool { return w.get(src, "customer") == `{"orders":1}` })
	w.openGate()
	w.wait("f")
	assert.Equal(t, `{"orders":1,"enriched":true}`, w.get(src, "customer"))
}
