package api

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func depcfg(more string) string {
	return `{"source_bucket": "in", "metadata_bucket": "meta", ` + more + `}`
}

func bound(keyspace, access string) string {
	k, _ := schema.ParseKeyspace(keyspace)
	return depcfg(fmt.Sprintf(`"buckets": [{"alias": "b", "bucket_name": %q, "scope_name": %q, "collection_name": %q, "access": %q}]`, k.Bucket, k.Scope, k.Collection, access))
}

func inTeamWith(name, config string, more ...string) string {
	fields := append([]string{`"appname": "` + name + `"`, `"appcode": "function OnUpdate() { log(0); }"`, teamScope, `"depcfg": ` + config}, more...)
	return "{" + strings.Join(fields, ", ") + "}"
}

func TestScopedUsersReachOnlyTheirGrants(t *testing.T) {
	h := start(t)
	h.addUser("dev", teamRoles+" data_reader[out:_default:_default]")
	h.addUser("manager", "eventing_manage_functions[in]")
	h.addUser("watcher", "read_only")
	dev, manager := h.as("dev"), h.as("manager")
	within := bound("out", "r")
	dev.play([]step{{"POST F/mine", inTeamWith("mine", within), 200, "saved"}})

	for lacking, config := range map[string]string{
		"data_writer[out:_default:_default]":     bound("out", "rw"),
		"data_reader[out:_default]":              bound("out._default.*", "r"),
		"data_reader[out]":                       bound("out.*.*", "r"),
		"data_reader[in:_default:_default]":      bound("in", "r"),
		"data_dcp_reader[out:_default:_default]": `{"source_bucket": "out", "metadata_bucket": "meta"}`,
		"data_dcp_reader[out]":                   `{"source_bucket": "out", "source_scope": "*", "source_collection": "*", "metadata_bucket": "meta"}`,
		"data_writer[out:_default:_default] ":    `{"source_bucket": "in", "metadata_bucket": "out"}`,
	} {
		lacking = strings.TrimSpace(lacking)
		beyond := inTeamWith("mine", config)
		dev.play([]step{
			{"POST F/mine", beyond, 403, lacking},
			{"POST F/mine/revise", beyond, 403, lacking},
			{"POST F/mine/config" + inTeam, config, 403, lacking},
			{"POST F", beyond, 200, lacking},
			{"POST /api/v1/import", beyond, 400, lacking},
			{"POST /api/v1/backup", beyond, 400, lacking},
		})
	}
	dev.play([]step{
		{"POST F/mine/settings" + inTeam, `{"cursor_aware": true}`, 403, "data_writer[in:_default:_default]"},
		{"POST /api/v1/backup?remap=meta:out", inTeamWith("mine", within), 400, "data_writer[out:_default:_default]"},
		{"POST F/global", defined("global"), 403, "eventing_admin"},
		{"POST F/f", defined("f", `"function_scope": {"bucket": "out", "scope": "_default"}`), 403, "eventing_manage_functions[out:_default]"},
		{"GET F/mine/config" + inTeam, "", 200, `"bucket_name":"out","scope_name":"_default","collection_name":"_default","access":"r"`},
	})

	// What an administrator adds to a user's function still needs that user's grants, as does going back to it.
	h.play([]step{
		{"POST F/mine/config" + inTeam, bound("out", "rw"), 200, "saved"},
		{"POST F/mine/deploy" + inTeam, "", 403, "its owner dev"},
		{"POST F/global", defined("global"), 200, "saved"},
	})
	dev.play([]step{
		{"POST F/mine/appcode" + inTeam, "function OnUpdate() {}", 403, "data_writer"},
		{"POST F/mine/config" + inTeam, within, 200, "saved"},
		{"POST F/mine/rollback" + inTeam + "&version=2", "", 403, "data_writer"},
		{"POST F/mine/deploy" + inTeam, "", 200, "deploying"},
		{"GET F/global", "", 403, "eventing_admin"},
		{"GET F/absent", "", 403, "eventing_admin"},
		{"GET /api/v1/keyspaces", "", 200, "meta._default._default"},
	})
	for _, path := range []string{"functions", "export", "backup", "list/functions", "status", "stats"} {
		assert.Contains(t, dev.get("/api/v1/"+path), "mine", path)
		assert.NotContains(t, dev.get("/api/v1/"+path), "global", path)
		assert.Contains(t, h.as("watcher").get("/api/v1/"+path), "global", path)
	}
	assert.Equal(t, "[]\n", manager.get("/api/v1/keyspaces"))

	// Stopping needs no data role; starting does.
	h.await("mine"+inTeam, schema.Deployed)
	manager.play([]step{{"POST F/mine/pause" + inTeam, "", 200, "Pausing"}})
	h.await("mine"+inTeam, schema.Paused)
	manager.play([]step{
		{"POST F/mine/resume" + inTeam, "", 403, "data_dcp_reader"},
		{"POST F/mine/settings" + inTeam, `{"processing_status": true}`, 403, "data_dcp_reader"},
		{"POST F/mine/settings" + inTeam, `{"deployment_status": false, "processing_status": false}`, 200, "saved"},
	})
	h.await("mine"+inTeam, schema.Undeployed)
	assert.NotContains(t, manager.send("DELETE F", nil).Body.String(), "global")
	h.play([]step{{"GET /api/v1/list/functions", "", 200, `["global"]`}})
}

