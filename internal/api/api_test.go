package api

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/schema"
)

const running = `"settings": {"deployment_status": true, "processing_status": true}`

func TestOnlyHealthIsOpen(t *testing.T) {
	h := start(t)
	for name, edit := range map[string]func(*http.Request){
		"nobody":         func(r *http.Request) { r.Header.Del("Authorization") },
		"wrong password": func(r *http.Request) { r.SetBasicAuth("admin", password+"x") },
		"wrong user":     func(r *http.Request) { r.SetBasicAuth("root", password) },
	} {
		for _, request := range []string{"GET F", "POST F/f/deploy", "GET /getAppLog?name=f", "GET /api/v1/documents?keyspace=in", "GET /nowhere"} {
			response := h.send(request, nil, edit)
			assert.Equal(t, 401, response.Code, "%s: %s", name, request)
			assert.Equal(t, "61", response.Header().Get("Status"))
			assert.Contains(t, response.Header().Get("WWW-Authenticate"), "Basic")
		}
		assert.Equal(t, "ok\n", h.send("GET /healthz", nil, edit).Body.String())
		assert.Equal(t, "ok\n", h.send("GET /readyz", nil, edit).Body.String())
	}
	for site, status := range map[string]int{"cross-site": 403, "same-site": 403, "same-origin": 200} {
		response := h.send("POST F/f", strings.NewReader(defined("f")), func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", site) })
		assert.Equal(t, status, response.Code, site)
	}
	h.play([]step{
		{"PUT F/f", "", 405, "ERR_METHOD_NOT_ALLOWED"},
		{"GET /nowhere", "", 404, "ERR_ROUTE_NOT_FOUND"},
		{"DELETE F/.", "", 404, "ERR_ROUTE_NOT_FOUND"},
		{"DELETE F/f/..", "", 404, "ERR_ROUTE_NOT_FOUND"},
		{"DELETE F/%2e%2e", "", 404, "ERR_APP_NOT_FOUND_TS"},
		{"GET F/f/", "", 200, `"appname":"f"`},
		{"POST F/f", strings.Repeat(" ", maxTextBytes+1), 413, "larger than 16 MiB"},
	})
}

func TestDefinitions(t *testing.T) {
	const secret = `"depcfg": {"curl": [{"value": "api", "hostname": "https://example.com", "auth_type": "basic", "password": "hunter2"}]}`
	h := start(t)
	h.play([]step{
		{"GET F", "", 200, "[]"},
		{"GET /api/v1/status", "", 200, `{"apps":[],"num_eventing_nodes":1}`},
		{"GET F/f", "", 404, `{"name":"ERR_APP_NOT_FOUND_TS","code":13,"description":"Function: f not found"}`},
		{"POST F/f/appcode", "function OnUpdate() {}", 404, `"code":13`},
		{"POST F/f", "{", 400, "ERR_UNMARSHAL_PLD"},
		{"POST F/f", "[]", 400, "takes one"},
		{"POST F/f", defined("g"), 422, "ERR_APPNAME_MISMATCH"},
		{"POST F/f", defined("f", `"depcfg": {"metadata_bucket": "in"}`), 422, "ERR_SRC_MB_SAME"},
		{"POST F/f", defined("f", `"depcfg": {"buckets": [{"alias": "b", "bucket_name": "out", "access": "w"}]}`), 400, "ERR_BUCKET_ACCESS"},
		{"POST F/f", defined("f", `"settings": {"worker_count": 0}`), 400, "ERR_INVALID_CONFIG"},
		{"POST F/f", defined("f", `"settings": {"description": "`+strings.Repeat("x", 800<<10)+`"}`), 400, "ERR_APPCODE_SIZE"},
		{"POST F/f", defined("f", `"appcode": "function OnUpdate() {\n  return = 1;\n}"`), 422, `"line_number":2,"column_number":10`},
		{"GET F", "", 200, "[]"},

		{"POST F/f?bucket=&scope=", "[" + defined("f", secret, `"settings": {"sock_batch_size": 100}`) + "]", 200, `{"code":0,`},
		{"GET F/f?bucket=*&scope=*", "", 200, `"function_scope":{"bucket":"*","scope":"*"}`},
		{"GET F/f/config", "", 200, `"password":"*****"`},
		{"POST F/f/settings", `{"worker_count": 3}`, 200, ""},
		{"GET F/f/settings", "", 200, `"sock_batch_size":100,"timer_context_size":1024,"worker_count":3`},
		{"POST F/f/revise", defined("f", secret, `"settings": {"sock_batch_size": 100, "worker_count": 3}`), 200, "unchanged"},
		{"POST F/f/appcode", "var x = 1;", 422, "ERR_HANDLER_COMPILATION"},
		{"POST F/f/appcode", "function OnDelete() {}", 200, ""},
		{"GET F/f/appcode", "", 200, "function OnDelete() {}"},
		{"GET F/f/appcode/checksum", "", 200, "211ec2a9c31bbd9dab70b849ec928954079fa46e504a2f6a8ce2b95d274fddfb"},

		{"POST F/f?bucket=in&scope=s", defined("f", `"function_scope": {"bucket": "out", "scope": "s"}`), 400, "ERR_INVALID_REQUEST"},
		{"POST F/f?bucket=in&scope=s", defined("f"), 200, "in/s/f"},
		{"GET F/in%2Fs%2Ff", "", 404, ""},
		{"POST F/f/config?bucket=in&scope=s", `{"source_bucket": "out", "metadata_bucket": "meta"}`, 200, ""},
		{"GET /api/v1/list/functions", "", 200, `{"functions":["f","in/s/f"]}`},
		{"GET /api/v1/list/functions/query?source_bucket=out&deployed=false", "", 200, `["in/s/f"]`},

		{"POST F", "[" + defined("g") + "," + defined("_") + "]", 200, `saved"},{"code":38,`},
		{"POST /api/v1/import", defined("_"), 400, `"code":63,"description":[{"code":38,`},
		{"POST /api/v1/import", defined("g", running), 200, `[{"code":0,`},
		{"GET /api/v1/status/g", "", 200, `"composite_status":"undeployed"`},
		{"DELETE F/g?handleruuid=1", "", 404, `"code":13`},
		{"DELETE F/g", "", 200, ""},
	})

	exported := h.get("/api/v1/export")
	assert.NotContains(t, exported+h.get("F"), "hunter2")
	h.play([]step{{"POST /api/v1/import", exported, 200, ""}})
	assert.Equal(t, exported, h.get("/api/v1/export"))
	h.play([]step{
		{"POST F/f/revise", defined("f", secret, `"appcode": "function OnDelete() {}"`, `"settings": {"sock_batch_size": 100, "worker_count": 3}`), 200, "unchanged"},
		{"DELETE F", "", 200, "in/s/f deleted"},
		{"GET F", "", 200, "[]"},
	})
}

func TestLifecycle(t *testing.T) {
	h := start(t)
	h.play([]step{
		{"POST /api/v1/documents?keyspace=in", `{"id": "first", "doc": {}}`, 200, `{"loaded":1}`},
		{"POST F/f", defined("f", `"depcfg": {"source_bucket": "nowhere"}`), 200, ""},
		{"POST F/f/deploy", "", 400, "ERR_BUCKET_MISSING"},
		{"POST F/f", defined("f", `"depcfg": {"metadata_scope": "s", "metadata_collection": "c"}`, running), 400, "ERR_COLLECTION_MISSING"},
		{"POST F/f/pause", "", 423, "ERR_APP_NOT_BOOTSTRAPPED"},
		{"GET F/f/wait", "", 406, "deploy it first"},
		{"GET /api/v1/stats/f", "", 200, `"on_update_success":0`},
		{"POST F/f", defined("f", running), 200, ""},
	})
	h.await("f", schema.Deployed)
	h.play([]step{
		{"GET F/f/wait", "", 200, ""},
		{"GET /getExecutionStats?name=f", "", 200, `"on_update_success":1`},
		{"GET /getFailureStats?name=f", "", 200, `"timeout_count":0`},
		{"GET /api/v1/stats", "", 200, `"events_remaining":{"dcp_backlog":0}`},
		{"GET /api/v1/export", "", 200, `"deployment_status":false`},
		{"GET F/f/settings", "", 200, `"deployment_status":true`},
		{"POST F/f/deploy", "{}", 422, "already in deployed state."},
		{"POST F/f", defined("f"), 422, "ERR_APP_ALREADY_DEPLOYED"},
		{"DELETE F", "", 200, `[{"code":22,`},
		{"POST F/f/settings", `{"worker_count": 2}`, 400, "cannot change worker_count"},
		{"POST F/f/settings", `{"worker_count": 1, "description": "live"}`, 200, ""},
		{"POST F/f/revise", defined("f", `"settings": {"dcp_stream_boundary": "from_now"}`), 200, "saved"},
		{"POST F/f/revise", defined("f", `"settings": {"worker_count": 2}`), 200, "needs_pause"},
		{"POST F/f/settings", `{"deployment_status": true, "processing_status": false}`, 200, ""},
	})
	h.await("f", schema.Paused)
	h.play([]step{
		{"PUT /api/v1/document?keyspace=in&key=second", "{}", 200, `{"json":true}`},
		{"POST F/f/deploy", "", 422, "ERR_APP_PAUSED"},
		{"POST /api/v1/import", defined("f"), 400, `[{"code":20,`},
		{"POST F/f/config", `{"source_bucket": "out", "metadata_bucket": "meta"}`, 400, "undeploy it first"},
		{"POST F/f", defined("f", `"appcode": "function OnUpdate(doc, meta) { log('new', meta.id); }"`), 200, ""},
		{"GET /api/v1/status/f", "", 200, `"paused"`},
		{"POST F/f/resume", "", 200, "Function: f is Resuming"},
	})
	h.await("f", schema.Deployed)
	h.play([]step{{"GET F/f/wait", "", 200, ""}, {"POST F/f/undeploy", "", 200, ""}})
	assert.Regexp(t, `^.*"new" "second" ?\n.*"first" ?\n$`, h.get("/getAppLog?name=f"))
	assert.Regexp(t, `^.*"first" ?\n.*"new" "second" ?\n$`, h.get("F/f/log"))
	h.await("f", schema.Undeployed)
	h.play([]step{{"DELETE F/f", "", 200, ""}, {"POST F/f", defined("f"), 200, ""}})
	assert.Empty(t, h.get("F/f/log"))
}

func TestFunctionsThatCannotRun(t *testing.T) {
	writing := func(source, target string) string {
		return `"depcfg": {"source_bucket": "` + source + `", "buckets": [
			{"alias": "own", "bucket_name": "` + source + `", "access": "rw"}, {"alias": "next", "bucket_name": "` + target + `", "access": "rw"}]}`
	}
	h := start(t)
	h.play([]step{
		{"POST F/f", defined("f", writing("in", "out"), running), 200, ""},
		{"POST F/twin", defined("twin", writing("in", "out"), running), 400, "ERR_INTER_FUNCTION_RECURSION"},
		{"POST F/back", defined("back", writing("out", "in"), running), 400, "ERR_INTER_BUCKET_RECURSION"},
		{"POST F/twin", defined("twin", writing("in", "out"), `"settings": {"deployment_status": true, "processing_status": false}`), 200, ""},
		{"GET /api/v1/list/functions/query?function_type=sbm&deployed=true", "", 200, `["f","twin"]`},
		{"POST F/bad", defined("bad", `"depcfg": {"constants": [{"value": "c", "literal": "missing.value"}]}`, running), 200, ""},
	})
	h.await("twin", schema.Paused)
	h.await("bad", schema.Undeployed)
	h.play([]step{
		{"POST F/twin/resume", "", 400, "ERR_INTER_FUNCTION_RECURSION"},
		{"GET /api/v1/status/bad", "", 200, "missing is not defined"},
		{"GET /readyz", "", 200, "ok"},
		{"POST F/bad", defined("bad"), 200, ""},
		{"GET /api/v1/status/bad", "", 200, `"source":"in._default._default"}`},
	})
}

func TestDocumentLimits(t *testing.T) {
	const document = " /api/v1/document?keyspace=in&key="
	largest := `"` + strings.Repeat("x", maxDocumentBytes-2) + `"`
	start(t).play([]step{
		{"GET" + document + "k", "", 404, "ERR_DOCUMENT_NOT_FOUND"},
		{"DELETE" + document + "k", "", 404, "ERR_DOCUMENT_NOT_FOUND"},
		{"PUT" + document, "{}", 400, "key is empty or too long"},
		{"PUT" + document + strings.Repeat("k", 251), "{}", 400, "key is empty or too long"},
		{"PUT" + document + "k&expiry=60", "{}", 400, "not a lifetime"},
		{"PUT" + document + "k&expiry=soon", "{}", 400, "must be a whole number"},
		{"PUT" + document + "k", largest + " ", 413, "20 MiB"},
		{"POST /api/v1/documents?keyspace=in", `{"id": "k", "doc": ` + largest + "}", 200, `{"loaded":1}`},
		{"POST /api/v1/documents?keyspace=in", `{"id": "k", "doc": [` + largest + "]}", 413, "line 1"},
		{"POST /api/v1/keyspaces?keyspace=a%2F..%2Fb", "", 400, "ERR_INVALID_REQUEST"},
	})
}

func TestServerConfig(t *testing.T) {
	start(t).play([]step{
		{"GET /api/v1/config", "", 200, `"allow_interbucket_recursion":false`},
		{"POST /api/v1/config", `{"allow_interbucket_recursion": true, "force_compress": false}`, 200, ""},
		{"POST /api/v1/config", `{"enable_curl": false}`, 200, ""},
		{"POST /api/v1/config", `{"enable_curl": "yes"}`, 400, "enable_curl is \\\"yes\\\", but must be true or false"},
		{"POST /api/v1/config?bucket=b&scope=s", `{"enable_curl": true}`, 200, ""},
		{"GET /api/v1/config", "", 200, `"allow_interbucket_recursion":true`},
		{"GET /api/v1/config", "", 200, `"enable_curl":false,"enable_debugger":false,"force_compress":false`},
	})
}
