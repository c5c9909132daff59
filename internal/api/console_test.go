package api

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/schema"
)

func withHeader(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

func decoded[T any](t require.TestingT, response *httptest.ResponseRecorder) (body T) {
	require.Equal(t, http.StatusOK, response.Code, "%s", response.Body)
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &body))
	return body
}

func TestTheConsolesRoutes(t *testing.T) {
	h := start(t)
	for _, part := range []struct {
		name string
		test func(harness)
	}{
		{"files", consoleFiles}, {"stale definitions", staleDefinitions}, {"stale documents", staleDocuments},
		{"compile", compiling}, {"keys", pagesOfKeys}, {"overview", overview},
	} {
		t.Run(part.name, func(t *testing.T) {
			h.t = t
			part.test(h)
		})
	}
}

func consoleFiles(h harness) {
	page := h.send("GET http://localhost/", nil, withHeader("Authorization", ""))
	require.Equal(h.t, http.StatusOK, page.Code)
	assert.Contains(h.t, page.Header().Get("Content-Type"), "text/html")
	assert.Contains(h.t, page.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'")
	assert.NotContains(h.t, page.Header().Get("Content-Security-Policy"), "unsafe")
	assert.Equal(h.t, http.StatusNotModified, h.send("GET http://localhost/", nil, withHeader("If-None-Match", page.Header().Get("ETag"))).Code)

	script, err := gzip.NewReader(h.send("GET http://localhost/console.js", nil, withHeader("Accept-Encoding", "gzip")).Body)
	require.NoError(h.t, err)
	text, err := io.ReadAll(script)
	require.NoError(h.t, err)
	assert.Equal(h.t, h.get("http://localhost/console.js"), string(text))
	assert.Equal(h.t, http.StatusUnauthorized, h.send("GET http://localhost/ui/package.json", nil, withHeader("Authorization", "")).Code)

	h.play([]step{{"PUT /api/v1/document?keyspace=meta&key=page", "<script>alert(1)</script>", 200, "false"}})
	document := h.send("GET /api/v1/document?keyspace=meta&key=page", nil).Header()
	assert.Equal(h.t, "application/octet-stream", document.Get("Content-Type"))
	assert.Contains(h.t, document.Get("Content-Security-Policy"), "sandbox")
}

// oneWins sends different bodies over one version at once.
func oneWins(h harness, request, tag string, body func(int) string) {
	var saved atomic.Int32
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			if response := h.send(request, strings.NewReader(body(i)), withHeader("If-Match", tag)); response.Code == http.StatusOK {
				saved.Add(1)
			} else {
				assert.Equal(h.t, http.StatusPreconditionFailed, response.Code, "%s", response.Body)
			}
		})
	}
	all.Wait()
	assert.EqualValues(h.t, 1, saved.Load())
}

func staleDefinitions(h harness) {
	create := func() *httptest.ResponseRecorder {
		return h.send("POST F/edited/revise", strings.NewReader(defined("edited")), withHeader("If-None-Match", "*"))
	}
	tagNow := func() string { return h.send("GET F/edited", nil).Header().Get("ETag") }
	tag := create().Header().Get("ETag")
	require.NotEmpty(h.t, tag)
	assert.Contains(h.t, create().Body.String(), "already exists")
	h.play([]step{{"POST F/edited/deploy?paused=true", "", 200, ""}})
	h.await("edited", schema.Paused)
	require.Equal(h.t, tag, tagNow(), "a change of state is no edit")

	oneWins(h, "POST F/edited/appcode", tag, func(i int) string { return fmt.Sprintf("function OnUpdate() { log(%d); }", i) })
	newer := tagNow()
	for request, body := range map[string]string{
		"POST F/edited": defined("edited"), "POST F/edited/revise": defined("edited"), "POST F/edited/settings": `{"description": "x"}`,
		"POST F/edited/rollback": "", "POST F/edited/resume": "", "DELETE F/edited": "",
	} {
		assert.Contains(h.t, h.send(request, strings.NewReader(body), withHeader("If-Match", tag)).Body.String(), "ERR_STALE", request)
	}
	assert.Equal(h.t, newer, tagNow())
	assert.Contains(h.t, h.send("POST F/gone/revise", strings.NewReader(defined("gone")), withHeader("If-Match", tag)).Body.String(), "deleted since")
	assert.Equal(h.t, http.StatusOK, h.send("POST F/edited/rollback", nil, withHeader("If-Match", "W/"+newer)).Code)
}

