package script

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// logsLikeNode runs a handler that logs one line for each document, and returns
// how many documents it refused with the word "supported".
func logsLikeNode(t *testing.T, body string, documents []string) (refused int) {
	t.Helper()
	code, wrong := updating(body), 0
	runtime, _ := start(t, compile(t, code))
	for i, want := range askNode(t, os.Getenv("TZ"), []nodeCase{{Code: code, Documents: documents}})[0] {
		got := observe(t, runtime, mutation(documents[i]))
		if strings.HasPrefix(got.Failure, "RangeError") && strings.Contains(got.Failure, "supported") {
			refused++
		} else if !assert.Equal(t, want, got, documents[i]) {
			wrong++
			require.Less(t, wrong, 25)
		}
	}
	return refused
}

func generate(count int, value func(*generator) any) (documents []string) {
	for seed := range *seeds {
		g := newGenerator(seed)
		for range count {
			text, _ := json.Marshal(value(g))
			documents = append(documents, string(text))
		}
	}
	return documents
}

// mangled drops, adds or replaces a few characters.
func (g *generator) mangled(text string, extras ...string) string {
	characters := []rune(text)
	for range g.IntN(3) {
		at := g.IntN(len(characters) + 1)
		rest := string(characters[min(at+g.IntN(2), len(characters)):])
		characters = []rune(string(characters[:at]) + g.pick("", g.pick(extras...)) + rest)
	}
	return string(characters)
}

func (g *generator) dateText() string {
	year := g.pick("2021", "2021", "2021", "1999", "1970", "0099", "21", "49", "50", "1883", "+002021", "-000001", "+275760")
	month, day := g.pick("03", "3", "10", "11", "02", "04", "13"), g.pick("14", "28", "31", "07", "7", "03", "04", "00", "32")
	name := g.pick("Mar", "march", "OCT", "November", "Sept.")
	calendar := g.pick(
		year+"-"+month+"-"+day, year+"-"+month+"-"+day, year+"-"+month+"-"+day, year+"-"+month, year, year+"/"+month+"/"+day,
		month+"/"+day+"/"+year, month+"-"+day+"-"+year, day+"."+month+"."+year, name+" "+day+", "+year, name+" "+day,
		"Sun, "+day+" "+name+" "+year, day+"-"+name+"-"+year, "order "+day,
	)
	clock := g.pick("T", "T", " ", " ", ", ") + g.pick("01", "02", "2", "12", "13", "00", "24") + ":" + g.pick("30", "00", "5") +
		g.pick("", ":00", ":10", ":10.3", ":10.333", ":10.0123456789") + g.pick("", "", "", "", " PM", " am")
	zone := g.pick("Z", " UTC", " GMT+0100 (Central (European) Time)", " EST", " PDT", "-07:00", " -07:00", "+0530", "+05", " CET")
	text := calendar + g.pick("", clock, clock, clock+zone, clock+zone, zone)
	return g.pick(text, text, g.mangled(text, strings.Split("0 1 9 - + : . , / ( ) T Z é \t \n \u00a0 \x00", " ")...))
}

// The zone is a property of the process, so the test runs itself in each.
func TestDatesMatchNode(t *testing.T) {
	if os.Getenv("MILLRACE_TEST_ZONE") == "" {
		askNode(t, "UTC", []nodeCase{})
		for _, zone := range []string{"UTC", "America/New_York", "Europe/Berlin", "Australia/Adelaide"} {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestDatesMatchNode$", fmt.Sprint("-seeds=", *seeds))
			child.Env = append(os.Environ(), "MILLRACE_TEST_ZONE=1", "TZ="+zone)
			output, err := child.CombinedOutput()
			assert.NoError(t, err, "%s\n%s", zone, output)
		}
		return
	}
	logsLikeNode(t, `var date = new Date(doc), year = date.getFullYear();
		log(Date.parse(doc), date, year > 1970 && year < 2037 && [String(date), date.toTimeString(), date.toLocaleString()])`,
		generate(4000, func(g *generator) any { return g.dateText() }))
	logsLikeNode(t, `log(new Date(...doc))`, generate(1000, func(g *generator) any {
		return []any{2021 - g.IntN(2)*2000, g.IntN(13), 3 + g.IntN(5)*7 + g.IntN(2)*4, 1 + g.IntN(3), 30}[:2+g.IntN(4)]
	}))
}

