package script

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBindingOperations(t *testing.T) {
	host := run(t, updating(`
		dst[1] = "text"; dst[undefined] = null; dst.typed = new Uint8Array([7]); dst.none = {toJSON() {}};
		dst.raw = new Uint8Array([0x5b, 0x5d]).buffer;
		log(ro[1], ro.toString, ro.none.byteLength, "typed" in ro, Object.keys(ro), delete src[1], delete src[1])`), `{}`)
	assert.Equal(t, map[string]stored{
		"undefined": {`null`, true}, "typed": {`{"0":7}`, true}, "none": {`undefined`, false}, "raw": {`[]`, true},
	}, host.docs)
	assert.Equal(t, []string{`"text" undefined 9 true [] true true `}, host.logs)
	assert.Equal(t, []string{
		"set dst 1", "set dst undefined", "set dst typed", "set dst none", "set dst raw",
		"get ro 1", "get ro toString", "get ro none", "get ro typed", "delete src 1", "delete src 1",
	}, host.calls)
}

func TestBindingMisuse(t *testing.T) {
	const wildcard = "EventingError: Map accessor is not allowed for wild card keyspace binding."
	const symbolKey = `: Invalid data type for key - "symbol" is not a valid type`
	for code, want := range map[string]string{
		`src[Symbol()]`:        "EventingError" + symbolKey,
		`ro[Symbol()] = log`:   "EventingError" + symbolKey,
		`delete src[Symbol()]`: "KVError" + symbolKey,
		`ro.k = undefined`:     `EventingError: Invalid data type for value - "undefined" is not a valid type`,
		`src.k = log`:          `EventingError: Invalid data type for value - "function" is not a valid type`,
		`src.k = Symbol()`:     `EventingError: Invalid data type for value - "symbol" is not a valid type`,
		`ro.k = 1`:             "EventingError: Writing to source bucket is forbidden",
		`delete ro.k`:          "EventingError: Delete from source bucket is forbidden",
		`wild.k`:               wildcard,
		`wild.k = 1`:           wildcard,
		`delete wild.k`:        wildcard,
		`src.k = {n: 1n}`:      "TypeError: Do not know how to serialize a BigInt",
	} {
		runtime, host := start(t, compile(t, updating(code)))
		err := runtime.Run(mutation(`{}`))
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "line 1,")
		assert.Empty(t, host.calls)
	}
}

func TestMissingKeyThrowsUnderTheOldestCompatibility(t *testing.T) {
	code := updating(`for (var f of [() => src.k, () => delete src.k]) try { f() } catch (e) { log(e.message.name) }`)
	host := run(t, code, `{}`, setting("language_compatibility", "6.0.0"))
	assert.Equal(t, []string{`"LCB_ERR_DOCUMENT_NOT_FOUND" `, `"LCB_ERR_DOCUMENT_NOT_FOUND" `}, host.logs)
}

func TestKVErrorIsThrown(t *testing.T) {
	runtime, host := start(t, compile(t, updating(`
try { src.k = 1 } catch (e) { log(e instanceof KVError, e instanceof Error, e instanceof EventingError, e.name, e) }
src.k`)))
	host.before = func() error { return fmt.Errorf("wrapped: %w", &KVError{Code: 3, Name: "LCB_X", Desc: "no"}) }
	const message = `{"code":3,"desc":"no","name":"LCB_X"}`
	assert.ErrorContains(t, runtime.Run(mutation(`{}`)), "KVError: "+message)
	assert.Equal(t, []string{
		`true true false "Error" {"message":` + message + `,"stack":"Error\n    at OnUpdate (test.js:2:11)"} `,
	}, host.logs)
}

func TestHostAbortCannotBeCaught(t *testing.T) {
	stop := errors.New("lane lost")
	for _, body := range []string{
		`try { src.k = 1 } catch (e) { log("caught") } finally { if (doc.fails) log("finally") }`,
		`for (var x of (function* () { try { yield 1 } finally { if (doc.fails) log("closed") } })()) src.k`,
		`Promise.resolve().then(() => delete src.k).catch(() => log("caught"))`,
		`(async () => { try { await 0; src.k } catch (e) { log("caught") } })()`,
		`try { log({toJSON: () => doc.fails && src.k}) } catch (e) { log("caught") }`,
	} {
		runtime, host := start(t, compile(t, updating(body)))
		host.before = func() error { return stop }
		assert.Same(t, stop, runtime.Run(mutation(`{"fails":true}`)), body)
		assert.Empty(t, host.logs, body)
		host.before = nil
		require.NoError(t, runtime.Run(mutation(`{}`)), body)
	}
}
