package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/schema"
)

var cursorAware = setting("cursor_aware", true)

func (w *world) current(key string) *schema.Change {
	w.t.Helper()
	documents, err := w.Store.Documents(w.Ctx, src)
	require.NoError(w.t, err)
	current, err := documents.Current(w.Ctx, []byte(key))
	require.NoError(w.t, err)
	return current
}

func TestCursorIsStoredBeforeTheHandlerRuns(t *testing.T) {
	w := start(t)
	expiry := uint32(time.Now().Add(time.Hour).Unix())
	require.NoError(t, w.write(src, store.Write{Key: []byte("k"), Body: []byte("1"), Expiry: expiry}))
	written := w.current("k")
	w.deploy("f", `function OnUpdate(doc, meta) { log(meta.cas); }`, cursorAware)
	w.Wait("f")
	assert.EqualValues(t, 1, w.Wait("f")[schema.UpdateSuccess])

	current := w.current("k")
	var cursors map[string]struct{ CAS, PCAS string }
	require.NoError(t, json.Unmarshal(current.Xattrs.Get("_checkpoints"), &cursors))
	own := cursors[w.Record("f").Deployment.ID]
	assert.Equal(t, written.CAS, schema.ParseMacroCAS(own.PCAS))
	assert.Equal(t, current.CAS, schema.ParseMacroCAS(own.CAS))
	assert.Equal(t, []string{fmt.Sprintf(`"%d"`, current.CAS)}, w.Logged("f"))
	assert.Equal(t, expiry, current.Expiry)

	w.undeploy("f")
	w.put("k", "2")
	w.deploy("g", `function OnUpdate() {}`, cursorAware)
	w.Wait("g")
	cursors = nil
	require.NoError(t, json.Unmarshal(w.current("k").Xattrs.Get("_checkpoints"), &cursors))
	assert.Len(t, cursors, 1, "the cursor on the earlier version is removed")
}

func TestCursorAwareFunctionsEachRunAVersionOnce(t *testing.T) {
	w := start(t)
	names := []string{"a", "b", "c"}
	for _, name := range names {
		w.deploy(name, `function OnUpdate() {}`, cursorAware)
	}
	w.fill(200, 1)
	// Each round can wake the others once more.
	for range len(names) + 1 {
		for _, name := range names {
			w.Wait(name)
		}
	}
	for _, name := range names {
		assert.EqualValues(t, 200, w.Wait(name)[schema.UpdateSuccess], name)
	}

	w.deploy("enrich", `function OnUpdate(doc, meta) { doc.enriched = (doc.enriched ?? 0) + 1; src[meta.id] = doc; }`, cursorAware)
	w.fill(200, 2)
	for range len(names) + 1 {
		for _, name := range append(names, "enrich") {
			w.Wait(name)
		}
	}
	for key, body := range w.dump(src) {
		assert.Contains(t, body, `"v":2,"enriched":1}`, key)
	}
}

func TestCursorDoesNotHideAnUnfinishedEvent(t *testing.T) {
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) {
		if (!dst.begun) { dst.begun = true; log("first", meta.event_id); for (;;); }
		log("again", meta.event_id);
	}`, cursorAware)
	w.put("k", "1")
	w.Until("the handler has begun", func() bool { return len(w.Logged("f")) == 1 })
	w.killWorker("f")
	w.Wait("f")
	lines := w.Logged("f")
	require.Len(t, lines, 2)
	assert.Equal(t, `"again"`+lines[0][len(`"first"`):], lines[1])
}