// options sets each of the options, given as name and values, with the chance of one in rarity.
func (g *generator) options(into map[string]any, rarity int, options ...[]any) map[string]any {
	for _, option := range options {
		if g.IntN(rarity) == 0 {
			into[option[0].(string)] = option[1+g.IntN(len(option)-1)]
		}
	}
	return into
}

func TestLocaleDatesMatchNode(t *testing.T) {
	documents := generate(2500, func(g *generator) any {
		options := g.options(map[string]any{"timeZone": g.pick(
			"UTC", "utc", "America/Los_Angeles", "America/St_Johns", "Europe/London", "Europe/Paris", "Asia/Kolkata", "Mars/Olympus",
		)}, 4, []any{"hourCycle", "h12", "h23", "h24"}, []any{"hour12", true})
		field := func(name string) []any { return []any{name, "numeric", "2-digit"} }
		if g.IntN(4) == 0 {
			g.options(options, 2, []any{"dateStyle", "full", "long", "medium", "short"}, []any{"timeStyle", "full", "long", "medium", "short"})
		} else {
			g.options(options, 1+g.IntN(3), field("year"), append(field("month"), "narrow", "short", "long"), field("day"))
			g.options(options, 1+g.IntN(4), field("hour"), field("minute"), field("second"))
			g.options(options, 5, []any{"weekday", "narrow", "short", "long"}, []any{"fractionalSecondDigits", 1, 3},
				[]any{"timeZoneName", "short", "long", "shortOffset", "longOffset"})
		}
		return []any{1e12 + g.Int64N(1e12), g.pick("toLocaleString", "toLocaleDateString", "toLocaleTimeString"), options}
	})
	refused := logsLikeNode(t, `log(new Date(doc[0])[doc[1]]("en-US", doc[2]))`, documents)
	assert.Less(t, refused, len(documents)/3)
}

func TestLocaleNumbersMatchNode(t *testing.T) {
	documents := generate(3000, func(g *generator) any {
		number := g.pick("", "-") + g.pick("0", "1", "1.005", "0.5", "2.5", "999.9995", "0.00049", "1234567.891", "99999", "1e21", "1e-7",
			"0.1234", "123456789012345678901234", "Infinity", "NaN")
		options := g.options(map[string]any{"currency": g.pick("USD", "usd", "EUR", "JPY", "CHF", "KWD", "CAD", "XCG")}, 2,
			[]any{"style", "decimal", "percent", "currency", "currency"})
		return []any{number, g.options(options, 5, []any{"useGrouping", false, true, 0}, []any{"currencyDisplay", "code"},
			[]any{"minimumFractionDigits", 0, 2, 5}, []any{"maximumFractionDigits", 0, 1, 2, 20}, []any{"minimumIntegerDigits", 2, 5, 0},
			[]any{"minimumSignificantDigits", 1, 4}, []any{"maximumSignificantDigits", 1, 3, 21})}
	})
	assert.Zero(t, logsLikeNode(t, `try {
		log([Number(doc[0]), null, /^-?\d+$/.test(doc[0]) && BigInt(doc[0])].toLocaleString(undefined, doc[1]))
	} catch (e) { log(e.name) }`, documents))
}

func TestUnsupportedFormatsAreRefused(t *testing.T) {
	runtime, _ := start(t, compile(t, updating(`eval(doc)`)))
	for code, want := range map[string]string{
		`(1).toLocaleString('de-DE')`:                         `the locale "de-DE" is not supported: only en-US is`,
		`new Date().toLocaleDateString(['en-GB', 'en-US'])`:   `the locale "en-GB" is not supported`,
		`(1).toLocaleString('en', {notation: 'compact'})`:     "the option notation: compact is not supported",
		`new Date().toLocaleString('en', {era: 'long'})`:      "the option era: long is not supported",
		`new Date().toLocaleString('en', {timeZone: '../x'})`: "Invalid time zone specified: ../x",
		`'a'.localeCompare('A', 'en', {caseFirst: 'upper'})`:  "the option caseFirst: upper is not supported",

		`new Date().toLocaleString('en', {timeZone: 'Asia/Kathmandu', timeStyle: 'full'})`: "the long name of the time zone Asia/Kathmandu",
	} {
		assert.ErrorContains(t, runtime.Run(mutation(`"`+code+`"`)), "RangeError: "+want)
	}
}

