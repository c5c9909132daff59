package api

import (
	"context"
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

	"millrace/internal/api/wire"
	"millrace/schema"
)

// coded is the function f, with the bindings src and dst, and hook if it is given a URL.
func coded(code, hook string, fields ...string) string {
	quoted, _ := json.Marshal(code)
	if hook != "" {
		hook = `, "curl": [{"value": "hook", "hostname": "` + hook + `", "auth_type": "bearer", "bearer_key": "hunter2"}]`
	}
	config := `"depcfg": {"source_bucket": "in", "metadata_bucket": "meta", "buckets": [
		{"alias": "src", "bucket_name": "in", "access": "rw"}, {"alias": "dst", "bucket_name": "out", "access": "rw"}]` + hook + `}`
	return "{" + strings.Join(append([]string{`"appname": "f"`, `"appcode": ` + string(quoted), config}, fields...), ", ") + "}"
}

func with(definition, event string) string { return `{"function": ` + definition + `, ` + event + `}` }

func (h harness) try(body string) (tried wire.Tried, effects []string) {
	h.t.Helper()
	response := h.send("POST F/f/try", strings.NewReader(body))
	require.Equal(h.t, http.StatusOK, response.Code, response.Body.String())
	require.NotContains(h.t, response.Body.String(), "hunter2")
	require.NoError(h.t, json.Unmarshal(response.Body.Bytes(), &tried))
	for _, e := range tried.Effects {
		parts := []string{e.Kind, e.Operation, e.Callback, e.Key, e.URL, e.Params}
		if e.Before != nil {
			parts = append(parts, "was "+e.Before.Body)
		}
		if e.After != nil {
			e.Body = e.After.Body
		}
		effects = append(effects, strings.Join(strings.Fields(strings.Join(append(parts, e.Body), " ")), " "))
	}
	return tried, effects
}

func TestTry(t *testing.T) {
	t.Parallel()
	h := start(t)
	var calls atomic.Int64
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer hook.Close()
	busy := coded(`function OnUpdate(doc, meta) {
		log(meta.operation, src[meta.id]);
		doc.n++;
		src[meta.id] = doc;
		couchbase.mutateIn(src, {id: meta.id}, [couchbase.MutateInSpec.upsert("m", 1)]);
		dst.copy = src[meta.id];
		createTimer(later, new Date(4e12), "ref", {n: dst.copy.n});
		cancelTimer(later, "ref");
		curl("POST", hook, {path: "/x", params: {n: doc.n}, body: "hi"});
	}
	function OnDelete(meta, options) { log(options.expired, src[meta.id]); delete dst.old; }
	function later() {}`, strings.Replace(hook.URL, "//", "//me:hunter2@", 1))
	h.play([]step{
		{"PUT /api/v1/document?keyspace=in&key=k", `{"n":1,"id":18446744073709551615}`, 200, ""},
		{"PUT /api/v1/document?keyspace=out&key=old", `{}`, 200, ""},
	})

	tried, effects := h.try(with(busy, `"key": "k"`))
	assert.Equal(t, schema.TrialResult{Outcome: "succeeded"}, tried.TrialResult)
	const id = `,"id":18446744073709551615`
	assert.Equal(t, []string{`log "insert" {"n":1,"id":18446744073709552000}`, `write upsert k was {"n":1` + id + `} {"n":2` + id + `}`,
		`write mutateIn k was {"n":2` + id + `} {"n":2` + id + `,"m":1}`, `write upsert copy {"n":2` + id + `,"m":1}`,
		`createTimer later ref {"n":2}`, `cancelTimer later ref`, "curl POST " + hook.URL + "/x n=2 hi"}, effects)
	_, effects = h.try(with(busy, `"key": "k", "document": {"n": 7}`))
	assert.Equal(t, []string{`log "update" {"n":7}`, `write upsert k was {"n": 7} {"n":8}`}, effects[:2])
	_, effects = h.try(with(busy, `"key": "k", "event": "expiry"`))
	assert.Equal(t, []string{"log true undefined", "write delete old was {}"}, effects)
	assert.Zero(t, calls.Load())

	plain := defined("f")
	h.play([]step{
		{"GET /api/v1/document?keyspace=in&key=k", "", 200, `{"n":1,`},
		{"GET /api/v1/document?keyspace=out&key=copy", "", 404, ""},
		{"GET /api/v1/document?keyspace=out&key=old", "", 200, ""},
		{"GET F/f", "", 404, ""},
		{"POST F/f/try", with(plain, `"key": "k", "event": "delete"`), 200, `"outcome":"unhandled"`},
		{"POST F/f/try", `{"key": "k"}`, 404, "ERR_APP_NOT_FOUND_TS"},
		{"POST F/g/try", with(plain, `"key": "k"`), 422, "ERR_APPNAME_MISMATCH"},
		{"POST F/f/try", with(plain, `"key": "none"`), 404, "ERR_DOCUMENT_NOT_FOUND"},
		{"POST F/f/try", with(plain, `"next": true`), 400, "say which event"},
		{"POST F/f/try", with(plain, `"key": "k", "keyspace": "out"`), 400, "one collection of the source"},
		{"POST F/f/try", with(plain, `"key": "k", "document": "`+strings.Repeat("x", 9<<20)+`"`), 413, "store the document"},
		{"POST F/f/try", with(coded("function OnUpdate( {", ""), `"key": "k"`), 422, "ERR_HANDLER_COMPILATION"},
		{"POST F/f/try", with(coded("function OnUpdate() { for (let i = 0; i < 1005; i++) log(i); }", ""), `"key": "k"`), 200, `"unlisted":5`},
	})

	// A dead letter of an event, and one of a timer.
	h.play([]step{
		{"POST F/f", coded(`function OnUpdate(doc, meta) { createTimer(later, new Date(), "ref", {n: doc.n}); doc.no.thing; }
			function later(context) { context.no.thing; }`, ""), 200, ""},
		{"POST F/f/deploy", "", 200, ""},
	})
	var letters []wire.DeadLetter
	require.Eventually(t, func() bool {
		return json.Unmarshal([]byte(h.get("F/f/dead-letters")), &letters) == nil && len(letters) == 2
	}, time.Minute, 10*time.Millisecond)
	mended := coded(`function OnUpdate(doc) { log("update", doc.n); } function later(context) { log("timer", context.n); }`, "")
	for _, letter := range letters {
		event := fmt.Sprintf(`"letter": %q`, letter.Letter)
		tried, _ = h.try("{" + event + "}")
		assert.Equal(t, []any{"failed", letter.Stack, letter.Line, letter.Event}, []any{tried.Outcome, tried.Stack, tried.Line, tried.Event.Kind})
		_, effects = h.try(with(mended, event))
		assert.Equal(t, []string{fmt.Sprintf("log %q 1", letter.Event)}, effects)
	}
	h.play([]step{{"POST F/f/try", `{"letter": "0123456789abcdef"}`, 404, "ERR_DEAD_LETTER_NOT_FOUND"}})

	h.addUser("developer", teamRoles)
	h.as("developer").play([]step{
		{"POST F/f/try" + inTeam, with(plain, `"key": "k", "document": 1`), 200, `"outcome":"succeeded"`},
		{"POST F/f/try" + inTeam, with(strings.Replace(plain, "log(meta.id)", "N1QL('SELECT 1')", 1), `"key": "k", "document": 1`), 200, "query_runner[in]"},
		{"POST F/f/try" + inTeam, with(plain, `"key": "k"`), 403, "data_reader[in"},
		{"POST F/f/try" + inTeam, with(mended, `"key": "k", "document": 1`), 403, "data_reader[out"},
		{"POST F/f/try", with(defined("f", teamScope), `"key": "k", "document": 1`), 403, ""},
	})
}

