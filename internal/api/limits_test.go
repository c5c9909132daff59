package api

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/semaphore"

	"millrace/internal/api/wire"
)

func TestLimitsAndAudit(t *testing.T) {
	h := start(t)
	var lines strings.Builder
	h.Handler = New(Options{Catalog: h.services.Catalog, Store: h.services.Store, Deployments: h.services.Deployments, Password: password,
		Logger: slog.New(slog.NewTextHandler(&lines, &slog.HandlerOptions{Level: slog.LevelError}))})

	for path, route := range new(server).routes() {
		for method, e := range route {
			if e.maxBody != streamed {
				target := strings.NewReplacer("{", "", "}", "").Replace(path) + "?keyspace=in"
				response := h.send(method+" "+target, nil, func(r *http.Request) { r.ContentLength = e.maxBody + 1 })
				assert.Equal(t, http.StatusRequestEntityTooLarge, response.Code, "%s %s", method, path)
			}
		}
	}
	nested := func(depth int) string {
		return `{"k":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	h.play([]step{
		{"POST /api/v1/config", nested(maxNesting), 200, "Stored"},
		{"POST /api/v1/config", nested(maxNesting + 1), 413, "nested more than 256 deep"},
		{"POST /api/v1/config", `{"k": "\"` + strings.Repeat("[", 1000) + `"}`, 200, "Stored"},
		{"POST /api/v1/config", `{"k": [` + strings.Repeat("0,", maxValues) + `0]}`, 413, "more than 500000 values"},
		{"POST /api/v1/import", "[" + strings.Repeat("{},", maxDefinitions) + "{}]", 413, "more than 5000 items"},
	})

	lines.Reset()
	h.addUser("watcher", "read_only")
	h.play([]step{
		{"POST F", "[" + defined("f") + "," + defined("g", `"appcode": "private code"`) + "]", 200, "saved"},
		{"GET F", "", 200, "appcode"},
		{"PUT /api/v1/document?keyspace=in&key=a%0Ab", `{"private": 1}`, 200, ""},
		{"PATCH /api/v1/users/watcher", `{"roles": ["read_only"]}`, 200, "changed"},
		{"POST /api/v1/users/new", `{"password": "private", "roles": []}`, 400, "8 to 1024 bytes"},
		{"GET /api/v1/installation/backup", "", 200, ""},
	})
	h.as("watcher").play([]step{{"GET F/f/log", "", 403, ""}})
	h.as("stranger").play([]step{{"GET F", "", 401, ""}, {"DELETE F/f", "", 401, ""}})
	h.send("GET F", nil, func(r *http.Request) { r.SetBasicAuth("watcher", "private") })
	var got []string
	for line := range strings.Lines(lines.String()) {
		_, line, _ = strings.Cut(line, "msg=audit ")
		got = append(got, strings.TrimSuffix(line, " remote=192.0.2.1:1234\n"))
	}
	assert.Equal(t, []string{
		`user=admin method=POST path=/api/v1/functions functions="[f:ok g:ERR_HANDLER_COMPILATION]" outcome=ok`,
		`user=admin method=PUT path=/api/v1/document query_keyspace=in query_key="a\nb" outcome=ok`,
		`user=admin method=PATCH path=/api/v1/users/watcher new_password=false roles=read_only outcome=ok`,
		`user=admin method=POST path=/api/v1/users/new new_password=true roles="" outcome=ERR_INVALID_REQUEST`,
		`user=admin method=GET path=/api/v1/installation/backup outcome=ok`,
		`user=watcher method=GET path=/api/v1/functions/f/log outcome=ERR_FORBIDDEN`,
		`user="" method=DELETE path=/api/v1/functions/f outcome=ERR_UNAUTHENTICATED`,
		`user=watcher method=GET path=/api/v1/functions outcome=ERR_UNAUTHENTICATED`,
	}, got)
}

func TestBodiesShareABudget(t *testing.T) {
	s := &server{bodies: semaphore.NewWeighted(100)}
	send := func(size int, meanwhile func() error) error {
		r := httptest.NewRequest(http.MethodPost, "/", io.MultiReader(strings.NewReader(strings.Repeat("x", size))))
		return s.limited(anyUser.may(nil), func(w http.ResponseWriter, r *http.Request) error {
			if _, err := readText(w, r); err != nil || meanwhile == nil {
				return err
			}
			return meanwhile()
		})(httptest.NewRecorder(), r)
	}
	assert.True(t, wire.HasCode(send(60, func() error { return send(60, nil) }), wire.Busy))
	assert.NoError(t, send(60, func() error { return send(40, nil) }))
}
