package script

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox/querytest"
	"millrace/internal/store"
)

func TestQueryRequests(t *testing.T) {
	rig := newQueryRig(t, nil)
	rig.logs("var N1QL, id = doc.id, s = doc.s;\n SELECT $s FROM b WHERE id = $id AND d = $doc;")
	assert.Equal(t, map[string]string{
		"statement": `"SELECT $s FROM b WHERE id = $id AND d = $doc;"`, "timeout": `"58000ms"`, "client_context_id": `"2@test.js(OnUpdate)"`,
		"$id": "9007199254740993", "$s": `"'; DROP --"`, "$doc": `{"id":9007199254740993,"s":"'; DROP --"}`,
	}, rig.sent())
	assert.False(t, rig.queries[0].MayWrite)

	rig.logs(`N1QL("DELETE FROM b", [1, null], {consistency: "request", clientContextId: 'a"\\' + "é".repeat(40)})`, setting("execution_timeout", 2.0))
	assert.Equal(t, map[string]string{
		"statement": `"DELETE FROM b"`, "timeout": `"500ms"`, "client_context_id": `"a` + strings.Repeat("é", 30) + `"`,
		"args": "[1,null]", "scan_consistency": `"request_plus"`,
	}, rig.sent())
	assert.True(t, rig.queries[0].MayWrite)

	for code, consistent := range map[string]bool{
		`SELECT 1;`: true, `N1QL("q", {}, {consistency: "none"})`: false, `couchbase.analyticsQuery("q")`: false,
		`new N1qlQuery("q").execQuery()`: false, `new N1qlQuery("q", {consistency: "request"}).execQuery()`: true,
	} {
		rig.logs(code, setting("n1ql_consistency", "request"))
		assert.Equal(t, consistent, rig.sent()["scan_consistency"] != "", code)
	}

	rig.logs(`couchbase.analyticsQuery("q", {statement: 1, $b: 2})`)
	assert.Subset(t, rig.sent(), map[string]string{"statement": `"q"`, "$statement": "1", "$b": "2"})
	requests := rig.Requests()
	assert.Equal(t, querytest.Analytics, requests[len(requests)-1].Service)
	assert.Equal(t, requests[0].Client, requests[len(requests)-1].Client, "the connection is reused")
}

func TestPreparedStatementsSurviveARestartOfTheService(t *testing.T) {
	rig := newQueryRig(t, replies{"SELECT $a;": func(r *querytest.Request) querytest.Reply { return querytest.Rows(string(r.Fields["$a"])) }})
	for i := range 4 {
		if i == 2 {
			rig.ForgetPlans()
		}
		assert.Equal(t, []string{fmt.Sprint(i)}, rig.logs(fmt.Sprint("var a = ", i, ", r = SELECT $a; log(...r)"), setting("n1ql_prepare_all", true)))
	}
	rig.logs(`N1QL("q", [], {isPrepared: false})`, setting("n1ql_prepare_all", true))
	var sent []string
	for _, r := range rig.Requests() {
		sent = append(sent, r.Text("statement")+r.Text("prepared"))
	}
	assert.Equal(t, []string{"PREPARE SELECT $a;", "plan1", "plan1", "PREPARE SELECT $a;", "plan2", "q"}, sent)
}

func TestBadArgumentsThrowBeforeAnythingIsSent(t *testing.T) {
	rig := newQueryRig(t, nil)
	cases := map[string]string{
		`N1QL()`: "N1QLError: Need at least the query", `couchbase.analyticsQuery(1)`: "AnalyticsError: Expecting a string",
		`N1QL("q", 1)`: "Expecting an object or an array", `var a; SELECT $a;`: `named parameters: "undefined" is not a valid type`,
		`N1QL("q", [1, log])`: `at index 1 for positional parameters: "function"`, `N1QL("q", Array(1e9))`: "at most 65536",
		`N1QL("q", [], {consistency: "all"})`: "must be one of", `N1QL("q", [], {isPrepared: 1})`: "Expecting a boolean",
		`couchbase.searchQuery("..", couchbase.SearchQuery.matchAll())`:          "SearchError: \"..\" is not the name",
		`couchbase.searchQuery("i", couchbase.SearchQuery.matchAll(), {ctl: 1})`: "ctl must be an object",
	}
	for code, want := range cases {
		_, err := rig.try(code)
		assert.ErrorContains(t, err, want, code)
	}
	assert.Empty(t, rig.Requests())
	assert.Equal(t, map[store.QueryService]int{store.SQL: 7, store.Analytics: 1, store.Search: 2}, rig.failures)
}

// untilHungUp sends a row, and then waits for the client to go.
func untilHungUp(hungUp chan<- struct{}) func(*querytest.Request) querytest.Reply {
	return func(r *querytest.Request) querytest.Reply {
		return querytest.Reply{Rows: func(yield func(string) bool) {
			_ = yield("1") && yield(`{}`) && yield(querytest.Flush)
			<-r.Done
			hungUp <- struct{}{}
		}}
	}
}