func TestTryOfARunawayHandler(t *testing.T) {
	t.Parallel()
	h := start(t)
	for _, c := range []struct{ body, settings, outcome, cause string }{
		{"for (;;);", `"execution_timeout": 1`, "failed", "timed out"},
		{"const all = []; for (;;) all.push('x'.repeat(1e7) + all.length);", `"memory_limit": 128`, "aborted", "more than 128 MiB"},
	} {
		code := "function OnUpdate() { log('before'); " + c.body + " }"
		tried, effects := h.try(with(coded(code, "", `"settings": {`+c.settings+`}`), `"key": "k", "document": {}`))
		assert.Equal(t, c.outcome, tried.Outcome)
		assert.Contains(t, tried.Error, c.cause)
		assert.Equal(t, []string{`log "before"`}, effects)
	}
}

// debugging is a session's stream.
type debugging struct {
	t      *testing.T
	news   *json.Decoder
	hangUp func()
	// route takes its commands.
	route string
}

func debugAt(t *testing.T, server *httptest.Server, body string) debugging {
	t.Helper()
	ctx, hangUp := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(hangUp)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+"/api/v1/functions/f/debug", strings.NewReader(body))
	require.NoError(t, err)
	request.SetBasicAuth(wire.User, password)
	response, err := server.Client().Do(request)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
	d := debugging{t: t, news: json.NewDecoder(response.Body), hangUp: hangUp}
	d.route = "POST F/f/debug/" + d.await(func(news *schema.RehearsalNews) bool { return news.Session != "" }).Session
	return d
}

func (d debugging) await(wanted func(*schema.RehearsalNews) bool) *schema.RehearsalNews {
	d.t.Helper()
	for {
		var news schema.RehearsalNews
		require.NoError(d.t, d.news.Decode(&news))
		if wanted(&news) {
			return &news
		}
		require.False(d.t, news.Last, news.Error)
	}
}

func (d debugging) pause() *schema.Pause {
	d.t.Helper()
	return d.await(func(news *schema.RehearsalNews) bool { return news.Paused != nil }).Paused
}

