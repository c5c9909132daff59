package script

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func TestUpdateArguments(t *testing.T) {
	runtime, host := start(t, compile(t, `function OnUpdate(doc, meta, xattrs) { log(doc, meta, xattrs) }`))
	change := mutation(`{"a": [1, "é"]}`)
	change.CAS, change.Seq, change.Partition, change.Flags, change.Expiry = 1<<63+1, 7, 1023, 2, 1700000000
	change.Xattrs = schema.Xattrs{}.Append("_sync", []byte(`1`)).Append("mine", []byte(`{"x":1}`))
	require.NoError(t, runtime.Run(change))
	require.NoError(t, runtime.Run(mutation(`null`)))

	const keyspace = `"keyspace":{"bucket_name":"b","scope_name":"_default","collection_name":"_default"},"cid":8`
	assert.Equal(t, []string{
		`{"a":[1,"é"]} {"id":"k","cas":"9223372036854775809","flags":2,"vb":1023,"seq":7,"datatype":"json",` +
			`"expiration":1700000000,` + keyspace + `,"event_id":"6eaf313d2cb59ecf46061504b7b305c0","operation":"update",` +
			`"expiry_date":"2023-11-14T22:13:20.000Z"} {"mine":{"x":1}} `,
		`null {"id":"k","cas":"0","flags":0,"vb":0,"seq":0,"datatype":"json","expiration":0,` + keyspace +
			`,"event_id":"0b5221080ab054c1b7b556e21a1798a1","operation":"update"} {} `,
	}, host.logs)
}

func TestDeleteArguments(t *testing.T) {
	program := compile(t, `function OnDelete(meta, options) { log(meta.id, meta.datatype, meta.expiration, options) }`)
	runtime, host := start(t, program)
	for _, op := range []schema.Op{schema.Deletion, schema.Expiration, schema.Mutation} {
		change := &schema.Change{Key: []byte("k"), Op: op, Expiry: 5, Collection: testCollection}
		assert.Equal(t, op != schema.Mutation, program.Handles(change))
		require.NoError(t, runtime.Run(change))
	}
	assert.Equal(t, []string{`"k" "json" 0 {"expired":false} `, `"k" "json" 0 {"expired":true} `}, host.logs)
}

func TestBinaryDocuments(t *testing.T) {
	code := updating(`new Uint8Array(doc)[0] = 0xff; log(meta.datatype, doc.byteLength); dst.out = doc`)
	change := mutation("\x01\x02")
	change.JSON = false
	for compatibility, handled := range map[string]bool{"6.0.0": false, "6.5.0": false, "6.6.2": true, "7.2.0": true} {
		assert.Equal(t, handled, compile(t, code, setting("language_compatibility", compatibility)).Handles(change))
	}
	runtime, host := start(t, compile(t, code))
	require.NoError(t, runtime.Run(change))
	assert.Equal(t, []string{`"binary" 2 `}, host.logs)
	assert.Equal(t, stored{"\xff\x02", false}, host.docs["out"])
	assert.Equal(t, "\x01\x02", string(change.Body), "the handler gets a copy")
}

func TestLog(t *testing.T) {
	host := run(t, updating(`
		log();
		log("a\n", 1.5, null, undefined, log, new ArrayBuffer(1), new TypeError("bad"), [undefined], doc);
		log({toJSON() { log("inner"); return 1 }}, 2);
		doc.self = doc;
		try { log(doc) } catch (e) { log(e.message) }`), `{"n": 1.0}`)
	assert.Equal(t, []string{
		``, `"a\n" 1.5 null undefined undefined {} "TypeError: bad" [null] {"n":1} `,
		`"inner" `, `1 2 `, `"Converting circular structure to JSON" `,
	}, host.logs)
}