func TestHandleIsOneCursor(t *testing.T) {
	hungUp := make(chan struct{}, 100)
	rig := newQueryRig(t, replies{"rows": always(querytest.Rows("1", "null", `{"n": 9007199254740993}`)), "endless": untilHungUp(hungUp)})
	host, err := rig.try(`var r = N1QL("rows");
		for (var row of r) { log(row); break }
		for (row of r) dst.last = row;
		log(r[Symbol.iterator]().next()); r.close(); r.close();
		log(new N1qlQuery("rows", {namedParams: {$a: 1}}).execQuery().length)`)
	require.NoError(t, err)
	assert.Equal(t, []string{"1", `{"value":null,"done":true}`, "3"}, host.logs)
	assert.JSONEq(t, `{"n":9007199254740993}`, host.docs["last"].body)
	assert.Contains(t, host.docs["last"].body, "9007199254740993")
	assert.Equal(t, "1", rig.sent()["$a"])

	rig = newQueryRig(t, replies{"SELECT 1;": untilHungUp(hungUp)})
	assert.Equal(t, []string{"0"}, rig.logs(`var r = SELECT 1; r.close(); log([...r].length); SELECT 1;`))
	<-hungUp
	<-hungUp
}

func TestCapacityCountsOnlyReachableHandles(t *testing.T) {
	rig := newQueryRig(t, replies{"SELECT 1;": always(querytest.Rows("1", "2"))})
	three := setting("lcb_inst_capacity", 3.0)
	assert.Equal(t, []string{`3 "Connection pool maximum capacity reached"`, "1 2"}, rig.logs(`
		var held = [];
		try { for (;;) { let r = SELECT 1; held.push(r[Symbol.iterator]()) } } catch (e) { log(held.length, e.message) }
		log(held[0].next().value, held[0].next().value);
		SELECT 1;`, three))
	rig.logs(`function leak() { var r = SELECT 1; for (var row of r) return row } for (var i = 0; i < 10; i++) leak()`, three)
}

func failingAfter(rows ...string) querytest.Reply {
	reply := querytest.Rows(rows...)
	reply.Errors = []querytest.Error{{Code: 12009, Message: "DML Error"}}
	return reply
}

func TestQueryFailures(t *testing.T) {
	rig := newQueryRig(t, replies{
		"syntax": always(querytest.Refuse(http.StatusBadRequest, 3000, "syntax error")),
		"early":  always(failingAfter()), "late": always(failingAfter("1", "2")),
		"cut":    always(querytest.Reply{Rows: querytest.Rows("1", "{}").Rows, Cut: true}),
		"busy":   always(querytest.Refuse(http.StatusServiceUnavailable, 1180, "shutting down")),
		"stalls": untilHungUp(make(chan struct{}, 1)),
		"timed": func(*querytest.Request) querytest.Reply {
			time.Sleep(510 * time.Millisecond)
			return querytest.Refuse(http.StatusRequestTimeout, 1080, "Timeout 500ms exceeded")
		},
		"silent": func(r *querytest.Request) querytest.Reply { <-r.Done; return querytest.Reply{} },
	})
	for statement, want := range map[string]string{
		"syntax": `^-1 true " Query error : .*3000.*syntax error`, "early": `^-1 true .*12009`, "late": `^2 true .*12009.*fatal`,
		"timed": `^-1 true .*1080`,
		"cut":   `^2 true "SDK error : LCB_ERR_NETWORK`, "stalls": `^2 true "SDK error : LCB_ERR_TIMEOUT`, "silent": `^-1 true .*LCB_ERR_TIMEOUT`,
	} {
		logs := rig.logs(`var n = -1; try { var r = N1QL("`+statement+`"); n = 0; for (var row of r) n++ }
			catch (e) { log(n, e instanceof N1QLError, e.message) }`, setting("execution_timeout", 2.0))
		assert.Regexp(t, want, strings.Join(logs, "\n"), statement)
	}
	assert.Equal(t, 7, rig.failures[store.SQL])

	_, err := rig.try(`try { N1QL("busy") } catch (e) {}`)
	assert.ErrorIs(t, err, store.ErrUnavailable)
	rig.Close()
	_, err = rig.try(`try { SELECT 1; } catch (e) {}`)
	assert.ErrorIs(t, err, store.ErrUnavailable)
}

