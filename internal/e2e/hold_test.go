package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/internal/lifecycle"
	"millrace/internal/stack"
	"millrace/schema"
)

// manageBucket calls the sandbox's management API, as another administrator would.
func (w *world) manageBucket(method, path, form string) {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.Ctx, method, "http://"+w.Sandbox.MgmtAddr()+"/pools/default/buckets"+path, strings.NewReader(form))
	require.NoError(w.t, err)
	request.SetBasicAuth("admin", "secret")
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	answer, err := http.DefaultClient.Do(request)
	require.NoError(w.t, err)
	require.NoError(w.t, answer.Body.Close())
	require.Less(w.t, answer.StatusCode, 300)
}

// recreate deletes the keyspaces' bucket and makes another, with these settings.
func (w *world) recreate(settings string, keyspaces ...schema.Keyspace) {
	w.t.Helper()
	w.manageBucket(http.MethodDelete, "/"+keyspaces[0].Bucket, "")
	w.manageBucket(http.MethodPost, "", "name="+keyspaces[0].Bucket+"&"+settings)
	for _, keyspace := range keyspaces {
		require.NoError(w.t, w.Sandbox.CreateKeyspace(keyspace))
	}
	w.Until("the new bucket answers", func() bool { return w.Store.CheckKeyspace(w.Ctx, keyspaces[0]) == nil })
}

func (w *world) untilHeld(name string) {
	w.t.Helper()
	w.Until(name+" is held", func() bool {
		record := w.Record(name)
		return record.Held() != "" && record.State == schema.Paused
	})
}

func (w *world) logCount() int {
	w.t.Helper()
	logs, err := w.Catalog.Logs.List(w.Ctx, catalog.All)
	require.NoError(w.t, err)
	return len(logs)
}

func TestARecreatedSourceHoldsItsFunctions(t *testing.T) {
	o := startOnCall(t)
	o.deploy("running", `
		function OnUpdate(doc, meta) {
			if (doc.fail && !dst["mended"]) throw new Error("not yet");
			if (doc.ring) createTimer(ring, new Date(Date.now() + 1e8), "far", 1);
			log(meta.id);
		}
		function ring() { log("rang"); }`)
	o.deploy("paused", logCode)
	failing := neighbours(1000, 1)[0]
	o.put(failing, `{"fail":1}`)
	o.put("old", `{"ring":1}`)
	o.Wait("running")
	o.Wait("paused")
	o.pause("paused")
	o.says(1, "is not held", "function", "resume", "paused", "--from", "now")
	id, before := o.Record("running").Deployment.ID, len(o.Logged("paused"))

	// Fewer vBuckets than there were lanes.
	o.recreate("numVBuckets=8", src)
	o.put("new", `{}`)
	const why = "it is held: the source app.data.in has been deleted and created again"
	for _, name := range []string{"running", "paused"} {
		o.untilHeld(name)
		command := "millrace function resume " + name + " --from everything"
		o.Until("/readyz names the command", func() bool { return strings.Contains(o.readyz("secret"), command) })
		o.says(0, why, "function", "stats", name)
		o.says(1, command, "doctor")
		o.says(1, command, "function", "resume", name)
	}
	o.says(0, `"held": true`, "function", "list", "--json")
	o.says(1, "must be everything or now", "function", "resume", "running", "--from", "yesterday")
	assert.Equal(t, "503 not ready\n", o.readyz(""))
	assert.NotContains(t, o.Logged("running"), `"new"`)

	o.says(0, "running resumed", "function", "resume", "running", "--from", "everything")
	o.Wait("running")
	assert.Contains(t, o.Logged("running"), `"new"`)
	assert.Equal(t, id, o.Record("running").Deployment.ID)
	assert.Equal(t, 2, o.logCount(), "the old log stays for the function that is still held")

	o.untilPending("running", 1)
	o.plant("running", "soon", schema.Timer{Callback: "ring", Reference: "soon"})
	o.Until("a timer fires", func() bool { return strings.Contains(fmt.Sprint(o.Logged("running")), "rang") })
	require.NoError(t, o.write(dst, document("mended", `{}`)))
	assert.Equal(t, schema.RetryCounts{Succeeded: 1}, o.retryLetters("running", true))

	o.says(0, "paused resumed", "function", "resume", "paused", "--from", "now")
	o.put("later", `{"v":1}`)
	o.Wait("paused")
	assert.Equal(t, []string{`"update" "later" 1`}, o.Logged("paused")[before:])
	assert.Equal(t, 1, o.logCount())
	o.awaitReady()

	// A hold for lost history needs consent although the source is the same.
	d := o.Record("paused").Deployment
	require.NoError(t, o.Catalog.Hold(o.Ctx, d.Log.ID, d.ID, schema.Hold{Reason: "its changes were dropped"}))
	o.untilHeld("paused")
	o.says(1, "its changes were dropped", "function", "resume", "paused")
	o.says(0, "resumed", "function", "resume", "paused", "--from", "everything")
	o.Wait("paused")
	assert.Len(t, o.Logged("paused"), before+3)
	assert.Empty(t, o.Record("running").Held())

	o.recreate("numVBuckets=8", src)
	for _, name := range []string{"running", "paused"} {
		o.untilHeld(name)
		o.undeploy(name)
	}
	assert.Zero(t, o.logCount())
}

