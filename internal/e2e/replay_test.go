package e2e

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api"
	"millrace/internal/api/wire"
	"millrace/internal/cli"
	"millrace/internal/sandbox/querytest"
	"millrace/schema"
)

// operator runs millrace function replay against a world.
type operator struct {
	*world
	url string
}

func operate(w *world) operator {
	server := httptest.NewServer(api.New(api.Options{Catalog: w.Catalog, Store: w.Store, Deployments: w.Deployments, Password: "secret", Logger: slog.New(slog.DiscardHandler)}))
	w.t.Cleanup(server.Close)
	return operator{w, server.URL}
}

func (o operator) try(args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	env := map[string]string{"MILLRACE_URL": o.url, "MILLRACE_PASSWORD": "secret"}
	status = cli.Run(o.Ctx, append([]string{"function", "replay"}, args...), cli.Process{Stdout: &out, Stderr: &errs, Getenv: func(name string) string { return env[name] }})
	return out.String(), errs.String(), status
}

func (o operator) replay(args ...string) (report wire.Replay) {
	o.t.Helper()
	o.decode(&report, args)
	return report
}

type preview struct {
	schema.RehearsalTotals
	Effects []schema.Effect
	Warning string
}

func (o operator) dryRun(args ...string) (report preview) {
	o.t.Helper()
	o.decode(&report, append(args, "--dry-run"))
	return report
}

func (o operator) decode(into any, args []string) {
	o.t.Helper()
	stdout, stderr, status := o.try(append(args, "--json")...)
	require.Zero(o.t, status, stderr)
	require.NoError(o.t, json.Unmarshal([]byte(stdout), into))
}

func (o operator) refused(args ...string) string {
	o.t.Helper()
	_, stderr, status := o.try(args...)
	require.NotZero(o.t, status)
	return stderr
}

// mend leaves the function paused with new code.
func (o operator) mend(name, code string, edits ...func(*schema.Function)) {
	o.t.Helper()
	o.pause(name)
	require.NoError(o.t, o.Functions.Save(o.Ctx, define(name, code, edits...)))
}

// now is a time after all changes so far were handled.
func (o operator) now(name string) string {
	o.Wait(name)
	return time.Now().Format(time.RFC3339Nano)
}

func calling(url string) func(*schema.Function) {
	return func(fn *schema.Function) {
		fn.Config.URLs = []schema.URLBinding{{Alias: "hook", URL: url, Auth: "no-auth"}}
	}
}

