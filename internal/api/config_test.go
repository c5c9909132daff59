package api

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/schema"
)

func TestScopedConfig(t *testing.T) {
	const bucket, scope = " /api/v1/config?bucket=b", " /api/v1/config?bucket=b&scope=s"
	h := start(t)
	h.play([]step{
		{"POST /api/v1/config", `{"ram_quota": 1}`, 200, ""},
		{"GET" + scope, "", 200, `"ram_quota":1}`},
		{"POST" + scope, `{"ram_quota": 3}`, 200, ""},
		{"POST" + bucket, `{"ram_quota": 2}`, 200, ""},
		{"GET" + scope, "", 200, `"ram_quota":3}`},
		{"GET" + scope + "2", "", 200, `"ram_quota":2}`},
		{"DELETE" + scope, "", 200, ""},
		{"GET" + scope, "", 200, `"ram_quota":2}`},
		{"POST" + bucket + "&scope=*", `{"ram_quota": null}`, 200, ""},
		{"GET" + scope, "", 200, `"ram_quota":1}`},
		{"DELETE /api/v1/config", "", 400, "give bucket and scope"},
		{"POST /api/v1/config?scope=s", `{"ram_quota": 4}`, 400, "needs a bucket"},
		{"POST /api/v1/config?bucket=b/s", `{"ram_quota": 4}`, 400, "ERR_INVALID_REQUEST"},
		{"POST /api/v1/config", `{"millrace_scopes": {}}`, 400, "is not a setting"},
		{"GET /_p/event/api/v1/config", "", 200, `"function_size":786432,"ram_quota":1}`},
		{"DELETE /_p/event/api/v1/functions/.", "", 404, "ERR_ROUTE_NOT_FOUND"},
	})
}

func TestConfigGovernsFunctions(t *testing.T) {
	const (
		scope   = "?bucket=b&scope=s"
		cursor  = `"settings": {"deployment_status": true, "processing_status": true, "cursor_aware": true}`
		calling = `"depcfg": {"curl": [{"value": "web", "hostname": "http://127.0.0.1:1"}]}, "appcode": "function OnUpdate() { curl('GET', web, {}); }"`
	)
	h := start(t)
	h.play([]step{
		{"PUT /api/v1/document?keyspace=in&key=k", "{}", 200, ""},
		{"POST /api/v1/config", `{"cursor_limit": 1, "disable_curl_binding": true}`, 200, ""},
		{"POST F/f" + scope, defined("f", calling, cursor), 400, "disable_curl_binding forbids"},
		{"POST /api/v1/config" + scope, `{"disable_curl_binding": false, "enable_curl": false}`, 200, ""},
		{"POST F/f" + scope, defined("f", calling, cursor), 200, ""},
		{"DELETE /api/v1/config" + scope, "", 400, "would forbid function b/s/f"},
		{"POST F/g", defined("g", cursor), 400, "ERR_CURSOR_LIMIT_REACHED"},
		{"POST /api/v1/config", `{"function_size": 20}`, 200, ""},
		{"POST F/g", defined("g"), 400, "function_size allows 20"},
	})
	h.await("f"+scope, schema.Deployed)
	h.play([]step{
		{"POST F/f/revise" + scope, defined("f"), 400, "ERR_APPCODE_SIZE"},
		{"GET F/f/wait" + scope, "", 200, ""},
		{"GET F/f/dead-letters" + scope, "", 200, "turned off by the server setting enable_curl"},
		{"POST F/f/undeploy" + scope, "", 200, ""},
	})
}

func TestResetOfStatistics(t *testing.T) {
	const reset = "GET /resetStatsCounters?appName=f"
	h := start(t)
	h.play([]step{
		{reset, "", 404, "ERR_APP_NOT_FOUND_TS"},
		{"POST /api/v1/documents?keyspace=in", `{"id": "a", "doc": {}}` + "\n" + `{"id": "b", "doc": {}}`, 200, ""},
		{"POST F/f", defined("f"), 200, ""},
		{reset, "", 406, "no counters"},
		{"POST F/f/deploy", "", 200, ""},
	})
	h.await("f", schema.Deployed)
	assert.Equal(t, 403, h.send(reset, nil, func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") }).Code)
	h.play([]step{
		{"GET F/f/wait", "", 200, ""},
		{"GET /getExecutionStats?name=f", "", 200, `{"curl":{"delete":0,"get":0,"head":0,"patch":0,"post":0,"put":0},`},
		{"GET /getExecutionStats?name=f", "", 200, `"dcp_mutation_msg_counter":2,`},
		{reset, "", 200, ""},
		{"GET /getExecutionStats?name=f", "", 200, `"on_update_success":0,`},
		{"PUT /api/v1/document?keyspace=in&key=c", "{}", 200, ""},
		{"GET F/f/wait", "", 200, ""},
		{"GET /api/v1/stats/f?type=full", "", 200, `"on_update_success":1,`},
		{"GET /getLatencyStats?name=g", "", 404, ""},
	})
}
