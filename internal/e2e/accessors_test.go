package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/schema"
)

// call is a function's body, and what it logs: its result, or the name of what it throws.
type call struct{ code, want string }

var casText = regexp.MustCompile(`"cas":"[1-9]\d*"`)

// check runs the calls in order within one invocation. m names the document "d", M and L build specs.
func (w *world) check(calls []call, edits ...func(*schema.Function)) schema.Counters {
	w.t.Helper()
	code := `function OnUpdate(doc, meta) { const m = {id: "d"}, M = couchbase.MutateInSpec, L = couchbase.LookupInSpec, later = new Date(4e12 + 999);`
	for _, c := range calls {
		code += fmt.Sprintf("\ntry { log((() => { %s })()) } catch (e) { log(e instanceof KVError ? e.message.name : String(e)) }", c.code)
	}
	w.put("trigger", `{"id":12345678901234567890,"price":1.50}`)
	w.deploy("f", code+"}", edits...)
	counters := w.Wait("f")
	w.Until("every call is logged", func() bool { return len(w.Logged("f")) >= len(calls) || counters[schema.UpdateFailure] > 0 })
	logged := w.Logged("f")
	require.Len(w.t, logged, len(calls))
	for i, c := range calls {
		assert.Equal(w.t, c.want, casText.ReplaceAllString(logged[i], `"cas":#`), c.code)
	}
	return counters
}

// through gives the calls the binding b.
func through(keyspace schema.Keyspace) func(*schema.Function) {
	return func(fn *schema.Function) {
		fn.Config.Buckets = append(fn.Config.Buckets, schema.BucketBinding{
			Alias: "b", Bucket: keyspace.Bucket, Scope: keyspace.Scope, Collection: keyspace.Collection, Access: "rw"})
	}
}

func failure(code int, name, desc, flag string) string {
	return fmt.Sprintf(`{"error":{"code":%d,"name":%q,"desc":%q,%q:true},"success":false}`, code, name, desc, flag)
}

var (
	notFound = failure(1, "LCB_KEY_ENOENT", "The document key does not exist on the server", "key_not_found")
	mismatch = failure(2, "LCB_KEY_EEXISTS", "The document key exists with a CAS value different than specified", "cas_mismatch")
)

const (
	written  = `{"meta":{"id":"d","cas":#},"success":true}`
	expiry   = `"2096-10-02T07:06:40.000Z"`
	expiring = `{"meta":{"id":"d","cas":#,"expiry_date":` + expiry + `},"success":true}`
	expiryOf = `return couchbase.get(b, m).meta.expiry_date`
)

var wholeDocumentCalls = []call{
	{`return couchbase.get(b, m)`, notFound},
	{`return couchbase.replace(b, m, 1)`, notFound},
	{`return couchbase.delete(b, m)`, notFound},
	{`return couchbase.touch(b, m)`, notFound},
	{`return couchbase.insert(b, {id: "d", expiry_date: later}, {a: 1})`, expiring},
	{`return couchbase.insert(b, m, 2)`, failure(2, "LCB_KEY_EEXISTS", "The document key already exists in the server.", "key_already_exists")},
	{`return couchbase.get(b, m)`, `{"doc":{"a":1},"meta":{"id":"d","cas":#,"expiry_date":` + expiry + `,"datatype":"json"},"res_size":16,"success":true}`},
	{`return couchbase.replace(b, {id: "d", cas: "1"}, 3)`, mismatch},
	{`return couchbase.delete(b, {id: "d", cas: "99999999999999999999999"})`, mismatch},
	{`return couchbase.replace(b, couchbase.get(b, m).meta, "text")`, expiring},
	{`return couchbase.upsert(b, {id: "d", cas: "1"}, new Uint8Array([0, 255]).buffer)`, written},
	{`const r = couchbase.get(b, m); return [[...new Uint8Array(r.doc)], r.meta]`, `[[0,255],{"id":"d","cas":#,"datatype":"binary"}]`},
	{`return couchbase.increment(b, m)`, `"LCB_ERR_SUBDOC_DOCUMENT_NOT_JSON"`},
	{`return couchbase.touch(b, {id: "d", expiry_date: later})`, written},
	{expiryOf, expiry},
	{`couchbase.touch(b, {id: "d", expiry_date: new Date(0)}); ` + expiryOf, `undefined`},
	{`return couchbase.delete(b, couchbase.get(b, m).meta)`, written},
	{`return couchbase.decrement(b, m)`, `{"doc":{"count":-1},"meta":{"id":"d","cas":#},"success":true}`},
	{`return [couchbase.increment(b, m).doc, couchbase.increment(b, m).doc, b.d]`, `[{"count":0},{"count":1},{"count":1}]`},
	{`b.d = {count: "x"}; return couchbase.increment(b, m)`, failure(0, "LCB_DELTA_BADVAL", "counter value cannot be parsed as a number", "not_number")},
	{`couchbase.upsert(b, {id: "d", expiry_date: new Date(1e12)}, 1); return couchbase.get(b, m)`, notFound},
	{`return couchbase.get(b, {id: "k".repeat(251)})`, `"LCB_ERR_INVALID_ARGUMENT"`},
}

