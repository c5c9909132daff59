package api

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/stack"
	"millrace/schema"
)

const password = "s3cret"

func TestMain(m *testing.M) {
	stack.RunWorkerIfAsked()
	os.Exit(m.Run())
}

// harness is the API over a real stack that has the buckets in, out and meta.
type harness struct {
	t *testing.T
	http.Handler
	services *stack.Stack
}

func start(t *testing.T) harness {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	services, err := stack.Start(t.Context(), stack.Options{Dir: t.TempDir(), KVListen: "127.0.0.1:0", User: "admin", Password: password, Logger: logger})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, services.Close()) })
	for _, bucket := range []string{"in", "out", "meta"} {
		require.NoError(t, services.Store.CreateKeyspace(t.Context(), schema.NewKeyspace(bucket, "", "")))
	}
	return harness{t, New(Options{Catalog: services.Catalog, Store: services.Store, Deployments: services.Deployments, Password: password, Logger: logger}), services}
}

// step is a request such as "GET /path", with the status and a part of the body that must answer it.
type step struct {
	request, body string
	status        int
	want          string
}

// send reads F in a path as the route of functions.
func (h harness) send(request string, body io.Reader, edits ...func(*http.Request)) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(strings.Replace(request, " F", " /api/v1/functions", 1), " ")
	r := httptest.NewRequestWithContext(h.t.Context(), method, target, body)
	r.SetBasicAuth("admin", password)
	for _, edit := range edits {
		edit(r)
	}
	response := httptest.NewRecorder()
	h.ServeHTTP(response, r)
	return response
}

func (h harness) get(target string) string { return h.send("GET "+target, nil).Body.String() }

func (h harness) play(steps []step) {
	h.t.Helper()
	for _, step := range steps {
		response := h.send(step.request, strings.NewReader(step.body))
		require.Equal(h.t, step.status, response.Code, "%s %.200s: %s", step.request, step.body, response.Body)
		require.Contains(h.t, response.Body.String(), step.want, "%s %.200s", step.request, step.body)
	}
}

func (h harness) await(name string, state schema.State) {
	h.t.Helper()
	require.EventuallyWithT(h.t, func(t *assert.CollectT) {
		assert.Contains(t, h.get("/api/v1/status/"+name), `"composite_status":"`+string(state)+`"`)
	}, time.Minute, 5*time.Millisecond)
}

// defined is a function on the bucket in. Later JSON fields override earlier ones.
func defined(name string, fields ...string) string {
	return `{` + strings.Join(append([]string{
		`"appname": "` + name + `"`,
		`"appcode": "function OnUpdate(doc, meta) { log(meta.id); }"`,
		`"depcfg": {"source_bucket": "in", "metadata_bucket": "meta"}`,
	}, fields...), ", ") + `}`
}