func TestReplayRepairsWhatABugDid(t *testing.T) {
	const code = `function OnUpdate(doc, meta) { %s; dst[meta.id] = doc; curl("POST", hook, {body: meta.id}); }
		function OnDelete(meta) { delete dst[meta.id]; }`
	var calls atomic.Int64
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer hook.Close()
	o := operate(start(t))
	o.put("backfilled", `{"v":1}`)
	o.deploy("f", fmt.Sprintf(code, `if (doc.n % 10 === 0) throw new Error("bug"); doc.v = "wrong"`), calling(hook.URL))
	o.put("early", `{"v":1}`)
	since := o.now("f")
	o.fill(100, 1)
	until := o.now("f")
	o.put("doc1", `{"v":2}`)
	o.Wait("f")
	o.put("doc1", `{"v":3}`)
	o.remove("doc2")
	o.put("late", `{"v":1}`)
	counters, called := o.Wait("f"), calls.Load()

	assert.Regexp(t, `reaches back only to 20\d\d-(?s:.*)replay f --catch-up`, o.refused("f", "--since", "1h"))
	assert.Contains(t, o.refused("f", "--since", "2d"), "not to "+time.Now().UTC().AddDate(0, 0, -2).Format("2006-01-"))
	assert.Contains(t, o.refused("f", "--since", "yesterday"), `since is "yesterday"`)
	assert.Contains(t, o.refused("f", "--since", until, "--until", since), "must be later than")
	assert.Contains(t, o.refused("f", "--since", "start", "--catch-up"), "takes neither")
	assert.Contains(t, o.refused("f", "--status"), "has no replay")

	o.mend("f", fmt.Sprintf(code, ""), calling(hook.URL))
	before, logged := o.dump(dst), o.Logged("f")
	preview := o.dryRun("f", "--since", since, "--until", until, "--limit", "3")
	assert.Equal(t, schema.RehearsalTotals{ReplayCounts: schema.ReplayCounts{Events: 102, Latest: 2}, Writes: 102, Calls: 101}, preview.RehearsalTotals)
	assert.Len(t, preview.Effects, 6)
	assert.Equal(t, []schema.Effect{
		{Kind: "write", Event: "backfilled", Operation: "upsert", Keyspace: dst.String(), Key: "backfilled", Body: `{"v":1}`},
		{Kind: "curl", Event: "backfilled", Operation: "POST", URL: hook.URL, Body: "backfilled"},
	}, o.dryRun("f", "--catch-up", "--key-prefix", "back").Effects)
	assert.Equal(t, before, o.dump(dst))
	assert.Equal(t, logged, o.Logged("f"))

	assert.Equal(t, wire.ReplayPaused, o.replay("f", "--since", since, "--until", until, "--no-curl").State)
	assert.Contains(t, o.refused("f", "--since", "start"), "replay f --cancel")
	o.resume("f")
	assert.Equal(t, counters, o.Wait("f"))
	report := o.replay("f", "--status")
	assert.Equal(t, wire.ReplayDone, report.State)
	assert.Equal(t, schema.ReplayCounts{Events: 102, Latest: 2, CallsHeld: 101}, report.ReplayCounts)
	assert.Equal(t, called, calls.Load())
	want := o.dump(src)
	for _, key := range []string{"backfilled", "early", "late"} {
		want[key] = `{"v":"wrong"}`
	}
	assert.Equal(t, want, o.dump(dst))

	assert.Equal(t, schema.ReplayCounts{Events: 1}, o.replay("f", "--since", "start", "--key-prefix", "la").ReplayCounts)
	assert.Equal(t, called+1, calls.Load())
	assert.JSONEq(t, `{"v":1}`, o.get(dst, "late"))

	assert.Equal(t, schema.ReplayCounts{Events: 103, CallsHeld: 102}, o.replay("f", "--catch-up", "--no-curl").ReplayCounts)
	assert.Equal(t, o.dump(src), o.dump(dst))
	assert.Equal(t, counters, o.Wait("f"))
	o.put("new", `{}`)
	assert.Equal(t, counters[schema.UpdateSuccess]+1, o.Wait("f")[schema.UpdateSuccess])
	assert.Equal(t, called+2, calls.Load())
}

func TestAReplayWarnsOfABackfillInItsRange(t *testing.T) {
	const code = `function OnUpdate(doc, meta) { dst[meta.id] = doc; }`
	o := operate(start(t))
	o.put("old", `{}`)
	o.deploy("first", code, setting(schema.StreamBoundary, schema.BoundaryFromNow))
	before := o.now("first")
	o.deploy("f", code)
	after := o.now("f")
	o.put("new", `{}`)
	o.Wait("f")

	assert.Equal(t, wire.ReplayBackfilled, o.dryRun("f", "--since", before).Warning)
	report := o.replay("f", "--since", before)
	assert.Equal(t, uint64(1), report.Events)
	assert.Equal(t, wire.ReplayBackfilled, report.Warning)
	assert.Empty(t, o.replay("f", "--since", after).Warning)
	assert.Empty(t, o.replay("f", "--catch-up").Warning)
	assert.Empty(t, o.replay("first", "--since", "start").Warning)
}

