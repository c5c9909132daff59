package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type signedIn struct{ user, password string }

func (s signedIn) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.SetBasicAuth(s.user, s.password)
	return http.DefaultTransport.RoundTrip(r)
}

type assistant struct {
	t *testing.T
	*mcp.ClientSession
}

func connectMCP(t *testing.T, url, user, password string) (assistant, error) {
	transport := &mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: signedIn{user, password}}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err == nil {
		t.Cleanup(func() { _ = session.Close() })
	}
	return assistant{t, session}, err
}

func (a assistant) call(tool, arguments string, refused bool, want string) string {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: "admin_eventing_" + tool, Arguments: json.RawMessage("{" + arguments + "}")})
	require.NoError(a.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	require.Equal(a.t, refused, result.IsError, "%s: %.500s", tool, text)
	require.Contains(a.t, text, want, tool)
	return text
}

func (a assistant) does(tool, arguments, want string) string {
	a.t.Helper()
	return a.call(tool, arguments, false, want)
}

func (a assistant) isRefused(tool, arguments, want string) {
	a.t.Helper()
	a.call(tool, arguments, true, want)
}

func TestMCPToolsActAsTheirCaller(t *testing.T) {
	t.Parallel()
	h := start(t)
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	h.addUser("reader", "read_only")
	h.addUser("team", teamRoles)
	connect := func(user, password string) assistant {
		a, err := connectMCP(t, server.URL, user, password)
		require.NoError(t, err)
		return a
	}
	admin, reader, team := connect("admin", password), connect("reader", password+password), connect("team", password+password)
	_, err := connectMCP(t, server.URL, "nobody", "")
	require.ErrorContains(t, err, "Unauthorized")

	listed, err := admin.ListTools(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, listed.Tools, 15)
	for _, tool := range listed.Tools {
		reads := regexp.MustCompile(`_(get|list|test)_`).MatchString(tool.Name)
		assert.Equal(t, reads, tool.Annotations.ReadOnlyHint, tool.Name)
		assert.True(t, reads || *tool.Annotations.DestructiveHint != strings.Contains(tool.Name, "pause"), tool.Name)
	}

	const f = `"function_name": "f"`
	definition := func(code string) string {
		return f + `, "definition": {"appcode": "function OnUpdate(doc, meta) { ` + code + ` }", "settings": {"deployment_status": false}, "depcfg": {"source_bucket": "in", "metadata_bucket": "meta",
			"curl": [{"value": "api", "hostname": "http://127.0.0.1:1", "auth_type": "bearer", "bearer_key": "hush"}]}}`
	}
	admin.isRefused("upsert_function", definition("}"), "ERR_HANDLER_COMPILATION")
	admin.does("upsert_function", definition("throw new Error('no price')"), "")
	assert.NotContains(t, reader.does("get_function", f, "no price"), "hush")
	admin.does("deploy_function", f+`, "from_now": true`, `"deployed"`)
	h.play([]step{
		{"PUT /api/v1/document?keyspace=in&key=small", `{"id":9007199254740993}`, 200, ""},
		{"PUT /api/v1/document?keyspace=in&key=large", `"` + strings.Repeat("x", 300<<10) + `"`, 200, ""},
		{"GET F/f/wait", "", 200, ""},
	})
	reader.does("get_function_stats", "", `"on_update_failure":2`)
	admin.does("list_dead_letters", f, `"count":2`)
	letter := func(key string) string {
		return fmt.Sprintf(`%s, "letter": %s`, f, regexp.MustCompile(`"[0-9a-f]{16}"`).FindString(admin.does("list_dead_letters", f+`, "key": "`+key+`"`, key)))
	}
	admin.does("get_dead_letter", letter("small"), "9007199254740993")
	assert.Less(t, len(admin.does("get_dead_letter", letter("large"), "[Cut off")), 257<<10)

	const cases = `, "cases": [{"name": "logs", "steps": [{"update": {"id": "k", "doc": {}}}, {"expect": {"logs": ["mended"]}}]}]`
	for tool, arguments := range map[string]string{
		"upsert_function": definition(""), "deploy_function": f, "pause_function": f, "resume_function": f, "get_function_logs": f,
		"undeploy_function": f + `, "confirm": true`, "delete_function": f + `, "confirm": true`, "test_function": f + cases,
		"list_dead_letters": f, "get_dead_letter": letter("small"), "retry_dead_letters": f + `, "all": true`, "drop_dead_letters": f + `, "all": true, "confirm": true`,
	} {
		reader.isRefused(tool, arguments, "ERR_FORBIDDEN")
		team.isRefused(tool, arguments, "ERR_FORBIDDEN")
	}
	team.isRefused("get_function", f, "ERR_FORBIDDEN")
	const own = `"function_name": "own", "bucket": "in", "scope": "_default"`
	team.does("upsert_function", own+`, "definition": `+defined("own"), "")
	team.does("deploy_function", own+`, "paused": true`, `"paused"`)
	assert.NotContains(t, team.does("list_functions", "", `"name":"own"`), `"name":"f"`)
	admin.isRefused("pause_function", f+`, "scope": "_default"`, "is not a function's name")

	admin.does("test_function", f+cases, `"passed":false`)
	admin.does("test_function", strings.TrimPrefix(definition("log('mended')"), f+",")+cases, `"passed":true`)
	admin.does("pause_function", f, `"paused"`)
	admin.does("upsert_function", definition("log('mended', meta.id)"), "")
	admin.does("resume_function", f, `"deployed"`)
	admin.does("retry_dead_letters", f+`, "key": "small"`, `"succeeded":1`)
	h.play([]step{{"GET F/f/wait", "", 200, ""}})
	admin.does("get_function_logs", f, `"mended" "small"`)
	for _, tool := range []string{"drop_dead_letters", "undeploy_function", "delete_function"} {
		admin.isRefused(tool, f, "confirm")
		admin.isRefused(tool, f+`, "confirm": false`, "confirm must be true")
	}
	admin.does("drop_dead_letters", f+`, "all": true, "confirm": true`, `"dropped":1`)
	admin.does("undeploy_function", f+`, "confirm": true`, `"undeployed"`)
	admin.does("delete_function", f+`, "confirm": true`, "deleted")
	admin.isRefused("get_function_stats", f, "ERR_APP_NOT_FOUND_TS")
}

