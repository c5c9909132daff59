package script

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func compileError(t *testing.T, code string, options ...option) *CompileError {
	t.Helper()
	_, err := CompileFor(nil, function(code, options...))
	var failure *CompileError
	require.ErrorAs(t, err, &failure)
	return failure
}

func TestCompileErrorsNameTheirPlace(t *testing.T) {
	const entry = "function OnUpdate() {}\n"
	const onlyFunctions = "Only functions allowed in global space, but found: "
	for _, c := range []struct {
		code, message string
		line, column  int
	}{
		{"function OnUpdate(doc) {\r\n  return = (doc.a * 256);\n}", "Unexpected token =", 2, 10},
		{"function OnUpdate() {\n  log('é');", "Unexpected end of input", 2, 12},
		{"function OnUpdate() {\n  let a; let a;\n}", "already been declared", 2, 14},
		{"function OnUpdate() {\n  with (a) {}\n}", "Strict mode code may not include a with", 2, 3},
		{"function OnUpdate() {\n  log(010)\n}", "Octal", 2, 7},
		{"function OnUpdate() {\n  log(/(/)\n}", "", 2, 7},
		{entry + "var n = 1;", onlyFunctions + "var n = 1", 2, 1},
		{entry + " async function f() {}", onlyFunctions + "async function f()", 2, 2},
		{entry + "if (a) b()", onlyFunctions + "if (a) b()", 2, 1},
		{"'use strict';" + entry, onlyFunctions + "'use strict'", 1, 1},
		{entry + entry, "OnUpdate is declared twice", 2, 1},
		{"function helper() {}", "OnUpdate or function OnDelete", 1, 1},
		{"", "OnUpdate or function OnDelete", 1, 1},
	} {
		failure := compileError(t, c.code, headers("'use strict';", "// more"))
		assert.Contains(t, failure.Message, c.message)
		assert.Equal(t, []int{c.line, c.column}, []int{failure.Line, failure.Column}, c.code)
	}
	failure := compileError(t, "// é\n}")
	assert.Equal(t, 5, failure.Index)
	assert.EqualError(t, failure, "line 2, column 1: SyntaxError: Unexpected token }")
}

func TestCompileErrorsOutsideTheCode(t *testing.T) {
	for where, option := range map[string]option{
		"in handler_headers": headers("/* open"),
		"in handler_footers": footers("let twice; let twice"),
		"in constant C":      constant("C", "not quoted"),
	} {
		failure := compileError(t, updating(""), option)
		assert.Contains(t, failure.Message, where)
		assert.Zero(t, failure.Line)
	}
}

func TestTopLevelAllows(t *testing.T) {
	program := compile(t, "/* var a */ function OnDelete({id}) {};\nfunction* helper() {} // end\n//# sourceMappingURL=file:///missing.map")
	assert.Equal(t, Traits{OnDelete: true, Bindings: make([]Use, len(testBindings))}, program.Traits())
}

func TestCompileIsBounded(t *testing.T) {
	const n = 100_000
	for _, body := range []string{
		strings.Repeat("(", n), strings.Repeat("[", n), strings.Repeat("{", n), strings.Repeat("!", n) + "a",
		strings.Repeat("new ", n) + "a", strings.Repeat("a=>", n) + "a", strings.Repeat("a+", n) + "a",
		"a" + strings.Repeat(".b", n), strings.Repeat("`${", n), strings.Repeat(" ", maxSourceBytes),
	} {
		assert.NotEmpty(t, compileError(t, updating(body)).Message)
	}
	compile(t, updating(`log(7n ** 900000000n, 1n << 90000000000n)`))
	assert.Equal(t, []string{`8 "16" `}, run(t, updating(`log(2 ** 3, String(1n << 4n))`), `{}`).logs)
}

