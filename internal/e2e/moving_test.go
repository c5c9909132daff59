package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/internal/cli"
	"millrace/internal/client"
	"millrace/internal/eventlog"
	"millrace/internal/storage"
	"millrace/internal/store"
	"millrace/schema"
)

// function runs millrace function, which must succeed.
func (o operator) function(args ...string) string {
	o.t.Helper()
	output, status := o.tryFunction(args...)
	require.Zero(o.t, status, output)
	return output
}

func (o operator) tryFunction(args ...string) (output string, status int) {
	var out strings.Builder
	env := map[string]string{"MILLRACE_URL": o.url, "MILLRACE_PASSWORD": "secret"}
	status = cli.Run(o.Ctx, append([]string{"function"}, args...), cli.Process{Stdout: &out, Stderr: &out, Getenv: func(name string) string { return env[name] }})
	return out.String(), status
}

func (o operator) imports(fn schema.Function) {
	o.t.Helper()
	export, err := json.Marshal([]schema.Function{fn})
	require.NoError(o.t, err)
	path := filepath.Join(o.t.TempDir(), "export.json")
	require.NoError(o.t, os.WriteFile(path, export, 0o600))
	o.function("import", path)
}

// eventing is a function in Couchbase, which writes its marker field by field.
type eventing struct {
	version, exportedID, fiid string
	marksCAS                  bool
}

func (e eventing) exported(fn *schema.Function) {
	fn.Version, fn.HandlerUUID, fn.InstanceID = e.version, 3120947, e.exportedID
}

func (e eventing) write(w *world, key, body string) {
	w.t.Helper()
	field := func(name, value string) store.Edit {
		return store.Edit{Op: store.UpsertPath, Path: store.Path{Text: "_eventing." + name, Xattr: true}, Value: []byte(`"` + value + `"`), CreatePath: true, Macro: value[0] == '$'}
	}
	edits := []store.Edit{field("fiid", e.fiid), field("seqno", "${Mutation.seqno}"), field("crc", "${Mutation.value_crc32c}")}
	if e.marksCAS {
		edits = append(edits, field("cas", "${Mutation.CAS}"))
	}
	edits = append(edits, store.Edit{Op: store.ReplacePath, Value: []byte(body)})
	require.NoError(w.t, w.write(src, store.Write{Op: store.Mutate, Key: []byte(key), Edits: edits}))
}

var eventing76 = eventing{"evt-7.6.2-3721-ee", "Zq*4a1", "3120947-Zq*4a1", true}

func TestAFunctionTakesOverFromCouchbase(t *testing.T) {
	t.Parallel()
	o := operate(start(t))
	const code = `function OnUpdate(doc, meta) { log(meta.id, doc.v); doc.seen = doc.v; src[meta.id] = doc; }
		function OnDelete(meta) { log(meta.id, "deleted"); }`
	for name, old := range map[string]eventing{
		// It was saved and deployed again after the export.
		"v65": {"evt-6.5.0-4960-ee", "earlier", "3120947-k&9Xb2", false},
		"v76": eventing76,
		"v80": {"evt-7.0.0-0000-ee", "3120947-u81Lm0", "3120947-u81Lm0", true},
	} {
		key := func(role string) string { return name + role }
		logged := func(write func()) { write(); o.awaitLog(name) }
		for _, role := range []string{"drained", "archived", "stale", "foreign", "hidden"} {
			o.put(key(role), `{"v":1}`)
		}
		o.imports(define(name, code, old.exported))
		require.NoError(t, o.Functions.Save(o.Ctx, define(name, code)), "a definition without ids keeps the predecessor")
		assert.Contains(t, o.function("deploy", name, "--from", "now", "--paused"), "handleruuid 3120947")

		logged(func() { old.write(o.world, key("drained"), `{"v":1,"seen":1}`) })
		logged(func() {
			require.NoError(t, o.write(src, store.Write{Op: store.Delete, Key: []byte(key("archived")), Mark: &schema.Mark{Instance: old.fiid}}))
		})
		logged(func() {
			eventing{fiid: "31209470-other", marksCAS: old.marksCAS}.write(o.world, key("foreign"), `{"v":7}`)
		})
		// The old function answers version 1 on top of version 2, and stops before it has seen that.
		logged(func() { o.put(key("stale"), `{"v":2}`) })
		logged(func() { old.write(o.world, key("stale"), `{"v":2,"seen":1}`) })
		o.resume(name)
		assert.Equal(t, uint64(1), o.Wait(name)[schema.DeletionsSuppressed], name)
		assert.ElementsMatch(t, []string{`"` + key("foreign") + `" 7`, `"` + key("stale") + `" 2`, `"` + key("stale") + `" 2`}, o.Logged(name))
		assert.JSONEq(t, `{"v":2,"seen":2}`, o.get(src, key("stale")))

		// The same again, but the source sends only the old function's write.
		o.pause(name)
		logged(func() {
			o.put(key("hidden"), `{"v":2}`)
			old.write(o.world, key("hidden"), `{"v":2,"seen":1}`)
			o.put(key("drained"), `{"v":3}`) // It keeps the marker.
		})
		o.trimAll(name)
		o.resume(name)
		o.Wait(name)
		assert.ElementsMatch(t, []string{`"` + key("hidden") + `" 2`, `"` + key("drained") + `" 3`}, o.Logged(name)[3:])
		assert.JSONEq(t, `{"v":2,"seen":2}`, o.get(src, key("hidden")))
		assert.JSONEq(t, `{"v":3,"seen":3}`, o.get(src, key("drained")))
		o.undeploy(name)
	}

	// Only a deploy that is made for it takes over.
	o.function("deploy", "v76", "--from", "now")
	eventing76.write(o.world, "v76drained", `{"v":4}`)
	o.Wait("v76")
	assert.JSONEq(t, `{"v":4,"seen":4}`, o.get(src, "v76drained"))
}