func TestWritesRunToTheirEnd(t *testing.T) {
	var finished atomic.Int32
	slow := func(reply querytest.Reply) func(*querytest.Request) querytest.Reply {
		return func(r *querytest.Request) querytest.Reply {
			return querytest.Reply{Errors: reply.Errors, Rows: func(yield func(string) bool) {
				_ = yield("{}") && yield(querytest.Flush)
				select {
				case <-r.Done:
				case <-time.After(20 * time.Millisecond):
					finished.Add(1)
				}
			}}
		}
	}
	rig := newQueryRig(t, replies{"DELETE FROM good;": slow(querytest.Reply{}), "DELETE FROM bad;": slow(failingAfter()), "SELECT 1;": always(failingAfter("1"))})
	rig.logs(`DELETE FROM good; var r = DELETE FROM good; r.close(); SELECT 1;`)
	assert.EqualValues(t, 2, finished.Load())

	for _, after := range []string{"", "DELETE FROM good; DELETE FROM good;"} {
		_, err := rig.try("\n  DELETE FROM bad; "+after, setting("lcb_inst_capacity", 2.0))
		exception, ok := errors.AsType[*Exception](err)
		require.True(t, ok, err)
		assert.Regexp(t, "^line 2, column 3: N1QLError: .*12009", exception.Error())
	}
	assert.Len(t, rig.logs(`var r = DELETE FROM bad; try { r.close() } catch (e) { log(e) }`), 1, "an error that was caught is not raised again")
	finished.Store(0)
	_, err := rig.try(`DELETE FROM bad; throw "mine"`)
	assert.ErrorContains(t, err, "mine")
	assert.EqualValues(t, 1, finished.Load())
}

func TestRowsStreamInBoundedMemory(t *testing.T) {
	const count = 200_000
	var peak atomic.Uint64
	padding := strings.Repeat("x", 500)
	rig := newQueryRig(t, replies{"SELECT 1;": always(querytest.Reply{Rows: func(yield func(string) bool) {
		for i := 0; i < count && yield(fmt.Sprintf(`{"id":9007199254740993,"n":%d,"pad":"%s"}`, i, padding)); i++ {
			if i%(count/4) == count/4-1 {
				peak.Store(max(peak.Load(), liveBytes()))
			}
		}
	}})})
	before := liveBytes()
	host, err := rig.try(`var r = SELECT 1; var n = 0, kept, first;
		for (var row of r) { if (n++ == 0) { kept = row.id; first = row } else if (!row.id) throw row }
		dst.out = [n, kept, first.n]`)
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("[%d,9007199254740993,0]", count), host.docs["out"].body)
	assert.Less(t, peak.Load(), before+30<<20, "the rows are over 100 MiB")
}

func TestErrorsPointIntoTheUsersText(t *testing.T) {
	rig := newQueryRig(t, nil)
	for body, want := range map[string]Exception{
		"\nSELECT 'é'\n  FROM b WHERE a = $missing;": {Line: 3, Column: 20, SourceLine: "  FROM b WHERE a = $missing;"},
		"\nSELECT 'é'; missing":                      {Line: 2, Column: 13, SourceLine: "SELECT 'é'; missing"},
		"\r\nSELECT\r\n1; missing":                   {Line: 3, Column: 4, SourceLine: "1; missing"},
	} {
		_, err := rig.try(body)
		got, ok := errors.AsType[*Exception](err)
		require.True(t, ok, err)
		assert.Equal(t, want, Exception{Line: got.Line, Column: got.Column, SourceLine: got.SourceLine})
		assert.Contains(t, got.Stack, fmt.Sprintf("test.js:%d:%d", want.Line, want.Column))
	}
	for code, want := range map[string]string{
		updating("\nSELECT 1; var 2"):       "line 2, column 15: SyntaxError",
		updating("\n  r = SELECT a FROM b"): `line 2, column 7: SyntaxError: this SQL++ statement has no closing ";"`,
		updating("") + "\nSELECT 1;":        "line 3, column 1: Only functions allowed in global space, but found: SELECT 1",
	} {
		_, err := CompileFor(nil, function(code))
		assert.ErrorContains(t, err, want)
	}
}

func TestStatementsKeepTheFastPaths(t *testing.T) {
	program := compile(t, updating(`if (doc.type !== "a") return; var id = meta.id, r = SELECT * FROM b USE KEYS $id; for (var row of r) log(row.a)`))
	assert.True(t, program.plan.views && program.plan.onUpdate.sharesMeta && program.Traits().CallsOut)
	assert.True(t, program.Filtered(mutation(`{"type": "b"}`)))
	for body, want := range map[string][]store.QueryService{
		`SELECT 1;`: {store.SQL}, `new N1qlQuery("")`: {store.SQL}, `couchbase.analyticsQuery(""); couchbase["searchQuery"]()`: {store.Analytics, store.Search},
		`eval("1"); couchbase[doc.a](); log("N1QL(")`: nil, `function N1QL() {} N1QL()`: nil, `select (1); infer [1];`: nil,
	} {
		assert.Equal(t, want, compile(t, updating(body), headers("function select() {}"), constant("infer", "[]")).Traits().Services, body)
	}
}
