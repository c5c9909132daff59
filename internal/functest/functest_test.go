package functest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/functest"
	"millrace/internal/stack"
)

func TestMain(m *testing.M) {
	stack.RunWorkerIfAsked()
	os.Exit(m.Run())
}

// Nothing listens at the URL, and the variable is not set.
const wiring = `
source: in
bindings:
  src: {keyspace: in, access: rw}
  dst: {keyspace: out, access: rw}
  api: {url: "http://127.0.0.1:1/v1", bearer_key_env: UNSET_IN_TESTS}
`

func read(t *testing.T, definition, code, cases string) (*functest.Suite, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"f.yaml": definition, "f.js": code, "f.test.yaml": cases} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return functest.ReadFile(filepath.Join(dir, "f.test.yaml"))
}

// failures runs the cases, and has a line for each failure.
func failures(t *testing.T, timeout time.Duration, definition, code, cases string) (lines []string) {
	t.Helper()
	suite, err := read(t, definition, code, cases)
	require.NoError(t, err)
	results, err := suite.Run(t.Context(), timeout, func(string) bool { return true })
	require.NoError(t, err)
	require.NotEmpty(t, results)
	for _, result := range results {
		assert.Equal(t, len(result.Failures) == 0, result.Passed)
		for _, f := range result.Failures {
			lines = append(lines, strings.TrimRight(fmt.Sprintf("%s|%s|%s", f.What, f.Expected, f.Actual), "|"))
		}
	}
	return lines
}

func oneCase(steps string) string { return "cases: [{name: c, steps: [" + steps + "]}]" }

func TestEveryKindOfDifferenceFails(t *testing.T) {
	assert.Equal(t, []string{
		`errors[0]||"k: line 7, column 9: Error: late"`,
		`writes[0].doc.extra||true`,
		`writes[0].doc.n|9007199254740992|9007199254740993`,
		`writes[1]|{"deleted":false,"id":"more"}`,
		`documents[0].deleted|false|true`,
		`logs[0]|"bye"|"\"hello\""`,
		`curl[0].headers.x-a|"2"|"1"`,
		`queries[0].params[0]|"1"|1`,
		`timers[0].due|"2030-01-01T00:00:02Z"|"2030-01-01T00:00:01Z"`,
	}, failures(t, time.Minute, wiring, `function OnUpdate(doc, meta) {
  dst.k = {n: doc.n, same: 1500, extra: true};
  log("hello");
  curl("GET", api, {headers: {"X-A": "1"}});
  N1QL("DELETE FROM other WHERE a = $1", [1]);
  createTimer(OnUpdate, new Date(Date.now() + 1000), "r");
  throw new Error("late");
}`, `
given: {curl: [{}]}
cases:
  - name: c
    steps:
      - update: {id: k, doc: {n: 9007199254740993}}
      - expect:
          writes: [{id: k, doc: {n: 9007199254740992, same: 1.50e3}}, {id: more}]
          documents: [{in: dst, id: absent}]
          logs: [bye]
          curl: [{method: get, headers: {X-A: 2}}]
          queries: [{statement: DELETE FROM other, params: ["1"]}]
          timers: [{due: 2030-01-01T01:00:02+01:00}]`))
}

func TestTheClockDrivesDatesTimersAndExpiries(t *testing.T) {
	assert.Empty(t, failures(t, time.Minute, wiring, `
function OnDeploy(action) { log(action.reason, Date()); }
function OnUpdate(doc, meta) { createTimer(again, new Date(0), "r"); }
function OnDelete(meta, options) { log(options.expired, new Date()); cancelTimer(again, "r"); }
function again() { log(Date.now() % 60000); createTimer(again, new Date(), "r"); }`, `
now: 2031-05-06T07:08:00Z
cases:
  - name: c
    steps:
      - expect: {logs: ['"Deploy" "Tue May 06 2031 07:08:00 GMT+0000']}
      - update: {id: k, base64: AAEC, expiry: 3s}
      - advance: 1h
      - expect:
          logs: ["0", "1000", "2000", 'true "2031-05-06T07:08:03.000Z"']
          documents: [{id: k, deleted: true}]
          timers: []`))
}

func TestOwnWritesRunOnlyWhenAskedFor(t *testing.T) {
	assert.Empty(t, failures(t, time.Minute, wiring+"settings: {cursor_aware: true}", `function OnUpdate(doc, meta) {
  doc.n++;
  couchbase.upsert(src, {id: meta.id}, doc, {self_recursion: doc.n < 3});
}`, oneCase(`{update: {id: k, doc: {n: 0}}}, {expect: {writes: [{doc: {n: 1}}, {doc: {n: 2}}, {doc: {n: 3}}]}}`)))
}