func (w *world) trimAll(name string) {
	log := *w.Record(name).Deployment.Log
	for lane := range log.Lanes {
		end, err := eventlog.Lane(w.JetStream, log, lane).End(w.Ctx)
		require.NoError(w.t, err)
		if end.Seq > 0 {
			require.NoError(w.t, eventlog.TrimLane(w.Ctx, w.JetStream, w.Catalog, log, lane, end.Seq))
		}
	}
}

// rearmCode is held at the document that has hold, until dst has open.
const rearmCode = `
function OnUpdate(doc, meta) {
	if (doc.hold) while (!dst["open"]);
	if (doc.v === "broken") throw new Error("broken");
	dst["ran:" + meta.id] = doc.v;
	curl("POST", api, {path: "/" + meta.id});
	if (dst["ran:" + meta.id] === doc.v) createTimer(ring, new Date(doc.due || "2099-01-01"), meta.id, doc.v);
}
function OnDelete(meta) { dst["ran:" + meta.id] = "deleted"; cancelTimer(ring, meta.id); }
function ring() { dst["rang"] = true; }`

func (o operator) rearmed(name string) schema.RearmProgress {
	o.t.Helper()
	status, err := client.New(o.url, wire.User, "secret").Status(o.Ctx, name)
	require.NoError(o.t, err)
	return *status.Rearm
}

func (o operator) timerContexts(name string) map[string]string {
	o.t.Helper()
	listing, err := client.New(o.url, wire.User, "secret").Timers(o.Ctx, name, client.TimerFilter{Limit: 1000})
	require.NoError(o.t, err)
	contexts := map[string]string{}
	for _, timer := range listing.Timers {
		contexts[timer.Reference] = string(timer.Context)
	}
	return contexts
}