func TestConstantsHeadersAndFooters(t *testing.T) {
	host := run(t, updating(`log(NAME, twice(LIMIT.n), order); try { stray = 1 } catch (e) { log(e.name) }`), `{}`,
		constant("NAME", `"x" // why`), constant("LIMIT", `{n: 2};`), constant("twice", `function (n) { return 2 * n }`),
		headers(`'use strict';`, `var order = [NAME, typeof OnUpdate] // no semicolon`), footers(`(order).push("footer")`))
	assert.Equal(t, []string{`"x" 4 ["x","function","footer"] `, `"ReferenceError" `}, host.logs)

	sloppy := run(t, updating(`stray = 1; log(stray)`), `{}`, headers())
	assert.Equal(t, []string{`1 `}, sloppy.logs)
}

func TestFailingTopLevel(t *testing.T) {
	for want, option := range map[string]option{
		"ReferenceError: nothing is not defined": constant("C", "nothing"),
		"OnUpdate is not a function":             footers("OnUpdate = 1"),
	} {
		_, err := compile(t, updating(""), option).NewRuntime(&memoryHost{})
		assert.ErrorContains(t, err, want)
	}
}

func TestPromisesSettleWithinTheInvocation(t *testing.T) {
	host := run(t, updating(`(async () => { await 0; log(doc.a) })(); Promise.resolve(2).then(log)`), `{"a":1}`)
	assert.Equal(t, []string{"1 ", "2 "}, host.logs)
}

func TestDocumentKeptForALaterInvocation(t *testing.T) {
	program := compile(t, updating(`if (kept.doc) dst.out = [kept.doc.b, kept.doc, kept.meta.id]; doc.a++; kept = {doc, meta}`),
		headers(`var kept = {}`))
	runtime, host := start(t, program)
	change := mutation(`{"a":1,"b":{"c":2}}`)
	require.NoError(t, runtime.Run(change))
	*change = *mutation(`{"other":"members","a":0,"x":1}`)
	change.Key = []byte("second")
	require.NoError(t, runtime.Run(change))
	assert.Equal(t, `[{"c":2},{"a":2,"b":{"c":2}},"k"]`, host.docs["out"].body)
}

func TestMetaKeptByAClosure(t *testing.T) {
	runtime, host := start(t, compile(t, updating(`if (log.last) log(log.last()); log.last = () => meta.id`)))
	second := mutation(`{}`)
	second.Key = []byte("second")
	require.NoError(t, runtime.Run(mutation(`{}`)))
	require.NoError(t, runtime.Run(second))
	assert.Equal(t, []string{`"k" `}, host.logs)
}

func TestExceptionNamesItsPlace(t *testing.T) {
	runtime, _ := start(t, compile(t, "function OnUpdate(doc) {\n  inner(doc)\n}\nfunction inner(d) {\n  'é'; d.a.b\n}",
		headers("'use strict';", "// two", "// three")))
	var exception *Exception
	require.ErrorAs(t, runtime.Run(mutation(`{}`)), &exception)
	const message = "TypeError: Cannot read properties of undefined (reading 'b')"
	assert.Equal(t, &Exception{
		Message: message, Line: 5, Column: 12, SourceLine: "  'é'; d.a.b",
		Stack: message + "\n    at inner (test.js:5:12)\n    at OnUpdate (test.js:2:8)",
	}, exception)
	assert.NoError(t, runtime.Run(mutation(`{"a":{}}`)))
}

func TestThrownValues(t *testing.T) {
	for thrown, want := range map[string]string{
		`"text"`:                    `text`,
		`undefined`:                 `undefined`,
		`{a: 1}`:                    `{"a":1}`,
		`new EventingError("mine")`: `EventingError: mine`,
		`{toJSON() { throw 1 }}`:    `a value that cannot be printed was thrown`,
	} {
		runtime, _ := start(t, compile(t, updating("throw "+thrown)))
		var exception *Exception
		require.ErrorAs(t, runtime.Run(mutation(`{}`)), &exception)
		assert.Equal(t, want, exception.Message)
		assert.Equal(t, 1, exception.Line)
	}
}