func TestASourceThatIsSwappedWhileMillraceIsDown(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	restart := func() *world { return start(t, func(o *stack.Options) { o.Dir = dir }) }
	data, aside := stack.SandboxDir(dir), filepath.Join(t.TempDir(), "aside")
	w := restart()
	w.deploy("f", logCode)
	w.put("first", `{"v":1}`)
	w.Wait("f")

	// Records as they were before logs had identities.
	w.pause("f")
	log := *w.Record("f").Deployment.Log
	_, err := w.Catalog.Logs.Modify(w.Ctx, catalog.LogKey(log), func(record *schema.LogRecord, _ bool) error {
		record.Identity = ""
		return nil
	})
	require.NoError(t, err)
	_, err = w.Catalog.Functions.Modify(w.Ctx, catalog.TextKey("f"), func(record *schema.FunctionRecord, _ bool) error {
		record.Deployment.Log.Identity = ""
		return nil
	})
	require.NoError(t, err)
	w.resume("f")
	w.Until("the log has its identity", func() bool { return *w.Record("f").Deployment.Log == log })
	require.NoError(t, w.Close())

	require.NoError(t, os.Rename(data, aside))
	w = restart()
	w.put("stranger", `{"v":1}`)
	w.untilHeld("f")
	assert.True(t, wire.HasCode(w.Functions.Begin(w.Ctx, "f", lifecycle.Resume), wire.Held))
	require.NoError(t, w.Close())

	// With its own source back, the function goes on where it was.
	require.NoError(t, os.RemoveAll(data))
	require.NoError(t, os.Rename(aside, data))
	w = restart()
	w.put("second", `{"v":2}`)
	w.resume("f")
	w.Wait("f")
	assert.Equal(t, []string{`"update" "first" 1`, `"update" "second" 2`}, w.Logged("f"))
}

func TestARestoreOntoAnotherSourceIsHeld(t *testing.T) {
	t.Parallel()
	lost := start(t)
	lost.deploy("f", logCode)
	lost.put("old", `{"v":1}`)
	lost.Wait("f")
	backup := lost.backUp()
	require.NoError(t, lost.Close())

	w := start(t)
	w.put("new", `{"v":2}`)
	_, err := w.restorer().Restore(w.Ctx, bytes.NewReader(backup))
	require.NoError(t, err)
	w.untilHeld("f")
	assert.Empty(t, w.Logged("f"))
	require.NoError(t, w.Functions.Release(w.Ctx, "f", false))
	w.Wait("f")
	assert.Equal(t, []string{`"update" "new" 2`}, w.Logged("f"))
}