// Node 20 shows 24:00 here, which later versions of V8 have corrected.
func TestMidnightWithoutHour12(t *testing.T) {
	host := run(t, updating(`log(new Date(0).toLocaleTimeString("en-US", {timeZone: "UTC", hour12: false}))`), `{}`)
	assert.Equal(t, []string{`"00:00:00" `}, host.logs)
}

func TestJSONParseMatchesNode(t *testing.T) {
	// V8 quotes half of a surrogate pair, and its later versions add the line.
	logsLikeNode(t, `try { log(JSON.parse(doc)) } catch (e) {
		log(e.name, e.message.toWellFormed().replace("'😀'", "'\ufffd'").replace(/ \(line .*/, ""))
	}`,
		generate(4000, func(g *generator) any {
			return g.mangled(g.pick(g.document(), g.value(1)), strings.Split(`" \ , : [ ] { } - 0 . e t u é €`+" \n", " ")...)
		}))
}

// Each of these is a handler of its own, so that it gets only the imitations that it names.
var v8Snippets = []string{
	`var d = new Date(0); log(d instanceof Date, d.constructor === Date, Date.name, Date.length, typeof Date, typeof Date(), Date.now() > 0)`,
	`class Day extends Date { get n() { return +this } } var d = new Day("2020-01-01 1:00+1"); log(d.n, d instanceof Day, d instanceof Date)`,
	`log(new Date(new Date(5)), new Date(null), new Date(["1-2-3 4:5:6.7-8"]), new Date(NaN) + "", new Date(undefined).toLocaleString())`,
	`log(Object.keys(Date), Object.keys(Date.prototype), Object.prototype.toString.call(new Date()), Date.UTC(2020, 1))`,
	`log((1234.5).toLocaleString(), (10n ** 21n).toLocaleString(), [1000, [2000], "a"].toLocaleString())`,
	`log(new Date(1e12).toLocaleString("default", {month: "long"}))`,
	`var loop = [1000]; loop.push(loop); log(loop.toLocaleString()); for (var i = 0; i < 1e5; i++) loop = [loop]; loop.toLocaleString()`,
	`(1).toLocaleString("en-US", {style: "currency"})`,
	`var names = ["a10", "a9", "A9", "b", "B", "á", "a", "Z", "ä", "a1", "a100", "a0"];
	for (var options of [{}, {numeric: true}, {sensitivity: "base"}, {sensitivity: "accent"}])
		log(names.toSorted((a, b) => a.localeCompare(b, undefined, options)));
	log(names.toSorted((a, b) => a.localeCompare(b)), "ä".localeCompare("z", "sv"), "ä".localeCompare("z", "de"))`,
	`log(JSON.parse('["\\ud800", "\ud800\ufffd😀"]'), JSON.parse("[1]", (k, v) => k ? v + 1 : v), JSON.parse(1), JSON.parse(null))`,
	`log(JSON.parse("[".repeat(1500) + "]".repeat(1500)).length); dst.out = JSON.parse("[1.0, 9007199254740993]")`,
	`JSON.parse(undefined)`, `JSON.parse({})`, `JSON.parse("[".repeat(1e6))`,
	`for (var i = -22; i < 23; i++) log(Math.log10(Number("1e" + i))); log(Math.log10(0) + "", Math.log10(-1) + "")`,
	`log(RegExp.$1, /(a)(x)?(b)/.test("cab"), /z/.test(""), RegExp.$1, RegExp.$2, RegExp.$3, RegExp.lastMatch);
	"k=v".match(/=(.)/); log(RegExp.$1); "xy".replace(/(y)/, ""); log(RegExp.$1)`,
	`log(escape("é €"), unescape("%u20AC"), "e\u0301".normalize(), (1.005).toFixed(2), (123.456).toPrecision(2), [1, 2].findLast(Boolean))`,
	`try { try { doc.a.b } catch (e) { log(e.stack.split("\n")[0]); throw e } } catch (e) { log(e.stack.split("\n").length > 1, Object.keys(e)) }`,
	`var e = new Error("own"); e.stack = "mine"; try { throw e } catch (e) { log(e.stack) } log(doc.none?.stack, doc.none?.a.stack)`,
	`try { throw new Error("said: X\n\tat a.b(C.java:1)\nend") } catch (e) { log(e.stack.split("\n    at ")[0]) }`,
	`var e = new Error("own"); e.stack = "X\n\tat a.b(C.java:1)\n"; log(e.stack)`,
	`var make = () => ({list: [new Error("deep")]}); log(make().list[0].stack.includes("\n    at "), make().none?.list[0].stack)`,
	`try { throw Object.freeze(new TypeError("frozen")) } catch (e) { log(e) } try { throw null } catch (e) { log(e) }`,
}