func TestCannedRepliesAndRows(t *testing.T) {
	assert.Equal(t, []string{
		"no reply is given for GET http://127.0.0.1:1/v1/other: add one under given.curl",
		"no rows are given for SELECT 2: add them under given.queries",
	}, failures(t, time.Minute, wiring+"settings: {fail_on_curl_error: true}", `function OnUpdate(doc, meta) {
  try {
    if (doc.path) log(curl("GET", api, {path: doc.path}).body.rate);
    else for (const row of N1QL(doc.sql)) dst[meta.id] = row;
  } catch (e) { log("caught", e.message); }
}`, `
given:
  curl: [{url: /rate, body: {rate: 7}}, {url: /down, status: 503}]
  queries: [{statement: SELECT 1, rows: [{id: 18446744073709551615}]}, {statement: SELECT 3, error: no index}]
cases:
  - name: answered
    steps:
      - update: {id: a, doc: {path: /rate}}
      - update: {id: b, doc: {path: /down}}
      - update: {id: c, doc: {sql: SELECT 1}}
      - update: {id: d, doc: {sql: SELECT 3}}
      - expect:
          logs: ["7", no index]
          errors: [the server answered 503]
          writes: [{id: c, doc: {id: 18446744073709551615}}]
  - {name: call, steps: [{update: {id: a, doc: {path: /other}}}, {expect: {errors: []}}]}
  - {name: query, steps: [{update: {id: a, doc: {sql: SELECT 2}}}, {expect: {errors: []}}]}`))
}

func TestRowsHaveAnOperationAndABefore(t *testing.T) {
	assert.Empty(t, failures(t, time.Minute, "source: crm.public.orders",
		`function OnUpdate(row, meta) { log(meta.operation, meta.before); }`,
		"postgres: [crm]\nreplica_identity_full: true\n"+oneCase(`{update: {id: 1, doc: {v: 1}}}, {update: {id: 1, doc: {v: 2}}}, {delete: {id: 1}},
  {update: {id: 1, doc: {v: 3}}}, {expect: {logs: [insert, '"update" {"v":1}', insert]}}`)))
}

func TestRunawayHandlersAreStopped(t *testing.T) {
	for want, test := range map[string]struct {
		body    string
		timeout time.Duration
	}{
		"timed out":         {`for (;;) {}`, 2 * time.Second},
		"more than 128 MiB": {`const all = []; for (;;) all.push("x".repeat(1 << 20) + all.length);`, time.Minute},
		"triggers itself":   {`couchbase.upsert(src, {id: "k"}, 1, {self_recursion: true});`, time.Minute},
	} {
		memory := map[bool]string{true: "settings: {memory_limit: 128}"}[strings.Contains(want, "MiB")]
		lines := failures(t, test.timeout, wiring+memory, "function OnUpdate() {"+test.body+"}", oneCase(`{update: {id: k, doc: 1}}, {expect: {logs: []}}`))
		assert.Contains(t, strings.Join(lines, "\n"), want)
	}
}

func TestMistakesInCasesAreErrors(t *testing.T) {
	for cases, want := range map[string]string{
		"cases: []":                                   "f.test.yaml:1:8: there are no cases",
		oneCase(`{update: {id: k, doc: 1}}`):          "must end with an expect step",
		oneCase(`{expect: {}}`):                       "1:36: this expects nothing",
		oneCase(`{expect: {documents: []}}`):          "this expects nothing",
		oneCase(`{expect: {write: []}}`):              `1:37: unknown key "write"`,
		oneCase(`{expect: {writes: }}`):               "this must be a list",
		oneCase(`{expect: {writes: [{dco: 1}]}}`):     `unknown key "dco"`,
		oneCase(`{expect: {logs: [""]}}`):             "would match anything",
		oneCase(`{expect: {logs: [], logs: []}}`):     "given twice",
		oneCase(`{advance: 5}`):                       "must be a duration",
		oneCase(`{advance: 5s, expect: {}}`):          "a step is one of",
		oneCase(`{update: {id: k}}`):                  "give doc",
		oneCase(`{update: {id: k, doc: 007}}`):        "007 could be a number or text",
		oneCase(`{delete: {in: dts, id: k}}`):         `"dts" is not a binding's alias`,
		"now: 01/02/2030":                             "must be a time",
		"given: {documents: [{id: k, doc: &a [*a]}]}": "nested more than",
	} {
		_, err := read(t, wiring, "function OnUpdate() {}", cases)
		assert.ErrorContains(t, err, want, cases)
	}
}