var pathCalls = []call{
	{`return couchbase.mutateIn(b, m, [M.upsert("a", 1)])`, notFound},
	{`return couchbase.lookupIn(b, m, [L.get("a")])`, notFound},
	{`b.d = {r: 0, gone: 0}; return couchbase.mutateIn(b, {id: "d", expiry_date: later}, [
		M.insert("i", null), M.upsert("u.v", "é", {create_path: true}), M.replace("r", [1]), M.remove("gone", {create_path: true}),
		M.upsert("tag.x", 1, {xattrs: true, create_path: true}), M.arrayAppend("r", [2]), M.arrayPrepend("r", 0),
		M.arrayInsert("r[1]", 0.5), M.arrayAddUnique("s", 7, {create_path: true})])`, expiring},
	{`return couchbase.lookupIn(b, m, [L.get(""), L.get("tag", {xattrs: true}), L.get("gone"), L.get("i")])`,
		`{"doc":[{"value":{"r":[0,0.5,1,[2]],"i":null,"u":{"v":"é"},"s":[7]},"success":true},{"value":{"x":1},"success":true},` +
			`{"success":false},{"value":null,"success":true}],"meta":{"id":"d","cas":#,"expiry_date":` + expiry + `,"datatype":"json"},"success":true}`},
	{`return couchbase.lookupIn(b, m, []).doc`, `[]`},
	{`return couchbase.mutateIn(b, {id: "d", cas: "1"}, [M.remove("i")])`, mismatch},
	{`return couchbase.mutateIn(b, m, [M.upsert("new", 1), M.insert("i", 1)])`,
		failure(0, "LCB_ERR_SUBDOC_PATH_EXISTS", "The document path already exist", "field_already_exists")},
	{`return couchbase.mutateIn(b, m, [M.upsert("new.deep", 1)])`,
		failure(0, "LCB_ERR_SUBDOC_PATH_NOT_FOUND", "The document key does not exist on the server", "field_not_found")},
	{`return couchbase.mutateIn(b, m, [M.arrayAppend("u", 1)])`, `"LCB_ERR_SUBDOC_PATH_MISMATCH"`},
	{`return couchbase.mutateIn(b, m, [M.upsert("a[", 1)])`, `"LCB_ERR_SUBDOC_PATH_INVALID"`},
	{`return couchbase.mutateIn(b, m, [M.upsert("a", undefined)])`, `"LCB_ERR_SUBDOC_VALUE_INVALID"`},
	{`return couchbase.mutateIn(b, m, [M.upsert("a", JSON.parse("[".repeat(40) + "]".repeat(40)))])`, `"LCB_ERR_SUBDOC_VALUE_TOO_DEEP"`},
	{`return couchbase.mutateIn(b, m, [M.upsert("a".repeat(65537), 1)])`, `"LCB_ERR_SUBDOC_PATH_TOO_BIG"`},
	{`return couchbase.lookupIn(b, m, [L.get("a".repeat(65537))])`, `"LCB_ERR_SUBDOC_PATH_TOO_BIG"`},
	{`return couchbase.mutateIn(b, m, [M.upsert("", 1, {xattrs: true})])`, `"LCB_ERR_INVALID_ARGUMENT"`},
	{`return couchbase.mutateIn(b, m, [M.upsert("$document.x", 1, {xattrs: true})])`, `"LCB_ERR_SUBDOC_XATTR_CANNOT_MODIFY_VIRTUAL_ATTRIBUTE"`},
	{`return couchbase.mutateIn(b, m, Array(1000).fill(M.upsert("a", 1)))`, `"LCB_ERR_INVALID_ARGUMENT"`},
	{`return couchbase.lookupIn(b, m, Array(15).fill(L.get("i")))`, `"LCB_ERR_INVALID_ARGUMENT"`},
	{`return couchbase.lookupIn(b, m, Array(14).fill(L.get("i"))).doc.length`, `14`},
	{`couchbase.mutateIn(b, m, Array(12).fill(M.upsert("a", 1))); ` + expiryOf, `undefined`},
	{`couchbase.mutateIn(b, m, [M.replace("", [1])]); return b.d`, `[1]`},
	{`return couchbase.mutateIn(b, m, [M.remove("")])`, `"LCB_ERR_INVALID_ARGUMENT"`},
	{`couchbase.insert(b, {id: "numbers"}, {id: doc.id});
	  couchbase.mutateIn(b, {id: "numbers"}, [M.upsert("price", doc.price), M.upsert("again", couchbase.lookupIn(b, {id: "numbers"}, [L.get("id")]).doc[0].value)])`,
		`undefined`},
}