var v8Mistakes = []string{
	`doc.a.b`, `doc.a.b()`, `doc.a[0]`, `doc.a.b = 1`, `doc.f()`, `doc.n()`, `doc.list()`, `doc["f"]()`, `var x; x()`, `doc.list[0].f(1)`,
	"doc.list.slice(1)\n.f()", `doc?.list?.f()`, `var k = "f"; doc[k]()`, `doc.stack()`, `new doc.a()`, `new doc.list()`, `missing()`,
	`for (var x of doc.a);`, `for (var x of doc);`, `[].reduce(log)`, `decodeURIComponent("%")`, `"" + Object.create(null)`,
	`const c = 1; c = 2`, `new Date("never").toISOString()`, `throw new TypeError("Object has no member 'x'")`,
	`throw new Error("Malformed URI")`, `throw new RangeError("Could not convert yards to primitive")`,
}

func TestBuiltInsAndMistakesMatchNode(t *testing.T) {
	const doc = `{"n":1,"list":[1]}`
	var cases []nodeCase
	add := func(body string) { cases = append(cases, nodeCase{Code: updating(body), Documents: []string{doc}}) }
	for _, body := range v8Snippets {
		add(body)
	}
	for _, body := range v8Mistakes {
		add(body)
		add(`try {` + body + `} catch (e) { log(e, e.message) }`)
	}
	for i, want := range askNode(t, os.Getenv("TZ"), cases) {
		runtime, _ := start(t, compile(t, cases[i].Code))
		assert.Equal(t, want[0], observe(t, runtime, mutation(doc)), cases[i].Code)
	}
}

// A replaced exec makes a global match quadratic in text that is not ASCII.
func TestOnlyAScriptThatReadsTheLastMatchPaysForIt(t *testing.T) {
	for body, want := range map[string]string{
		`"ab".replace(new RegExp("(a)", "g"), "$1")`: "false ",
		`RegExp.$1`:           "true ",
		`RegExp["$2"]`:        "true ",
		`const {$1} = RegExp`: "true ",
	} {
		assert.Equal(t, []string{want}, run(t, updating(body+`; log("last" + "Match" in RegExp)`), `{}`).logs, body)
	}
}

func TestStacksHaveV8sLayout(t *testing.T) {
	host := run(t, `function OnUpdate(doc) {
try { [1].map(() => doc.a.b) } catch (e) { log(e.stack) }
log(new RangeError("made").stack);
log(new Failure().stack, Object.keys(new Failure()));
}
function Failure() { this.name = "Failure"; Error.captureStackTrace(this, Failure) }`, `{}`, headers("'use strict';", "", ""))
	assert.Equal(t, []string{
		`"TypeError: Cannot read properties of undefined (reading 'b')\n    at test.js:2:27\n    at OnUpdate (test.js:2:14)" `,
		`"RangeError: made\n    at OnUpdate (test.js:3:5)" `,
		`"Failure\n    at OnUpdate (test.js:4:5)" ["name"] `,
	}, host.logs)
}

func TestErrorClassesArePlainObjects(t *testing.T) {
	for _, class := range errorClasses {
		host := run(t, updating(strings.ReplaceAll(`var e = new C({a: 1}), bare = new C();
log(e instanceof C, e instanceof Error, e.constructor === C, e.name, e, bare.message, Object.keys(bare))`, "C", string(class))), `{}`)
		assert.Equal(t, []string{
			`true true true "Error" {"message":{"a":1},"stack":"Error\n    at OnUpdate (test.js:1:39)"} "" ["stack"] `,
		}, host.logs)
	}
}

func BenchmarkDate(b *testing.B) {
	for _, expression := range []string{`Date.now()`, `new Date()`, `new Date(i)`, `new Date("2020-09-17T01:40:32Z")`} {
		b.Run(expression, func(b *testing.B) {
			runtime, _ := start(b, compile(b, updating(`for (let i = 0; i < doc; i++) `+expression)))
			count, _ := json.Marshal(b.N)
			b.ReportAllocs()
			b.ResetTimer()
			require.NoError(b, runtime.Run(mutation(string(count))))
		})
	}
}
