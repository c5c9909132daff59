package api

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/catalog"
	"millrace/schema"
)

func TestHeadersAndFootersAreCode(t *testing.T) {
	t.Parallel()
	h := start(t)
	h.addUser("dev", teamRoles)
	dev := h.as("dev")
	calling := depcfg(`"curl": [{"value": "api", "hostname": "http://127.0.0.1:1", "auth_type": "bearer", "bearer_key": "k-admin"}]`)
	h.play([]step{{"POST F/calls", inTeamWith("calls", calling), 200, "saved"}})
	for _, setting := range []string{"handler_headers", "handler_footers"} {
		settings := `{"` + setting + `": ["var mine = 1;"]}`
		masked := inTeamWith("calls", strings.Replace(calling, "k-admin", schema.SecretMask, 1), `"settings": `+settings)
		const theirs = "user admin gave the secrets"
		h.play([]step{{"POST F/" + setting, inTeamWith(setting, depcfg(`"buckets": []`)), 200, "saved"}})
		dev.play([]step{
			{"POST F/calls/settings" + inTeam, settings, 403, theirs},
			{"POST F/calls/deploy" + inTeam, settings, 403, theirs},
			{"POST F/calls/deploy" + inTeam + "&rearm_timers=true", settings, 403, theirs},
			{"POST F/calls", masked, 403, theirs},
			{"POST F/calls/revise", masked, 403, theirs},
			{"POST F/" + setting + "/settings" + inTeam, `{"description": "no code"}`, 200, "saved"},
		})
		assert.NotContains(t, h.get("/api/v1/status/"+setting+inTeam), "owner")
		dev.play([]step{
			{"POST F/" + setting + "/settings" + inTeam, settings, 200, "saved"},
			{"GET /api/v1/status/" + setting + inTeam, "", 200, `"owner":"dev"`},
		})
	}
	h.play([]step{{"POST F/calls/settings" + inTeam, `{"handler_footers": [";"]}`, 200, "saved"}})
	stored, err := h.services.Catalog.Functions.List(t.Context(), ">")
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(stored), "k-admin", "a change of settings keeps the secrets")
}

func TestEarlierRunsLendNoRights(t *testing.T) {
	t.Parallel()
	h := start(t)
	h.addUser("dev", teamRoles)
	dev := h.as("dev")
	dev.play([]step{{"POST F/f", defined("f", teamScope), 200, "saved"}, {"POST F/f/deploy" + inTeam + "&paused=true", "", 200, "deploying"}})
	h.await("f"+inTeam, schema.Paused)
	h.play([]step{{"POST F/f/adopt" + inTeam, "", 200, "adopted"}, {"POST F/f/appcode" + inTeam, "function OnUpdate() {}", 200, "saved"}})
	dev.play([]step{{"POST F/f/revert" + inTeam, "", 200, "saved"}, {"GET /api/v1/status/f" + inTeam, "", 200, `"owner":"dev"`}})

	// As a release without users stored it.
	_, err := h.services.Catalog.Functions.Modify(t.Context(), catalog.TextKey("in/_default/f"), func(record *schema.FunctionRecord, _ bool) error {
		record.Owner, record.Reached = schema.UserRef{}, nil
		return nil
	})
	require.NoError(t, err)
	dev.play([]step{{"POST F/f/settings" + inTeam, `{"description": "mine"}`, 200, "saved"}, {"GET F/f/log" + inTeam, "", 403, "eventing_admin"}})
	h.play([]step{{"POST F/f/adopt" + inTeam, "", 200, "adopted"}})
	dev.play([]step{{"GET F/f/log" + inTeam, "", 200, ""}})
}