func TestAccessors(t *testing.T) {
	for name, c := range map[string]struct {
		keyspace   *schema.Keyspace
		durability string
	}{"plain": {&dst, "none"}, "marked": {&src, "none"}, "durable": {&dst, "majority"}} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			if name == "marked" && w.cluster != nil && w.cluster.Before(7, 6) {
				t.Skip("before Couchbase 7.6 a marked write can reach no other xattr")
			}
			counters := w.check(slices.Concat(wholeDocumentCalls, pathCalls), through(*c.keyspace), setting("durability", c.durability))
			assert.Equal(t, `{"id":12345678901234567890,"price":1.50,"again":12345678901234567890}`, w.get(*c.keyspace, "numbers"))
			assert.EqualValues(t, 3, counters[schema.CASMismatches])
			assert.EqualValues(t, 13, counters[schema.BucketOpFailures])
			assert.EqualValues(t, 1, w.Wait("f")[schema.UpdateSuccess])
		})
	}
}

func TestEveryWriteIsDurable(t *testing.T) {
	w := start(t)
	var calls []call
	for alias, keyspace := range map[string]schema.Keyspace{"src": src, "dst": dst} {
		require.NoError(t, w.write(keyspace, store.Write{Key: []byte("d"), Body: []byte(`{}`)}))
		w.Sandbox.LoseMajority(keyspace.Bucket)
		for _, code := range []string{
			`%s.d = 1`, `%s[meta.id] = 1`, `delete %s.d`, `couchbase.insert(%s, {id: "new"}, 1)`, `couchbase.upsert(%s, m, 1)`,
			`couchbase.replace(%s, m, 1)`, `couchbase.touch(%s, m)`, `couchbase.increment(%s, m)`, `couchbase.mutateIn(%s, m, [M.upsert("a", 1)])`,
		} {
			calls = append(calls, call{fmt.Sprintf(code, alias), `"LCB_ERR_DURABILITY_IMPOSSIBLE"`})
		}
	}
	w.check(calls, setting("durability", "persistToMajority"), func(fn *schema.Function) {
		fn.Code = strings.Replace(fn.Code, "{", `{ if (meta.id === "d") return;`, 1)
	})
}