func TestDebug(t *testing.T) {
	t.Parallel()
	h := start(t)
	// Streams come from one api, and commands go through another.
	other := httptest.NewServer(New(Options{Catalog: h.services.Catalog, Store: h.services.Store, Deployments: h.services.Deployments,
		Password: password, Logger: slog.New(slog.DiscardHandler)}))
	t.Cleanup(other.Close)
	definition := coded("function OnUpdate(doc, meta) {\nconst total = doc.n * 2;\ndst[meta.id] = {total};\n}", "")
	h.addUser("colleague", "admin")
	h.play([]step{
		{"POST F/f", definition, 200, ""},
		{"GET F/f/debug", "", 200, `{"enabled":false}`},
		{"POST F/f/debug", `{"next": true}`, 400, "ERR_DEBUGGER_DISABLED"},
		{"POST /api/v1/config" + inTeam, `{"enable_debugger": true}`, 200, ""},
		{"GET F/f/debug" + inTeam, "", 200, `{"enabled":true}`},
		{"POST F/f/debug", `{"next": true}`, 400, "ERR_DEBUGGER_DISABLED"},
		{"POST /api/v1/config", `{"enable_debugger": true}`, 200, ""},
		{"PUT /api/v1/document?keyspace=in&key=order0", `{"n":0}`, 200, ""},
	})

	// Nothing is deployed yet.
	d := debugAt(t, other, `{"next": true, "breakpoints": [3]}`)
	d.await(func(news *schema.RehearsalNews) bool { return news.Waiting })
	h.play([]step{{"PUT /api/v1/document?keyspace=in&key=first", `{"n":5}`, 200, ""}})
	d.pause()
	h.play([]step{
		{d.route, `{"command": "evaluate", "expression": "meta.id + total"}`, 200, `first10`},
		{d.route, `{"command": "continue"}`, 200, ""},
	})
	assert.Empty(t, d.await(func(news *schema.RehearsalNews) bool { return news.Last }).Error)
	h.play([]step{{"GET /api/v1/document?keyspace=out&key=first", "", 404, ""}, {"POST F/f/deploy", "", 200, ""}})
	h.await("f", schema.Deployed)
	h.get("F/f/wait")

	d = debugAt(t, other, `{"next": true, "key_prefix": "order", "breakpoints": [3]}`)
	d.await(func(news *schema.RehearsalNews) bool { return news.Waiting })
	h.play([]step{
		{d.route, `{"command": "continue"}`, 400, "not paused"},
		{"PUT /api/v1/document?keyspace=in&key=other", `{"n":1}`, 200, ""},
		{"PUT /api/v1/document?keyspace=in&key=order1", `{"n":21}`, 200, ""},
	})
	frame := d.pause().Stack[0]
	assert.Equal(t, 3, frame.Line)
	h.as("colleague").play([]step{{d.route, `{"command": "continue"}`, 404, "ERR_DEBUG_SESSION_NOT_FOUND"}})
	h.play([]step{
		{"PUT /api/v1/document?keyspace=in&key=order1", `{"n":4}`, 200, ""},
		{d.route, `{"command": "evaluate", "expression": "src.order1.n"}`, 200, `"value":"21"`},
		{"GET F/f/wait", "", 200, ""},
		{"GET /api/v1/document?keyspace=out&key=order1", "", 200, `{"total":8}`},
		{d.route, fmt.Sprintf(`{"command": "variables", "ref": %d}`, frame.Scopes[0].Ref), 200, `{"name":"total","type":"number","value":"42"}`},
		{d.route, `{"command": "evaluate", "expression": "dst.other = null"}`, 200, `"type":"null"`},
		{d.route, `{"command": "continue"}`, 200, ""},
	})
	assert.Equal(t, "succeeded", d.await(func(news *schema.RehearsalNews) bool { return news.Result != nil }).Result.Outcome)
	assert.Empty(t, d.await(func(news *schema.RehearsalNews) bool { return news.Last }).Error)
	h.play([]step{{"GET /api/v1/document?keyspace=out&key=other", "", 200, `{"total":2}`}, {d.route, `{"command": "continue"}`, 404, "may have ended"}})

	const byKey = `{"key": "order1", "stop_at_start": true}`
	var all []debugging
	for range 4 {
		all = append(all, debugAt(t, other, byKey))
	}
	h.play([]step{
		{"POST F/f/debug", byKey, 503, "4 debugger sessions are under way"},
		{"POST F/f/try", byKey, 200, `"outcome":"succeeded"`},
		{all[0].route, `{"command": "stop"}`, 200, ""},
	})
	assert.Equal(t, "the run was stopped", all[0].await(func(news *schema.RehearsalNews) bool { return news.Last }).Error)
	all[1].hangUp()
	require.Eventually(t, func() bool {
		return h.send(all[1].route, strings.NewReader(`{"command": "pause"}`)).Code == http.StatusNotFound
	}, time.Minute, 50*time.Millisecond, "an abandoned session must end")
}