func TestProblemsRefusalsAndStreamsKeepToTheRole(t *testing.T) {
	t.Parallel()
	h := start(t)
	h.addUser("dev", teamRoles+" data_reader[out] data_writer[out]")
	h.addUser("manager", "eventing_manage_functions[in]")
	h.addUser("watcher", "read_only")
	dev := h.as("dev")

	const failing = `"appcode": "function OnUpdate() {} function OnDeploy() { throw b.k.pay; }"`
	h.play([]step{{"PUT /api/v1/document?keyspace=out&key=k", `{"pay": "4711 a month"}`, 200, ""}})
	dev.play([]step{
		{"POST F/f", inTeamWith("f", bound("out", "r"), failing), 200, "saved"},
		{"POST F/f/deploy" + inTeam, "", 200, "deploying"},
	})
	h.await("f"+inTeam, schema.Undeployed)
	shows := func(caller, path, text string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Contains(t, h.as(caller).get(path), text) }, time.Minute, 10*time.Millisecond, "%s: %s", caller, path)
	}
	for _, path := range []string{"/api/v1/status", "/api/v1/stats", "/api/v1/overview"} {
		shows("dev", path, "4711 a month")
		for _, caller := range []string{"watcher", "manager"} {
			shows(caller, path, "the function cannot start: its error is shown only")
			assert.NotContains(t, h.as(caller).get(path), "4711 a month", path)
		}
	}
	shows("admin", "/api/v1/health", "4711 a month")
	shows("watcher", "/api/v1/health", "the function cannot start: its error is shown only")

	dev.play([]step{{"POST F/g", inTeamWith("g", bound("out", "r"), `"settings": {"deployment_status": true, "processing_status": true}`), 200, "saved"}})
	h.await("g"+inTeam, schema.Deployed)
	dev.play([]step{{"POST F/g/revise?restart=true", inTeamWith("g", bound("out", "r"), failing), 200, "restarting"}})
	shows("dev", "/api/v1/status/g"+inTeam, `"reverted":"the function cannot start: OnDeploy`)
	shows("watcher", "/api/v1/status/g"+inTeam, `"reverted":"the function cannot start: its error is shown only`)

	back := `"depcfg": {"source_bucket": "out", "metadata_bucket": "meta", "buckets": [{"alias": "b", "bucket_name": "in", "access": "rw"}]}`
	h.play([]step{
		{"POST F/payroll", defined("payroll", back), 200, "saved"},
		{"POST F/payroll/deploy", "", 200, "deploying"},
		{"POST F/loop", inTeamWith("loop", bound("out", "rw")), 200, "saved"},
	})
	assert.Contains(t, h.send("POST F/loop/deploy"+inTeam, nil).Body.String(), "payroll writes")
	refusal := dev.send("POST F/loop/deploy"+inTeam, nil).Body.String()
	assert.Contains(t, refusal, "ERR_INTER_BUCKET_RECURSION")
	assert.NotContains(t, refusal, "payroll")

	h.play([]step{{"POST /api/v1/config", `{"enable_debugger": true}`, 200, ""}})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.RawQuery = inTeam[1:]
		dev.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	d := debugAt(t, server, `{"key": "k", "document": {}, "stop_at_start": true}`)
	h.play([]step{{"PATCH /api/v1/users/dev", `{"roles": ["eventing_manage_functions[in]"]}`, 200, "changed"}})
	assert.Contains(t, d.await(func(news *schema.RehearsalNews) bool { return news.Last }).Error, "data_dcp_reader[in]")
}

func TestGuessesAreLimitedAndAuditedOnEveryRoute(t *testing.T) {
	t.Parallel()
	h := start(t)
	var lines strings.Builder
	h.Handler = New(Options{Catalog: h.services.Catalog, Store: h.services.Store, Deployments: h.services.Deployments, Password: password,
		Logger: slog.New(slog.NewTextHandler(&lines, nil))})
	for i := range 5 {
		h.send("GET /api/v1/session", nil, func(r *http.Request) { r.SetBasicAuth("admin", fmt.Sprint("wrong", i)) })
		h.send("POST /api/v1/session", strings.NewReader(fmt.Sprintf(`{"user": "admin", "password": "also wrong %d"}`, i)))
	}
	h.play([]step{{"GET /api/v1/me", "", 429, "too many wrong passwords"}})
	assert.Equal(t, http.StatusOK, h.send("GET /api/v1/me", nil, func(r *http.Request) { r.RemoteAddr = "192.0.2.2:1" }).Code)
	assert.Equal(t, 10, strings.Count(lines.String(), "path=/api/v1/session outcome=ERR_UNAUTHENTICATED"))
	assert.NotContains(t, lines.String(), "wrong")
}