func TestAnXattrEditCanKeepTheExpiry(t *testing.T) {
	w := start(t)
	documents, err := w.Store.Documents(w.Ctx, src)
	require.NoError(t, err)
	key, path := []byte("k"), store.Path{Text: "_checkpoints.f.cas", Xattr: true}
	cas, err := documents.Write(w.Ctx, store.Write{Key: key, Body: []byte(`{}`), Expiry: 4e9})
	require.NoError(t, err)
	cas, err = documents.Write(w.Ctx, store.Write{Op: store.Mutate, Key: key, CAS: cas, KeepExpiry: true,
		Edits: []store.Edit{{Op: store.UpsertPath, Path: path, Value: []byte(`"${Mutation.CAS}"`), Macro: true, CreatePath: true}}})
	require.NoError(t, err)
	found, err := documents.Lookup(w.Ctx, key, []store.Path{path})
	require.NoError(t, err)
	assert.EqualValues(t, 4e9, found.Expiry)
	assert.Equal(t, cas, schema.ParseMacroCAS(strings.Trim(string(found.Values[0]), `"`)))
}

func TestAccessorsOnTheEventsOwnDocument(t *testing.T) {
	w := start(t)
	counters := w.check([]call{
		{`return couchbase.insert(src, meta, 1).error.key_already_exists`, `true`},
		{`return couchbase.mutateIn(src, meta, [M.upsert("a", 1)]).success`, `true`},
		{`return couchbase.replace(src, meta, 2)`, mismatch},
		{`src[meta.id] = {v: 3}; return src[meta.id]`, `{"v":3}`},
		{`couchbase.replace(src, couchbase.get(src, meta).meta, {v: 4}); src[meta.id] = {v: 5}; return src[meta.id]`, `{"v":5}`},
		{`couchbase.upsert(src, {id: meta.id, expiry_date: later}, {v: 6}); return couchbase.get(src, meta).meta.expiry_date`, expiry},
		{`couchbase.touch(src, meta); return couchbase.get(src, meta).meta.expiry_date`, `undefined`},
		{`return couchbase.delete(src, {id: meta.id}).success`, `true`},
		{`return couchbase.delete(src, {id: meta.id})`, notFound},
		{`return couchbase.replace(src, {id: meta.id}, 7)`, notFound},
		{`return couchbase.touch(src, meta)`, notFound},
		{`return [couchbase.increment(src, meta).doc.count, couchbase.increment(src, meta).doc.count]`, `[1,2]`},
		{`delete src[meta.id]; couchbase.insert(src, meta, 8); src[meta.id] = 9; return src[meta.id]`, `9`},
	})
	assert.Zero(t, counters[schema.GuardDropped])
	assert.EqualValues(t, 1, w.Wait("f")[schema.UpdateSuccess])
}

