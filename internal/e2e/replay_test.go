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
	status = cli.Run(o.ctx, append([]string{"function", "replay"}, args...), cli.Process{Stdout: &out, Stderr: &errs, Getenv: func(name string) string { return env[name] }})
	return out.String(), errs.String(), status
}

func (o operator) replay(args ...string) (report wire.Replay) {
	o.t.Helper()
	stdout, stderr, status := o.try(append(args, "--json")...)
	require.Zero(o.t, status, stderr)
	require.NoError(o.t, json.Unmarshal([]byte(stdout), &report))
	return report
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
	require.NoError(o.t, o.functions.Save(o.ctx, define(name, code, edits...)))
}

// now is a time after all changes so far were handled.
func (o operator) now(name string) string {
	o.wait(name)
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
	o.wait("f")
	o.put("doc1", `{"v":3}`)
	o.remove("doc2")
	o.put("late", `{"v":1}`)
	counters, called := o.wait("f"), calls.Load()

	assert.Regexp(t, `reaches back only to 20\d\d-(?s:.*)replay f --catch-up`, o.refused("f", "--since", "1h"))
	assert.Contains(t, o.refused("f", "--since", "yesterday"), `since is "yesterday"`)
	assert.Contains(t, o.refused("f", "--since", until, "--until", since), "must be later than")
	assert.Contains(t, o.refused("f", "--since", "start", "--catch-up"), "takes neither")
	assert.Contains(t, o.refused("f", "--status"), "has no replay")

	o.mend("f", fmt.Sprintf(code, ""), calling(hook.URL))
	assert.Equal(t, wire.ReplayPaused, o.replay("f", "--since", since, "--until", until, "--no-curl").State)
	assert.Contains(t, o.refused("f", "--since", "start"), "replay f --cancel")
	o.resume("f")
	assert.Equal(t, counters, o.wait("f"))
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
	assert.Equal(t, counters, o.wait("f"))
	o.put("new", `{}`)
	assert.Equal(t, counters[schema.UpdateSuccess]+1, o.wait("f")[schema.UpdateSuccess])
	assert.Equal(t, called+2, calls.Load())
}
