package script

import (
	"errors"
	"fmt"
	"testing"

	"github.com/dop251/goja"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/script/document"
	"millrace/schema"
)

// viewHandlers must all be served by lazy views.
var viewHandlers = []string{
	`dst.out = doc`,
	`log(doc, meta, JSON.stringify(doc), JSON.stringify(doc, null, 1))`,
	`doc.n = 1; delete doc.b; dst.out = [JSON.stringify(doc), JSON.stringify([doc.a, {list: doc.list}]), JSON.stringify(doc.missing), JSON.stringify()]`,
	`doc.sum = doc.n * 2; doc.key = meta.id; dst.out = doc`,
	`dst.out = {a: doc.a, inner: [doc.b, doc.list], n: doc.n}`,
	`for (var k in doc) { log(k, typeof doc[k], doc.hasOwnProperty(k)); delete doc.b; if (!Array.isArray(doc)) doc.late = 1 } dst.out = doc`,
	`function flatten(x, path, out) { for (var k in x) if (typeof x[k] === "object") flatten(x[k], path + k + ".", out); else out[path + ":" + k] = x[k]; return out }
	 dst.out = flatten(doc, "", {})`,
	`for (const k of Object.keys(doc)) { log(doc[k]); doc[k] = [doc[k]] } dst.out = doc`,
	`Object.keys(doc).forEach(function (k) { log(doc[k]) }); dst.out = Object.keys(doc).map(k => doc[k])`,
	`rows: for (let k in doc) { for (const j in doc.a) { if (j === k) continue rows; log(j) } delete doc.type; log(doc[k]) }`,
	`doc[["__pro", "to__"].join("")] = doc.a; for (var k in doc) log(k)`,
	`dst.out = {...doc, a: 1}; dst.other = Object.assign({}, doc.a, doc.b); dst.into = Object.assign(doc, doc.b)`,
	`log(Object.keys(doc), Object.entries(doc), Object.getOwnPropertyNames(doc), Object.isFrozen(doc)); dst.out = doc`,
	`var {a, b: {type} = {}, ...rest} = doc; dst.out = [a, type, rest]`,
	`var a = doc.a; delete doc.a; log("a" in doc); doc.a = a; doc[3] = 3; log(Object.keys(doc)); dst.out = doc`,
	`delete doc.type; delete doc.missing; dst.out = doc; doc.type = "again"; dst.other = doc`,
	`doc.toJSON = function (key) { return [key, this.a] }; dst.out = doc; dst.other = {inner: doc}; log(doc)`,
	`doc.list.push(doc.a); doc.list.reverse(); doc.list.shift(); doc.list.length += 1; dst.out = doc`,
	`for (let i = 0; i < doc.list.length; i++) { var item = doc.list[i]; if (item) item.seen = i } dst.out = doc`,
	`dst.out = doc.list.filter(Boolean).concat(doc.list.flat()).map(x => x?.a ?? x)`,
	`log(doc.a === doc.a, doc.a === doc.b, new Set([doc, doc.a, doc.a]).size, new WeakMap([[doc, 1]]).get(doc))`,
	`log(Array.isArray(doc), Array.isArray(doc.list), doc instanceof Object, Object.prototype.toString.call(doc), "" + doc.b)`,
	`doc.b = doc.a; doc.a.x = 1; dst.out = doc; doc.a.loop = doc; dst.other = doc`,
	`doc[["__pro", "to__"].join("")] = doc.a; log(doc.b, doc.type); dst.out = doc; doc.a[["__pro", "to__"].join("")] = doc`,
	`var child = Object.create(doc); child.a = "own"; for (var k in child) log(k); dst.out = [child, doc]`,
	`var node = doc; while (node.a && node.a.list && node.a.list.length) node = node.a.list[0]; node.bottom = 1; dst.out = doc`,
	`dst.out = doc; var copy = dst.out; copy.b = copy.a; dst.other = copy; log(copy === dst.out)`,
	`for (let i = 0; i < 50; i++) { doc["k" + i] = i; delete doc["k" + (i - 2)] } dst.out = doc`,
	`meta.id = doc.a; delete meta.cas; meta.keyspace.x = 1; meta[1] = 1; log("vb" in meta, {...meta}); dst.out = meta`,
	`doc.when = new Date(0); doc.boxed = [Object(1), Object("s"), Object(false)]; doc.f = log; doc.m = new Map(); dst.out = doc`,
}

// plainHandlers would each notice a view.
var plainHandlers = []string{
	`Object.freeze(doc); log(Object.isFrozen(doc)); dst.out = doc; doc.a = 1`,
	`Object["fre" + "eze"](doc); log(Object.isFrozen(doc))`,
	`var key = "constructor", O = doc[key]; O.seal(doc); log(Object.isSealed(doc))`,
	`var o = {constructor: 1}; for (var k in o) { delete o[k]; log(typeof [o[k]][0]) }`,
	`var o = {a: 1}; for (var k in o) { k = "constructor"; log(typeof [o[k]][0]) }`,
	`var o = {constructor: 1}; function swap() { o = doc } for (var k in o) { swap(); log(typeof [o[k]][0]) }`,
	`var o = {constructor: 1}, later; for (var k in o) later = () => o[k]; var o = doc; log(typeof later())`,
	`var o = Object.create({constructor: 1}), name = "__pro"; for (var k in o) { o[name + "to__"] = doc; log(typeof [o[k]][0]) }`,
	`var {seal} = Object; seal(meta); log(Object.isSealed(meta))`,
	`eval("Object.preventExtensions(doc)"); log(Object.isExtensible(doc))`,
	`log.constructor("d", "Object.freeze(d)")(doc); log(Object.isFrozen(doc))`,
	`this.Reflect.preventExtensions(doc); log(Object.isExtensible(doc))`,
	`Object.defineProperty(doc, "hidden", {value: 1}); dst.out = doc`,
	`var s = Symbol(); doc[s] = 1; log(doc[s] === 1)`,
	`class A { constructor(o) { return o } } class B extends A { #p = 1 } new B(Object(doc)); log(1)`,
	`Array.prototype.toJSON = () => "array"; dst.out = doc`,
	`dst.out = new Proxy([doc], {})`,
}