func TestReplayAndTheSource(t *testing.T) {
	o := operate(start(t))
	edit := func(name string, versions int) {
		for v := 1; v <= versions; v++ {
			o.put(name, fmt.Sprintf(`{"v":%d}`, v))
			o.Wait(name)
		}
	}
	fromNow := setting(schema.StreamBoundary, schema.BoundaryFromNow)

	o.deploy("enrich", `function OnUpdate(doc, meta) { doc.total = "wrong"; src[meta.id] = doc; }`, fromNow)
	edit("enrich", 2)
	o.mend("enrich", `function OnUpdate(doc, meta) { log(doc.v); doc.total = doc.v; src[meta.id] = doc; if (doc.v === 1) throw new Error("old"); }`)
	o.resume("enrich")
	want := schema.ReplayCounts{Events: 2, Failed: 1, GuardDropped: 1, DroppedKeys: []string{"enrich"}}
	tried := o.dryRun("enrich", "--since", "start")
	assert.Equal(t, schema.RehearsalTotals{ReplayCounts: want, Writes: 1, LogLines: 2}, tried.RehearsalTotals)
	var kinds []string
	for _, effect := range tried.Effects {
		kinds = append(kinds, effect.Kind)
	}
	assert.Equal(t, []string{"log", "dropped", "failure", "log", "write"}, kinds)
	assert.JSONEq(t, `{"v":2,"total":"wrong"}`, o.get(src, "enrich"))
	assert.Empty(t, o.Logged("enrich"))
	assert.Equal(t, want, o.replay("enrich", "--since", "start").ReplayCounts)
	assert.JSONEq(t, `{"v":2,"total":2}`, o.get(src, "enrich"))
	o.undeploy("enrich")

	o.deploy("archive", `function OnUpdate(doc, meta) { dst[meta.id] = doc; delete src[meta.id]; }`, fromNow)
	edit("archive", 1)
	until := o.now("archive")
	edit("archive", 2)
	assert.Equal(t, schema.ReplayCounts{Events: 1, Latest: 1, Replaced: 1}, o.replay("archive", "--since", "start", "--until", until).ReplayCounts)
	assert.JSONEq(t, `{"v":2}`, o.get(dst, "archive"))
	o.undeploy("archive")

	o.deploy("cursor", mirrorCode, fromNow, setting("cursor_aware", true))
	edit("cursor", 3)
	want = schema.ReplayCounts{Events: 3}
	assert.Equal(t, want, o.dryRun("cursor", "--since", "start").ReplayCounts)
	assert.Equal(t, want, o.replay("cursor", "--since", "start").ReplayCounts)
	assert.JSONEq(t, `{"v":3}`, o.get(dst, "cursor"))
}

func TestDryRunHoldsBackEditsAndQueries(t *testing.T) {
	o := operate(start(t))
	service, err := querytest.Start(querytest.Options{User: "admin", Password: "secret",
		Answer: func(*querytest.Request) querytest.Reply { return querytest.Rows(`{"n":7}`) }})
	require.NoError(t, err)
	defer service.Close()
	o.Sandbox.AdvertiseQueries(service.Port())
	o.deploy("f", `function OnUpdate(doc, meta) {}`)
	o.put("a", `{}`)
	o.Wait("f")
	o.mend("f", `function OnUpdate(doc, meta) {
		var rows = SELECT n FROM other;
		for (var row of rows) dst.copy = row;
		couchbase.mutateIn(dst, {id: "copy"}, [couchbase.MutateInSpec.upsert("m", 8)]);
		DELETE FROM other;
		log(dst.copy.n + dst.copy.m);
	}`)
	var listed []string
	for _, effect := range o.dryRun("f", "--since", "start").Effects {
		listed = append(listed, effect.Kind+" "+strings.Trim(effect.Body, " ;"))
	}
	assert.Equal(t, []string{`write {"n":7}`, `write [{"op":"upsert","path":"m","value":8}]`, "query DELETE FROM other", "log 15"}, listed)
	assert.Empty(t, o.get(dst, "copy"))
	require.NotEmpty(t, service.Requests())
	for _, request := range service.Requests() {
		assert.Contains(t, request.Statement, "SELECT")
		assert.Equal(t, "true", string(request.Fields["readonly"]))
	}

	o.Consumer.Stop()
	assert.Contains(t, o.refused("f", "--since", "start", "--dry-run"), "no consumer is running")
}