func TestCasesRunOnTheServerWithinBounds(t *testing.T) {
	h := start(t)
	t.Setenv("TMPDIR", "/no/such/folder")
	const one = `{"name": "c", "steps": [{"update": {"id": "k", "doc": {}}}, {"expect": {"logs": ["k"]}}]}`
	with := func(code string) string {
		return `{"function": ` + defined("f", `"appcode": "function OnUpdate() { `+code+` }"`) + `, "cases": [` + one + `]}`
	}
	h.play([]step{
		{"POST F/f", defined("f"), 200, ""},
		{"POST F/f/test", `{"cases": [` + one + `]}`, 200, `"passed":true`},
		{"POST F/g/test", `{"cases": [` + one + `]}`, 404, ""},
		{"POST F/f/test", with(""), 400, "give either"},
		{"POST /api/v1/test", `{"cases": [` + one + `]}`, 400, "give either"},
		{"POST /api/v1/test", `{"function": "f.js", "cases": [` + one + `]}`, 400, "function"},
		{"POST /api/v1/test", with("}"), 422, "ERR_HANDLER_COMPILATION"},
		{"POST F/f/test", `{"cases": [{"name": "c", "steps": [{"jump": 1}]}]}`, 400, "request.json:1:"},
		{"POST F/f/test", `{"cases": [` + strings.Repeat(one+",", 100) + one + `]}`, 400, "the limit is 100"},
	})
	answer := h.send("POST /api/v1/test", strings.NewReader(with("for (let i = 0; i < 50; i++) log('x'.repeat(50000));"))).Body.String()
	assert.Contains(t, answer, `"passed":false`)
	assert.Less(t, len(answer), 100<<10)
}