// outcome is everything that can be seen of one invocation.
type outcome struct {
	Logs, Calls []string
	Docs        map[string]string
	Failure     string
}

// observe runs a change. It spells written documents in one way, apart from their
// numbers, because spliced text keeps its escapes and the order of its keys.
func observe(t *testing.T, runtime *Runtime, change *schema.Change) outcome {
	host := runtime.host.(*memoryHost)
	*host = memoryHost{docs: map[string]stored{}}
	err := runtime.Run(change)
	seen := outcome{Logs: host.logs, Calls: host.calls, Docs: map[string]string{}}
	if err != nil {
		exception, ok := errors.AsType[*Exception](err)
		require.True(t, ok, err)
		seen.Failure = exception.Message
	}
	for key, doc := range host.docs {
		seen.Docs[key] = doc.body
		if doc.isJSON {
			codec := document.NewCodec(goja.New(), false)
			value, err := codec.Decode(doc.body)
			require.NoError(t, err, doc.body)
			respelled, _ := codec.AppendDocument(nil, value)
			seen.Docs[key] = string(respelled)
		}
	}
	return seen
}

func startPlain(t testing.TB, code string) *Runtime {
	program := compile(t, code)
	program.plan = plan{}
	runtime, _ := start(t, program)
	return runtime
}

func compareWithPlain(t *testing.T, g *generator, body string, views bool, documents int) {
	code := updating(body)
	program := compile(t, code)
	require.Equal(t, views, program.plan.views, body)
	fast, _ := start(t, program)
	plain := startPlain(t, code)
	for range documents {
		change := mutation(g.document())
		require.Equal(t, observe(t, plain, change), observe(t, fast, change), "%s\non %s", body, change.Body)
	}
}

func TestViewsMatchPlainObjects(t *testing.T) {
	g := newGenerator(1)
	for _, body := range viewHandlers {
		compareWithPlain(t, g, body, true, 250)
	}
	for range 200 {
		compareWithPlain(t, g, g.edits(), true, 20)
	}
}

func TestViewChangedWhileItIsWritten(t *testing.T) {
	for _, change := range []string{
		`doc.before = 0; doc.b = 0; doc.added = 0; doc.late = 0`, `delete doc.b; delete doc.added`, `doc.c.d++`,
		`delete doc.b; doc.b = Object.keys(doc)`,
	} {
		code := updating(`doc.added = 1; doc.a = {toJSON() { ` + change + `; return 1 }}; dst.out = doc`)
		fast, _ := start(t, compile(t, code))
		doc := mutation(`{"before":1,"a":0,"b":2,"c":{"d":3}}`)
		assert.Equal(t, observe(t, startPlain(t, code), doc), observe(t, fast, doc), change)
	}
}

func TestExoticHandlersGetPlainObjects(t *testing.T) {
	g := newGenerator(2)
	for _, body := range plainHandlers {
		compareWithPlain(t, g, body, false, 20)
	}
}

func TestCodecMatchesTheEnginesJSON(t *testing.T) {
	g := newGenerator(3)
	runtime, host := start(t, compile(t, updating(`log(doc); dst.out = JSON.stringify(doc, null)`)))
	for range 1000 {
		host.logs = nil
		require.NoError(t, runtime.Run(mutation(g.document())))
		text, err := runtime.engine.codec.Decode(host.docs["out"].body)
		require.NoError(t, err)
		require.Equal(t, []string{text.String() + " "}, host.logs)
	}
}

func TestFilterSkipsOnlyWhatDoesNothing(t *testing.T) {
	g := newGenerator(4)
	quiet, skipped := 0, 0
	for range 600 {
		code := updating(fmt.Sprintf(g.pick(
			"if (%s) return; if (%s) { return } log(1)", "if (%s) { if (%s) log(1) }", "if (%s) return; else if (%s) log(1)",
		), g.condition(2), g.condition(1)))
		program, plain := compile(t, code), startPlain(t, code)
		for range 50 {
			change := mutation(g.document())
			change.Expiry, change.JSON = uint32(g.IntN(2)), g.IntN(20) > 0
			seen := observe(t, plain, change)
			didNothing := seen.Logs == nil && seen.Failure == ""
			if didNothing {
				quiet++
			}
			if program.Filtered(change) {
				skipped++
				require.True(t, didNothing, "%s\non %s", code, change.Body)
			}
		}
	}
	assert.Greater(t, skipped, quiet/4, "the filter should answer often enough for this test to mean something")
}