func TestBindingUse(t *testing.T) {
	all := Use{Reads: true, Writes: true, Deletes: true}
	for body, want := range map[string]Use{
		`dst[meta.id] = doc.src; var o = {src: 1}`:    {},
		`log(src[doc.key].name, src?.k)`:              {Reads: true},
		`src.k.name = 1`:                              {Reads: true},
		`src[meta.id] = doc; [src.a] = doc`:           {Writes: true},
		`({a: src.b = 1} = doc); for (src.c in doc);`: {Writes: true},
		`delete src[meta.id]`:                         {Deletes: true},
		`src.n++; src.m ||= 1`:                        {Reads: true, Writes: true},
		`log(src)`:                                    all,
		`log({src})`:                                  all,
		`eval(doc.code)`:                              all,
		`globalThis[doc.alias].k = 1`:                 all,
		`this[doc.alias].k = 1`:                       all,
		`log[doc.key](doc.code)()`:                    all,
	} {
		assert.Equal(t, want, compile(t, updating(body)).Traits().Bindings[0], body)
	}
	viaConstant := compile(t, updating(`drop()`), constant("drop", `() => delete src.k`))
	assert.Equal(t, Use{Deletes: true}, viaConstant.Traits().Bindings[0])
}

func TestCallsOut(t *testing.T) {
	for body, want := range map[string]bool{
		`log(doc.curl); couchbase.get(src, meta)`: false,
		`curl("GET", api)`:                        true,
		`N1QL("SELECT 1")`:                        true,
		`couchbase.analyticsQuery("")`:            true,
		`var c = couchbase`:                       true,
		`eval(doc)`:                               true,
	} {
		assert.Equal(t, want, compile(t, updating(body)).Traits().CallsOut, body)
	}
}

func TestWhenViewsAreAllowed(t *testing.T) {
	for body, want := range map[string]bool{
		`var parts = doc.ip.split("."); doc.n = parts[0] * 256 + parseInt(parts[3])`:         true,
		`for (var i = 0, j; i < 9; i += 2) { j = i + 1; log(doc.list[j], doc.list[i - 1]) }`: true,
		`doc.counts[doc.key] = (doc.counts[doc.key] || 0) + 1`:                               true,
		`log(doc[FIELD], src[doc.key], JSON.parse(doc.text), doc.constructor === Object)`:    true,
		`log(new (class { constructor() { this.a = 1 } }))`:                                  true,
		`log(doc[doc.key])`:                            false,
		`var i = 0; i += "x"; log(doc[i])`:             false,
		`var i = 0, j = i; [i = 0] = doc; log(doc[j])`: false,
		`for (var i in doc) log(meta[i])`:              false,
		`[0].forEach((i = 0) => log(doc[i]))`:          false,
		`{ let Math = 0 } log(doc[Math])`:              false,
		`log(doc[doc.key] ||= 1)`:                      false,
		`doc[doc.key].toJSON = log`:                    false,
		`(src => log(src[doc.key]))(doc)`:              false,
		`(FIELD => log(doc[FIELD]))(doc.key)`:          false,
		`var {[doc.key]: value} = doc`:                 false,
		`log(doc?.constructor)`:                        false,
		`log(constructor)`:                             false,
		`Object.prototype.valueOf().toJSON = log`:      false,
		`JSON.parse(doc.text, log)`:                    false,
	} {
		assert.Equal(t, want, compile(t, updating(body), constant("FIELD", `"a"`)).plan.views, body)
	}
}

func TestArgumentsReachedIndirectly(t *testing.T) {
	for _, code := range []string{
		`function OnUpdate() { log(Object.isFrozen(Object.freeze(arguments[1])), arguments[2]) }`,
		`function OnUpdate(...all) { log(Object.isFrozen(Object.freeze(all[1])), all[2]) }`,
		`function OnUpdate(doc, meta, xattrs) { eval("log(Object.isFrozen(Object.freeze(meta)), xattrs)") }`,
		`function OnUpdate(doc, meta, xattrs) { log(Object.isFrozen(Object.freeze(meta.valueOf())), xattrs) }`,
	} {
		assert.Equal(t, []string{"true {} "}, run(t, code, `{}`).logs, code)
	}
}