func TestWildcardBindings(t *testing.T) {
	w := start(t)
	other := schema.NewKeyspace(src.Bucket, "more", "out")
	require.NoError(t, w.Store.CreateKeyspace(w.Ctx, other))
	in := func(scope, collection string) string {
		return fmt.Sprintf(`{id: "d", keyspace: {bucket_name: "ignored", scope_name: %q, collection_name: %q}}`, scope, collection)
	}
	w.check([]call{
		{`return couchbase.bindingDetails(b, meta)`, `{"access":"rw","keyspace":{"bucket":"app","scope":"data","collection":"in"}}`},
		{`couchbase.upsert(b, ` + in("more", "out") + `, 1); return couchbase.get(b, ` + in("more", "out") + `, {cache: true}).doc`, `1`},
		{`couchbase.upsert(b, ` + in("data", "in") + `, 2); return couchbase.get(b, ` + in("data", "in") + `, {cache: true}).doc`, `2`},
		{`couchbase.upsert(b, meta, 3)`, `undefined`},
		{`couchbase.upsert(b, ` + in("more", "missing") + `, 4)`, `"LCB_ERR_COLLECTION_NOT_FOUND"`},
		{`couchbase.get(b, ` + in("missing", "out") + `)`, `"LCB_ERR_COLLECTION_NOT_FOUND"`},
		{`couchbase.get(b, ` + in("_system", "_mobile") + `)`, `"LCB_ERR_COLLECTION_NOT_FOUND"`},
		{`couchbase.get(b, ` + in("more", "*") + `)`, `"LCB_ERR_COLLECTION_NOT_FOUND"`},
	}, through(schema.NewKeyspace(src.Bucket, "*", "*")))
	assert.Equal(t, map[string]string{"d": "1"}, w.dump(other))
	assert.Equal(t, map[string]string{"d": "2", "trigger": "3"}, w.dump(src))
	assert.EqualValues(t, 1, w.Wait("f")[schema.UpdateSuccess], "writes that lead to the source are marked")
}

func TestNoEventWaitsForADroppedCollectionThatItsHandlerChose(t *testing.T) {
	t.Parallel()
	w := start(t)
	require.NoError(t, w.Store.CreateKeyspace(w.Ctx, schema.NewKeyspace(dst.Bucket, "copies", "out")))
	w.put("before", `{}`)
	w.deploy("f", `function OnUpdate(doc, meta) {
		try { couchbase.upsert(b, {id: meta.id, keyspace: {scope_name: "copies", collection_name: "out"}}, doc); } catch (e) { log(e.message.name); }
	}`, through(schema.NewKeyspace(dst.Bucket, "*", "*")))
	w.Wait("f")
	w.dropScope(dst.Bucket, "copies")
	w.put("after", `{}`)
	assert.EqualValues(t, 2, w.Wait("f")[schema.UpdateSuccess])
	assert.Equal(t, []string{`"LCB_ERR_COLLECTION_NOT_FOUND"`}, w.Logged("f"))
}

func TestCachedReads(t *testing.T) {
	w := start(t)
	set := func(body string) {
		require.NoError(t, w.write(dst, store.Write{Key: []byte("rate"), Body: []byte(body)}))
	}
	w.deploy("f", `function OnUpdate(doc, meta) {
		if (doc.set) dst.rate = {v: doc.set};
		const r = couchbase.get(dst, {id: "rate"}, {cache: true});
		log(r.doc);
		if (r.success) r.doc.v = "edited";
		if (doc.setLast) couchbase.upsert(dst, {id: "rate"}, {v: doc.setLast});
	}`, setting("bucket_cache_age", 3600e3))
	step := func(body string) {
		w.put("k", body)
		w.Wait("f")
	}
	step(`{}`)
	set(`{"v":1}`)
	step(`{}`)
	set(`{"v":2}`)
	step(`{}`)
	step(`{"set":3}`)
	step(`{"setLast":4}`)
	step(`{}`)
	assert.Equal(t, []string{`undefined`, `{"v":1}`, `{"v":1}`, `{"v":3}`, `{"v":3}`, `{"v":4}`}, w.Logged("f"))
	assert.EqualValues(t, 4, w.Wait("f")[schema.CacheMisses])
}

func TestAccessorWritesSayThatTheyAreJSON(t *testing.T) {
	w := start(t)
	w.check([]call{{`dst.map = 1; couchbase.upsert(dst, {id: "json"}, 1); couchbase.upsert(dst, {id: "raw"}, new ArrayBuffer(1))`, `undefined`}})
	documents, err := w.Store.Documents(w.Ctx, dst)
	require.NoError(t, err)
	want := map[string]uint32{"map": 0, "json": 0x2000000, "raw": 0}
	for key, flags := range want {
		current, err := documents.Current(w.Ctx, []byte(key))
		require.NoError(t, err)
		assert.Equal(t, flags, current.Flags, key)
	}
}
