package script

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// generator makes valid JSON that is as awkward as it can be.
type generator struct {
	*rand.Rand
	spaced, escapedKeys bool
}

var (
	generatedKeys = []string{
		"a", "a", "b", "b", "type", "type", "list", "n", "0", "7", "10", "01", "4294967295", "-1", "", "é", "😀",
		"__proto__", "constructor", "toJSON", "toString", "length",
	}
	generatedEscapedKeys = []string{`\u0061`, `t\u0079pe`, `x\"type`, `\u00e9`, `\/`, `\\`}
	generatedScalars     = []string{
		`null`, `true`, `false`, `0`, `-0`, `1`, `1.0`, `2`, `-3`, `2.5`, `0.1`, `1e3`, `1E-7`, `0.00000012`, `1e400`, `100.10`,
		`9007199254740992`, `9007199254740993`, `18446744073709551615`, `0.30000000000000004`, `123456789012345678901234`,
		`""`, `"x"`, `"x"`, `"x"`, `"y"`, `"1"`, `"xy"`, `"\u0078"`, `"é"`, `"\u00e9"`, `"\ud83d\ude00"`, `"😀"`, `"\ud800"`,
		`"a\n\t\"\\\/\u0001"`, `"\"type\":\"x\""`, `"a string , with } spaces ] and more than sixteen bytes"`,
	}
)

func newGenerator(seed uint64) *generator { return &generator{Rand: rand.New(rand.NewPCG(seed, 0))} }

func (g *generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g *generator) document() string {
	g.spaced, g.escapedKeys = g.IntN(3) == 0, g.IntN(5) == 0
	switch g.IntN(20) {
	case 0:
		return g.padded(g.value(2))
	case 1:
		depth := g.IntN(15)
		return strings.Repeat(`{"a":{"list":[`, depth) + g.object(2, 4) + strings.Repeat(`]}}`, depth)
	case 2:
		return g.object(1, 60)
	}
	return g.padded(g.object(3, 9))
}

func (g *generator) padded(text string) string {
	if !g.spaced {
		return text
	}
	return g.pick("", " ", "\n\t", "\r\n  ") + text + g.pick("", "", " ", "\n")
}

func (g *generator) value(depth int) string {
	switch choice := g.IntN(10); {
	case depth == 0 || choice < 6:
		return g.pick(generatedScalars...)
	case choice < 8:
		return g.object(depth-1, 5)
	}
	return g.array(depth - 1)
}

func (g *generator) array(depth int) string {
	items := make([]string, g.IntN(5))
	for i := range items {
		items[i] = g.padded(g.value(depth))
	}
	return "[" + g.padded(strings.Join(items, ",")) + "]"
}

func (g *generator) object(depth, width int) string {
	members := make([]string, g.IntN(width))
	for i := range members {
		key := g.pick(generatedKeys...)
		if i > 8 {
			key = fmt.Sprint("k", i)
		} else if g.escapedKeys && g.IntN(4) == 0 {
			key = g.pick(generatedEscapedKeys...)
		}
		value := g.value(depth)
		if key == "list" && depth > 0 {
			value = g.array(depth - 1)
		}
		members[i] = g.padded(`"`+key+`"`) + ":" + g.padded(value)
	}
	return "{" + g.padded(strings.Join(members, ",")) + "}"
}

// edits makes a random sequence of reads, writes and deletes.
func (g *generator) edits() string {
	var code strings.Builder
	for range 1 + g.IntN(24) {
		path := func() string {
			return g.pick("doc", "doc", "doc", "doc", "doc.a", "doc.b", "doc.list[0]") +
				g.pick(".a", ".b", ".n", ".type", ".fresh", ".k9", "[7]", "[3]", `["é"]`, fmt.Sprint(".k", g.IntN(40)))
		}
		target := path()
		fmt.Fprintf(&code, "try { %s } catch (e) { log(e.name) }\n", g.pick(
			"log("+target+")", "delete "+target, "delete "+target, target+" = "+path(), target+" = "+path(), target+" += 1",
			target+" = undefined", target+" = {z: ["+path()+"]}", `log("a" in doc, "fresh" in doc)`, "dst.out = doc; log(dst.out)",
		))
	}
	return code.String() + g.pick("", "log(Object.keys(doc));") + "dst.out = doc"
}