func TestAnEditBorrowsNoRightsAndNoSecrets(t *testing.T) {
	h := start(t)
	h.addUser("dev", teamRoles)
	dev := h.as("dev")
	calling := func(key string) string {
		return depcfg(`"curl": [{"value": "api", "hostname": "http://127.0.0.1:1", "auth_type": "bearer", "bearer_key": "` + key + `"}]`)
	}
	const code, theirs = "function OnUpdate() { log(1); }", "user admin gave the secrets"
	h.play([]step{
		{"POST F/calls", inTeamWith("calls", calling("k-admin")), 200, "saved"},
		{"POST F/calls/appcode" + inTeam, "function OnUpdate() {}", 200, "saved"},
		{"POST F/wide", inTeamWith("wide", bound("out", "r")), 200, "saved"},
		{"POST F/wide/deploy" + inTeam + "&paused=true", "", 200, "deploying"},
		{"POST F/asks", defined("asks", teamScope, `"appcode": "function OnUpdate() { N1QL('SELECT 1'); }"`), 200, "saved"},
		{"POST F/asks/deploy" + inTeam + "&paused=true", "", 200, "deploying"},
	})
	h.await("wide"+inTeam, schema.Paused)
	h.await("asks"+inTeam, schema.Paused)
	h.play([]step{{"POST F/wide/config" + inTeam, depcfg(`"buckets": []`), 200, "saved"}})
	dev.play([]step{
		{"POST F/calls/appcode" + inTeam, code, 403, theirs},
		{"POST F/calls/config" + inTeam, strings.Replace(calling("*****"), ":1", ":1/elsewhere", 1), 403, theirs},
		{"POST F/calls/revise", inTeamWith("calls", calling("*****")), 403, theirs},
		{"POST F/calls/rollback" + inTeam, "", 403, theirs},
		{"POST F/calls/adopt" + inTeam, "", 200, "adopted"},
		{"POST F/calls/appcode" + inTeam, code, 403, theirs},
		{"POST F/calls/settings" + inTeam, `{"description": "no code"}`, 200, "saved"},
		{"POST F/calls", inTeamWith("calls", calling("k-dev")), 200, "saved"},
		{"POST F/calls/appcode" + inTeam, code, 200, "saved"},
		{"GET /api/v1/status/calls" + inTeam, "", 200, `"owner":"dev"`},

		// Earlier runs may have left documents in the log, the dead letters and the timers.
		{"GET F/wide/log" + inTeam, "", 403, "data_reader[out:_default:_default]"},
		{"POST F/wide/appcode" + inTeam, code, 403, "data_reader[out:_default:_default]"},
		{"GET F/asks/dead-letters" + inTeam, "", 403, "eventing_admin"},
		{"POST F/asks/appcode" + inTeam, code, 403, "eventing_admin"},
		{"POST F/query", defined("query", teamScope, `"appcode": "function OnUpdate() { SELECT 1; }"`), 200, "saved"},
		{"POST F/query/deploy" + inTeam, "", 403, "query_runner[in]"},
	})
}

func TestLosingARolePausesAndLosesNoEvent(t *testing.T) {
	h := start(t)
	h.addUser("dev", teamRoles+" data_reader[out] data_writer[out]")
	dev := h.as("dev")
	roles := func(more string) string {
		return `{"roles": ["` + strings.Join(strings.Fields(teamRoles+more), `", "`) + `"]}`
	}
	const code = `"appcode": "function OnUpdate(doc, meta) { couchbase.upsert(b, {id: meta.id, keyspace: {bucket_name: 'in', scope_name: '_default', collection_name: '_default'}}, {copied: true}); }"`
	dev.play([]step{
		{"POST F/f", inTeamWith("f", bound("out.*.*", "rw"), code), 200, "saved"},
		{"POST F/f/deploy" + inTeam, "", 200, "deploying"},
	})
	h.await("f"+inTeam, schema.Deployed)
	h.play([]step{{"PATCH /api/v1/users/dev", roles(" data_reader[out]"), 200, `"paused":["in/_default/f"]`}})
	h.await("f"+inTeam, schema.Paused)
	h.play([]step{
		{"PUT /api/v1/document?keyspace=in&key=k", "{}", 200, ""},
		{"GET /api/v1/status/f" + inTeam, "", 200, "its owner dev no longer has data_writer[out]"},
		{"POST F/f/resume" + inTeam, "", 403, "its owner dev"},
		{"PATCH /api/v1/users/dev", roles(" data_reader[out] data_writer[out]"), 200, "changed"},
		{"POST F/f/resume" + inTeam, "", 200, "Resuming"},
	})
	h.await("f"+inTeam, schema.Deployed)
	h.play([]step{
		{"GET F/f/wait" + inTeam, "", 200, "caught up"},
		// A wildcard leaves the scope and the collection to the handler, but never the bucket.
		{"GET /api/v1/document?keyspace=out&key=k", "", 200, "copied"},
		{"GET /api/v1/document?keyspace=in&key=k", "", 200, "{}"},
	})

	// The worker and an open request notice by themselves that the user has gone.
	server := httptest.NewServer(dev)
	defer server.Close()
	following, err := http.Get(server.URL + "/api/v1/functions/f/log" + inTeam + "&follow=true")
	require.NoError(t, err)
	defer following.Body.Close() //nolint:errcheck // It is only read.
	require.Equal(t, http.StatusOK, following.StatusCode)
	require.NoError(t, h.services.Catalog.Users().DeleteAll(t.Context(), ">"))
	h.await("f"+inTeam, schema.Paused)
	_, _ = io.Copy(io.Discard, following.Body)

	h.addUser("dev", "admin")
	h.play([]step{
		{"POST F/f/resume" + inTeam, "", 403, "its owner dev"},
		{"POST F/f/adopt" + inTeam, "", 200, "adopted"},
		{"POST F/f/resume" + inTeam, "", 200, "Resuming"},
	})
}