func TestRearmingTimersRunsNothingElseAndLosesNoChange(t *testing.T) {
	t.Parallel()
	o := operate(start(t))
	calls, api := startHook(t, func(http.ResponseWriter, string, int) {})
	const count, sinceMark = 200, 500
	o.fill(count, 1)
	near := neighbours(9, 3)
	o.put(near[0], `{"v":1}`)
	o.put(near[1], `{"v":1,"hold":true}`)
	o.put("overdue", `{"v":1,"due":"2001-01-01"}`)
	o.put("broken", `{"v":"broken"}`)
	o.put("missed", `{"v":1}`)
	o.put("gone", `{"v":1}`)
	o.remove("gone")
	o.imports(define("f", rearmCode, api, eventing76.exported, setting("worker_count", 4)))
	refusal, _ := o.tryFunction("deploy", "f", "--rearm-timers", "--from", "everything")
	assert.Contains(t, refusal, "starts from now")
	assert.Contains(t, o.function("deploy", "f", "--from", "now", "--paused"), "pending timers go")
	o.undeploy("f")
	assert.NotContains(t, o.function("deploy", "f", "--from", "now", "--paused", "--rearm-timers"), "Warning")
	assert.Contains(t, o.function("list"), "rearming timers (0%)")

	o.put("doc0", `{"v":2}`)
	o.remove("doc1")
	o.awaitLog("f")
	eventing76.write(o.world, "doc2", `{"v":3}`)
	o.awaitLog("f")
	eventing76.write(o.world, "missed", fmt.Sprintf(`{"v":1,"due":%d}`, time.Now().UnixMilli()+sinceMark))
	// The function's own write, as from a timer, hides an application's version from the pass.
	o.put("doc3", `{"v":2}`)
	o.awaitLog("f")
	require.NoError(t, o.write(src, store.Write{Key: []byte("doc3"), Body: []byte(`{"v":2}`), Mark: &schema.Mark{Instance: o.Record("f").Deployment.ID}}))
	o.awaitLog("f")

	time.Sleep(sinceMark * time.Millisecond) // The timer falls due while nothing runs.
	o.resume("f")
	o.Until("all but the held lane have passed", func() bool { return o.rearmed("f").Percent >= 93 })
	o.killWorker("f")
	kept := o.highSeq(9)
	o.Sandbox.HoldPersistence(src.Bucket)
	o.put(near[0], `{"v":"lost"}`)
	o.awaitLog("f")
	require.NoError(t, o.Sandbox.Failover(src.Bucket, 9, kept))
	o.Sandbox.ReleasePersistence(src.Bucket)
	o.put(near[2], `{"v":2}`)
	assert.False(t, o.rearmed("f").Done)
	require.NoError(t, o.Functions.Begin(o.Ctx, "f", "pause"))
	o.openGate()
	o.Until("f is paused", func() bool { return o.Record("f").State == schema.Paused })
	o.resume("f")
	o.Wait("f")

	o.Until("the timer that fell due before the pass has fired", func() bool { return o.timerContexts("f")["missed"] == "" })
	ran := map[string]string{"open": "true", "rang": "true", "ran:doc0": "2", "ran:doc1": `"deleted"`, "ran:doc3": "2", "ran:" + near[2]: "2"}
	assert.Equal(t, ran, o.dump(dst))
	assert.ElementsMatch(t, []string{"/doc0", "/doc3", "/" + near[2]}, slices.Compact(slices.Sorted(slices.Values(calls.paths))))
	want := map[string]string{near[0]: "1", near[1]: "1", near[2]: "2", "doc0": "2", "doc2": "3", "doc3": "2"}
	for i := 4; i < count; i++ {
		want[fmt.Sprint("doc", i)] = "1"
	}
	assert.Equal(t, want, o.timerContexts("f"))
	pass := o.rearmed("f")
	assert.InDelta(t, count+2, pass.Armed, 1, "the failover can repeat two documents")
	assert.Equal(t, schema.RearmProgress{Done: true, Percent: 100,
		RearmCounts: schema.RearmCounts{Documents: pass.Armed + 2, Failed: 1, Armed: pass.Armed, PastDue: 1, Missed: 1}}, pass)
	assert.Empty(t, o.lettersOf("f"))

	o.undeploy("f")
	assert.Contains(t, o.function("deploy", "f", "--from", "everything", "--paused"), "Warning: f calls curl")
	o.undeploy("f")
	assert.NotContains(t, o.function("deploy", "f", "--paused", "--yes"), "Warning")
}

func TestRearmingTimersFromATable(t *testing.T) {
	t.Parallel()
	w, db := startWithTables(t, `CREATE TABLE jobs (id int PRIMARY KEY, v int, hold boolean); CREATE TABLE audit (id int);
		INSERT INTO jobs SELECT i, 1, i = 99 FROM generate_series(1, 100) i`)
	o := operate(w)
	_, api := startHook(t, func(http.ResponseWriter, string, int) {})
	code := strings.Replace(rearmCode, "curl(", `N1QL("INSERT INTO audit VALUES (" + doc.id + doc.v + ")"); curl(`, 1)
	o.imports(define("f", code, api, onTable("src", "jobs"), setting("worker_count", 4)))
	o.function("deploy", "f", "--paused", "--rearm-timers")
	db.Exec(`UPDATE jobs SET v = 2 WHERE id IN (1, 99); DELETE FROM jobs WHERE id = 2`)
	o.awaitLog("f")
	db.Exec(`DELETE FROM jobs WHERE id = 3`)
	o.resume("f")
	o.Until("all but the held lane have passed", func() bool { return o.rearmed("f").Percent >= 93 })
	// The held lane's copy is past these changes, which it has yet to run.
	o.Until("the held lane has stored its place", func() bool {
		lanes, err := o.Catalog.Lanes.List(o.Ctx, catalog.Under(o.Record("f").Deployment.ID))
		return err == nil && slices.ContainsFunc(lanes, func(lane catalog.Entry[schema.LaneRecord]) bool { return lane.Value.Positions[0].Copy != "" })
	})
	stored := storage.Log{Log: *o.Record("f").Deployment.Log, JetStream: o.JetStream, Catalog: o.Catalog}
	require.NoError(t, stored.Expire(o.Ctx, time.Now()))
	db.Exec(`UPDATE jobs SET v = 3, hold = false WHERE id = 99`)
	o.killWorker("f")
	o.openGate()
	o.Wait("f")

	assert.Equal(t, map[string]string{"open": "true", "ran:1": "2", "ran:2": `"deleted"`, "ran:3": `"deleted"`, "ran:99": "3"}, o.dump(dst))
	want := map[string]string{"1": "2"}
	for i := 4; i <= 100; i++ {
		want[fmt.Sprint(i)] = "1"
	}
	want["99"] = "3"
	assert.Equal(t, want, o.timerContexts("f"))
	db.Exec(`DO $$ BEGIN ASSERT (SELECT array_agg(DISTINCT id ORDER BY id) FROM audit) = '{12,992,993}'; END $$`)
}