// condition makes a random test of the kind that a leading filter can hold.
func (g *generator) condition(depth int) string {
	if depth > 0 && g.IntN(2) == 0 {
		return g.pick("", "!") + "(" + g.condition(depth-1) + g.pick(" && ", " || ") + g.condition(depth-1) + ")"
	}
	property := g.pick("doc.type", "doc.type", "doc.a", "doc.b", `doc["7"]`, `doc[""]`, "doc.a.b", "doc?.a?.type", "doc",
		"doc.length", "doc.toString", "doc.list.length", "meta.id", "meta.expiration", "meta.datatype", "meta.other")
	literal := g.pick(`"x"`, `"x"`, `"é"`, `"😀"`, `"\ud800"`, `""`, `"1"`, `"k"`, "0", "1", "-3", "2.5", "1000", "9007199254740993",
		"true", "false", "null", "undefined")
	operator := g.pick(" === ", " !== ", " === ", " !== ", " == ", " != ", " < ", " > ", " <= ", " >= ")
	return g.pick(
		property+operator+literal, property+operator+literal, literal+operator+property, g.pick("", "!")+property,
		"typeof "+property+operator+g.pick(`"object"`, `"string"`, `"undefined"`, `"number"`, `"boolean"`),
		property+g.pick(".startsWith(", ".endsWith(", ".includes(")+literal+")",
	)
}

// uses makes a random sequence of operations on whole objects and arrays. Some are
// exotic, if that is allowed, and would notice a view. It keeps clear of the faults
// of goja's arrays that docs/javascript.md lists, and of one of V8's, which calls a
// sealed empty array frozen.
func (g *generator) uses(exotic bool) string {
	var code strings.Builder
	for range 1 + g.IntN(8) {
		statement := g.pick(
			"log(X)", "log(JSON.stringify(X), JSON.stringify(Y, null, 2))", "log(JSON.parse(JSON.stringify(X)))",
			"dst.other = {...X, b: Y}", "dst.other = [...X, Y]", "doc.a = {...Y, ...X}", "Object.assign(X, Y)",
			"var {a, 7: b, ...rest} = X; log(a, b, rest)", "var [first, ...others] = X; dst.other = [others, first]",
			"log(Object.keys(X), Object.values(Y))", "dst.other = Object.fromEntries(Object.entries(X).reverse())",
			"for (var k in X) log(k)", "for (var item of X) log(item)", "for (var k in X) { log(k); delete X.b }",
			"log(X + Y, X * 2, X == Y, X === Y, X < Y, typeof X)", "log(`${X}`, X.length)", "X.push(Y)", "X = X.slice().sort()", "X.length === 0 || X.splice(1, 1, Y)",
			"log([X, Y].flat(3), [].concat(X).indexOf(Y), [].concat(X).includes(Y))", "log(new Set([X, Y, X]).size)",
			"log(Object.hasOwn(X, 'a'), 'toString' in X)", "X.fresh = Y", "X[2] = Y", "delete X.a", "delete X[0]",
		)
		if exotic && g.IntN(2) == 0 {
			statement = g.pick(
				"Object.freeze(X)", "Object.seal(X)", "Object.preventExtensions(X)", "log(X.length === 0 || Object.isFrozen(X), Object.isSealed(Y))",
				"eval(`"+strings.NewReplacer("`", "\\`", "$", "\\$").Replace(statement)+"`)", "log(Function('d', 'return d.a')(X))",
				"Object.defineProperty(X, 'a', {get: () => 1, enumerable: true})", "Object.defineProperty(X, 'b', {enumerable: false})",
				"log(Object.getOwnPropertyDescriptor(X, 'length'), Object.getOwnPropertyDescriptor(X, 'a'), Reflect.ownKeys(Y))", "log(JSON.stringify(X, ['b', 'a', 7]))",
				"log(JSON.stringify(X, (k, v) => typeof v === 'number' ? -v : v))", "X[Symbol.iterator] = function* () { yield 1 }",
			)
		}
		operand := func() string {
			return g.pick("doc", "doc", "doc", "doc.a", "doc.b", "doc.list", "doc.list", "doc.list[0]", "doc[7]")
		}
		statement = strings.NewReplacer("X", operand(), "Y", operand()).Replace(statement)
		fmt.Fprintf(&code, "try { %s } catch (e) { log(e.name) }\n", statement)
	}
	return code.String() + "dst.out = doc"
}