func staleDocuments(h harness) {
	const document = " /api/v1/document?keyspace=meta&key=k"
	expiry := uint32(time.Now().Add(time.Hour).Unix())
	create := func() *httptest.ResponseRecorder {
		return h.send(fmt.Sprint("PUT", document, "&expiry=", expiry), strings.NewReader("{}"), withHeader("If-None-Match", "*"))
	}
	tag := create().Header().Get("ETag")
	assert.Equal(h.t, http.StatusPreconditionFailed, create().Code)
	require.Equal(h.t, tag, h.send("GET"+document, nil).Header().Get("ETag"))
	oneWins(h, "PUT"+document, tag, func(i int) string { return fmt.Sprint(i) })
	assert.Contains(h.t, h.get("/api/v1/documents?keyspace=meta"), fmt.Sprint(expiry), "an edit keeps the expiry")
	assert.Equal(h.t, http.StatusPreconditionFailed, h.send("DELETE"+document, nil, withHeader("If-Match", tag)).Code)
	tag = h.send("GET"+document, nil).Header().Get("ETag")
	assert.Equal(h.t, http.StatusOK, h.send("DELETE"+document, nil, withHeader("If-Match", tag)).Code)
	assert.Contains(h.t, h.send("PUT"+document, strings.NewReader("1"), withHeader("If-Match", tag)).Body.String(), "deleted since")
}

func compiling(h harness) {
	h.play([]step{
		{"POST /api/v1/compile", `{"appcode": "function OnUpdate() {}"}`, 200, `{"errors":[]}`},
		{"POST /api/v1/compile", `{"appcode": "function OnUpdate() {\n  let x = ;\n}"}`, 200, `"line_number":2,"column_number":11`},
		{"POST /api/v1/compile", `{}`, 200, "must declare"},
		{"POST /api/v1/compile", `{"appcode": 1}`, 400, "ERR_UNMARSHAL_PLD"},
		{"POST /api/v1/compile", `{"appcode": "` + strings.Repeat(" ", 1<<20) + `"}`, 400, "ERR_APPCODE_SIZE"},
	})
}

func pagesOfKeys(h harness) {
	h.play([]step{
		{"GET /api/v1/keys?keyspace=out", "", 200, `{"keys":[]}`},
		{"PUT /api/v1/document?keyspace=out&key=long", `"` + strings.Repeat("é", 200) + `"`, 200, ""},
		{"PUT /api/v1/document?keyspace=out&key=%FF", "bytes", 200, ""},
		{"GET /api/v1/keys?keyspace=out&after=x", "", 400, "cursor"},
		{"GET /api/v1/keys?keyspace=out&limit=1001", "", 400, "from 1 to 1000"},
		{"GET /api/v1/keys?keyspace=none", "", 400, "ERR_BUCKET_MISSING"},
	})
	first := decoded[wire.KeyPage](h.t, h.send("GET /api/v1/keys?keyspace=out&limit=1", nil))
	second := decoded[wire.KeyPage](h.t, h.send("GET /api/v1/keys?keyspace=out&after="+first.Next, nil))
	assert.Len(h.t, first.Keys, 1)
	assert.ElementsMatch(h.t, []wire.ListedKey{
		{Key: "long", Size: 402, JSON: true, Preview: `"` + strings.Repeat("é", 79)}, {Key: "\uFFFD", RawKey: []byte{0xff}, Size: 5},
	}, append(first.Keys, second.Keys...))
	assert.Empty(h.t, second.Next)
}

func overview(h harness) {
	glance := func(t require.TestingT) wire.Glance {
		functions := decoded[wire.Overview](t, h.send("GET /api/v1/overview", nil)).Functions
		require.NotEmpty(t, functions)
		require.Equal(t, "a", functions[0].Name)
		return functions[0]
	}
	h.play([]step{
		{"POST /api/v1/documents?keyspace=in", `{"id": "good", "doc": {"a": {}}}` + "\n" + `{"id": "bad", "doc": {}}`, 200, ""},
		{"POST F/a", defined("a", `"appcode": "function OnUpdate(doc) { log(doc.a.b); }"`), 200, ""},
		{"POST F/a/deploy?paused=true", "", 200, ""},
	})
	require.EventuallyWithT(h.t, func(t *assert.CollectT) {
		paused := glance(t)
		assert.Equal(t, schema.Paused, paused.State)
		assert.Equal(t, new(uint64(2)), paused.Backlog)
		if assert.NotNil(t, paused.Backfill) {
			assert.Equal(t, new(0.0), paused.Backfill.Fraction)
		}
	}, time.Minute, 20*time.Millisecond)
	h.play([]step{{"POST F/a/resume", "", 200, ""}})
	require.EventuallyWithT(h.t, func(t *assert.CollectT) {
		running := glance(t)
		assert.Equal(t, &wire.Outcomes{Succeeded: 1, Failed: 1}, running.Counters)
		assert.Equal(t, new(1), running.DeadLetters)
		assert.Equal(t, new(uint64(0)), running.Backlog)
		assert.Nil(t, running.Backfill)
		require.Len(t, running.Workers, 1)
		assert.Len(t, running.Workers[0].Lanes, schema.DefaultLanes)
	}, time.Minute, 20*time.Millisecond)

	h.play([]step{{"POST /api/v1/users/ann", `{"password": "ann's password", "roles": ["eventing_manage_functions[in:_default]"]}`, 200, ""}})
	asAnn := func(r *http.Request) { r.SetBasicAuth("ann", "ann's password") }
	assert.Empty(h.t, decoded[wire.Overview](h.t, h.send("GET /api/v1/overview", nil, asAnn)).Functions)
}
