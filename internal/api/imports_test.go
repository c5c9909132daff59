package api

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExportsOfEveryRelease(t *testing.T) {
	h := start(t)
	for release, answer := range map[string]string{
		"5.5": `v55 saved"}]`,
		"6.6": `"warnings":["URL binding mail (depcfg.curl[0]) needs a value for password"]`,
		"7.6": `for username and password","URL binding chat (depcfg.curl[1]) needs a value for bearer_key"]`,
		"8.0": `v80 saved"}]`,
	} {
		text, err := os.ReadFile("testdata/" + release + ".json")
		require.NoError(t, err)
		h.play([]step{{"POST /api/v1/import", string(text), 200, answer}})
		exported := h.get("/api/v1/export")
		for _, again := range []string{"\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n"), exported} {
			h.play([]step{{"POST /api/v1/import", again, 200, ""}})
			assert.Equal(t, exported, h.get("/api/v1/export"), release)
		}
	}
	const withSecret = `{"source_bucket": "in", "metadata_bucket": "meta", "curl": [
		{"value": "mail", "hostname": "https://mail.example.com", "auth_type": "basic", "username": "shop", "password": "hunter2"}]}`
	h.play([]step{
		{"GET /api/v1/list/functions/query?deployed=false", "", 200, `["in/_default/v76","v55","v66","v80"]`},
		{"GET /api/v1/list/functions/query?curl_binding=false", "", 200, `["v55","v80"]`},
		{"GET /api/v1/list/functions/query?curl_binding=yes", "", 400, "must be true or false"},
		{"GET F/v55/settings", "", 200, `"dcp_stream_boundary":"everything","deadline_timeout":62`},
		{"GET F/v55/settings", "", 200, `"language_compatibility":"6.0.0"`},
		{"GET F/v55/config", "", 200, `"access":"rw"},{"alias":"own","bucket_name":"in","scope_name":"_default","collection_name":"_default","access":"r"}`},
		{"GET /api/v1/status/v66", "", 200, `"missing_secrets":["URL binding mail`},
		{"POST F/v66/config", withSecret, 200, ""},
		{"POST /api/v1/import", defined("f", "\n"+`"depcfg": {}`), 400, `line 2: the field \"depcfg\" is given twice`},
		{"POST /api/v1/import", "[" + defined("f") + "," + defined("f") + "]", 400, `two definitions have the appname \"f\"`},
		{"POST /api/v1/import", defined(""), 400, "appname is missing"},
		{"POST /api/v1/import", defined(strings.Repeat("f", 5000)), 400, "is too long"},
		{"POST F/" + strings.Repeat("f", 5000) + "/deploy", "", 404, "ERR_APP_NOT_FOUND_TS"},
		{"GET /getAppLog", "", 404, "ERR_APP_NOT_FOUND_TS"},
		{"GET F/f", "", 404, ""},
	})
	h.play([]step{{"POST F/v66", h.get("F/v66"), 200, `v66 saved"}`}})
}

func TestBackupOfDefinitions(t *testing.T) {
	h := start(t)
	const scoped = `{"appname": "s", "appcode": "function OnUpdate() {}", "function_scope": {"bucket": "a.b", "scope": "x"},
		"depcfg": {"source_bucket": "a.b", "source_scope": "x", "source_collection": "y", "metadata_bucket": "a.b",
		"buckets": [{"alias": "o", "bucket_name": "out", "access": "r"}]}}`
	h.play([]step{{"POST /api/v1/backup", "[" + defined("f") + "," + scoped + "]", 200, `a.b/x/s saved`}})
	whole, onlyF, onlyS := h.get("/api/v1/backup"), "["+strings.TrimSpace(h.get("F/f"))+"]", "["+strings.TrimSpace(h.get("F/s?bucket=a.b&scope=x"))+"]"
	assert.Equal(t, h.get("/api/v1/export"), whole)
	for query, want := range map[string]string{
		"include=in": onlyF, "include=meta._default._default": onlyF, "exclude=out.*.*": onlyF,
		`include=a%5C.b.x.y`: onlyS, "exclude=nowhere,in._default": onlyS, "include=a.b": "[]", "include=in,out": whole,
	} {
		assert.JSONEq(t, want, h.get("/api/v1/backup?"+query), query)
	}
	h.play([]step{
		{"GET /api/v1/backup?include=in&exclude=out", "", 400, "not both"},
		{"GET /api/v1/backup?include=a.b.c.d", "", 400, "takes BUCKET"},
		{"POST /api/v1/backup?remap=in:a.b", whole, 400, "takes OLD:NEW"},
		{"DELETE F", "", 200, ""},
		{"POST /api/v1/backup?exclude=in&remap=a%5C.b:c,a%5C.b.x.y:d.e.f,out._default:g.h", whole, 200, ""},
		{"GET /api/v1/list/functions", "", 200, `["c/x/s"]`},
		{"GET F/s/config?bucket=c&scope=x", "", 200, `{"source_bucket":"d","source_scope":"e","source_collection":"f","metadata_bucket":"c",`},
		{"GET F/s/config?bucket=c&scope=x", "", 200, `"bucket_name":"g","scope_name":"h","collection_name":"_default"`},
	})
}
