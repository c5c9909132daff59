package script

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAccessorMisuse(t *testing.T) {
	const outOfRange = "is not between 1970-02-01 and 2106-02-07"
	for code, want := range map[string]string{
		`get({}, meta)`:              "TypeError: 1st argument should be bucket object",
		`get(src)`:                   "TypeError: 2nd argument should be object",
		`get(src, {})`:               "TypeError: document key is not present in 2nd argument",
		`get(src, {id: ""})`:         "TypeError: document key cannot be empty",
		`get(src, {id: log})`:        `TypeError: Invalid data type for metaId: "function" is not a valid type`,
		`get(src, meta, {cache: 1})`: "TypeError: the 'cache' parameter in options should be a boolean",
		`get(wild, {id: 1})`:         "EventingError: Inconsistent wildcard usage. scope_name should",
		`get(wild, {id: 1, keyspace: {scope_name: 1}})`: "EventingError: Inconsistent wildcard usage. collection_name should",

		`insert(ro, meta, 1)`:                       "EventingError: Writing to source bucket is forbidden",
		`increment(ro, meta)`:                       "EventingError: Writing to source bucket is forbidden",
		`delete(ro, meta)`:                          "EventingError: Delete from source bucket is forbidden",
		`touch(ro, meta)`:                           "EventingError: Touch operation is forbidden",
		`upsert(src, meta)`:                         `TypeError: Invalid data type for 3rd argument: "undefined" is not a valid type`,
		`upsert(src, meta, 1, true)`:                "TypeError: options argument, if present, must be object",
		`upsert(src, meta, 1, {self_recursion: 0})`: "TypeError: the 'recursion' parameter in options should be a boolean",
		`replace(src, {id: 1, cas: 5}, 1)`:          "TypeError: cas should be a string",
		`delete(src, {id: 1, cas: "undefined"})`:    "TypeError: cas should be a string of decimal digits",
		`lookupIn(src, {id: 1, cas: null}, [])`:     "TypeError: cas should be a string",

		`touch(src, {id: 1, expiry_date: undefined})`:               "TypeError: expiry should be a date object",
		`touch(src, {id: 1, expiry_date: new Date("soon")})`:        "TypeError: expiry_date is an invalid date",
		`touch(src, {id: 1, expiry_date: new Date(-1)})`:            outOfRange,
		`touch(src, {id: 1, expiry_date: new Date(999)})`:           outOfRange,
		`touch(src, {id: 1, expiry_date: new Date(2592000999)})`:    outOfRange,
		`touch(src, {id: 1, expiry_date: new Date(2 ** 32 * 1e3)})`: outOfRange,

		`mutateIn(src, meta, {})`:                                               "TypeError: the 'MutateInSpecs' parameter should be an array",
		`mutateIn(src, meta, Array(2 ** 32 - 1))`:                               "TypeError: Array elements should be an object",
		`mutateIn(src, meta, [{spec_type: 2, path: "a"}])`:                      "TypeError: field not provided",
		`mutateIn(src, meta, [{spec_type: 9, path: "a", value: "1"}])`:          "TypeError: Invalid specs",
		`mutateIn(src, meta, [M.remove("a", 1)])`:                               "TypeError: Option elements should be an object",
		`mutateIn(src, meta, [M.remove("a", {create_path: 1})])`:                "TypeError: create_path must be a boolean value",
		`mutateIn(src, meta, [M.remove("_eventing", {xattrs: true})])`:          "TypeError: XATTR path cannot start with underscore",
		`mutateIn(src, meta, [M.remove("\x60_eventing\x60", {xattrs: true})])`:  "TypeError: XATTR path cannot start with underscore",
		`mutateIn(src, meta, [M.remove("sixteen_letters_.a", {xattrs: true})])`: "TypeError: XATTR key size must be less than 16 characters",
		`mutateIn(src, meta, [M.replace("", doc.missing)])`:                     `TypeError: Invalid data type for the document: "undefined" is not a valid type`,
		`lookupIn(src, meta, [M.upsert("a", 1)])`:                               "TypeError: Invalid specs",
	} {
		runtime, host := start(t, compile(t, updating(`const M = couchbase.MutateInSpec; couchbase.`+code)))
		assert.ErrorContains(t, runtime.Run(mutation(`{}`)), want, code)
		assert.Empty(t, host.calls, code)
	}
}

func TestSpecsArePlainObjects(t *testing.T) {
	host := run(t, updating(`const M = couchbase.MutateInSpec;
		log(M.arrayAppend("a", [doc.n], {create_path: true}), Object.keys(M.remove("a", null)), couchbase.LookupInSpec.get("b", {}));
		log(couchbase.mutateIn(ro, 1), couchbase.lookupIn(), couchbase.bindingDetails(ro, meta))`), `{"n":1.0}`)
	assert.Equal(t, []string{
		`{"spec_type":5,"path":"a","value":"[1.0]","options":{"create_path":true}} ["spec_type","path","value"] {"spec_type":1,"path":"b","options":{}} `,
		`{"success":true} {"success":true} {"access":"r","keyspace":{"bucket":"b","scope":"s","collection":"ref"}} `,
	}, host.logs)
}

func TestAnAccessorSeesChangesToMeta(t *testing.T) {
	host := run(t, updating(`couchbase.upsert(dst, meta, 1); meta.id = 2; couchbase.upsert(dst, meta, 1);
		meta.cas = 3; try { couchbase.delete(dst, meta) } catch (e) { log(e) }`), `{}`)
	assert.Equal(t, []string{"set dst k", "set dst 2"}, host.calls)
	assert.Equal(t, []string{`"TypeError: cas should be a string" `}, host.logs)
}

func TestWhatAccessorsUse(t *testing.T) {
	anything := Use{Reads: true, Writes: true, Deletes: true}
	for code, want := range map[string]Use{
		`couchbase.bindingDetails(src, meta)`:                                 {},
		`couchbase.get(src, meta); couchbase["lookupIn"](src, meta, [])`:      {Reads: true},
		`log(couchbase.upsert(src, meta, doc))`:                               {Writes: true},
		`couchbase.mutateIn(src, meta, [couchbase.MutateInSpec.remove("a")])`: {Writes: true},
		`couchbase.increment(src, meta)`:                                      {Writes: true},
		`log(couchbase.increment(src, meta))`:                                 {Reads: true, Writes: true},
		`if (couchbase.insert(src, meta, 1).success) log(1)`:                  {Reads: true, Writes: true},
		`couchbase.delete(src, meta)`:                                         {Deletes: true},
		`return couchbase.delete(src, meta)`:                                  {Reads: true, Deletes: true},
		`couchbase.upsert(dst, meta, src)`:                                    anything,
		`couchbase.log(src)`:                                                  anything,
		`couchbase.get = log; couchbase.get(src)`:                             anything,
		`couchbase.valueOf().get = log; couchbase.get(src)`:                   anything,
		`Object.assign(couchbase, doc); couchbase.get(src)`:                   anything,
		`let couchbase = doc; couchbase.get(src)`:                             anything,
	} {
		assert.Equal(t, want, compile(t, updating(code)).Traits().Bindings[0], code)
	}
}

func TestAnUpsertsResultIsSparedOnlyIfNothingCanSeeIt(t *testing.T) {
	for _, code := range []string{
		`couchbase.upsert(dst, meta, 0); log(couchbase.upsert(dst, meta, 1).success)`,
		`log((() => couchbase.upsert(dst, meta, 1))().success)`,
		`log(couchbase?.upsert?.(dst, meta, 1)?.success)`,
		`log(couchbase.upsert.call(null, dst, meta, 1).success)`,
		`const {upsert} = couchbase; log(upsert(dst, meta, 1).success)`,
		`log(couchbase["up" + "sert"](dst, meta, 1).success)`,
		`log(eval("couchbase.upsert(dst, meta, 1);").success)`,
	} {
		assert.Equal(t, []string{"true "}, run(t, updating(code), `{}`).logs, code)
	}
	assert.True(t, compile(t, updating(`if (doc.a) couchbase.upsert(dst, meta, 1)`)).documents.ignoresUpsertResults)
}
