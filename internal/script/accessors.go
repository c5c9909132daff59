package script

import (
	"strconv"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/store"
	"millrace/schema"
)

// jsonFlags tell SDKs that a body is JSON.
const jsonFlags = 0x2000000

// failure is a store's error that an accessor returns rather than throws.
type failure struct {
	cause            error
	code             int
	name, desc, flag string
}

const descNotFound = "The document key does not exist on the server"

var (
	keyNotFound = &failure{store.ErrNotFound, 1, "LCB_KEY_ENOENT", descNotFound, "key_not_found"}
	keyExists   = &failure{store.ErrConflict, 2, "LCB_KEY_EEXISTS", "The document key already exists in the server.", "key_already_exists"}
	casMismatch = &failure{store.ErrConflict, 2, "LCB_KEY_EEXISTS", "The document key exists with a CAS value different than specified", "cas_mismatch"}
	notNumber   = &failure{store.ErrPathMismatch, 0, "LCB_DELTA_BADVAL", "counter value cannot be parsed as a number", "not_number"}
	fieldExists = &failure{store.ErrPathExists, 0, store.ErrPathExists.Name, "The document path already exist", "field_already_exists"}
	noSuchField = &failure{store.ErrPathNotFound, 0, store.ErrPathNotFound.Name, descNotFound, "field_not_found"}
)

// writer describes an accessor that writes.
type writer struct {
	name string
	op   store.WriteOp
	// cas and expiry say what it reads from meta.
	cas, expiry bool
	failures    []*failure
}

var writers = []*writer{
	{"insert", store.Insert, false, true, []*failure{keyExists}},
	{"upsert", store.Upsert, false, true, nil},
	{"replace", store.Replace, true, true, []*failure{casMismatch, keyNotFound}},
	{"delete", store.Delete, true, false, []*failure{casMismatch, keyNotFound}},
	{"touch", store.Touch, false, true, []*failure{keyNotFound}},
	{"increment", store.Increment, false, false, []*failure{notNumber, casMismatch}},
	{"decrement", store.Decrement, false, false, []*failure{notNumber, casMismatch}},
	{"mutateIn", store.Mutate, true, true, []*failure{casMismatch, keyNotFound, fieldExists, noSuchField}},
}

func (e *engine) installAccessors() {
	e.installMethod("bindingDetails", e.bindingDetails)
	e.installMethod("get", e.getDocument)
	e.installMethod("lookupIn", e.lookupIn)
	for _, accessor := range writers {
		e.installMethod(accessor.name, func(call goja.FunctionCall) goja.Value { return e.writeDocument(accessor, call) })
	}
	e.installSpecs()
}

func (e *engine) bindingDetails(call goja.FunctionCall) goja.Value {
	t := e.targetOf(call)
	access, keyspace := "r", t.at.Keyspace
	if t.writable {
		access = "rw"
	}
	return e.objectOf("access", access,
		"keyspace", e.objectOf("bucket", keyspace.Bucket, "scope", keyspace.Scope, "collection", keyspace.Collection))
}

func (e *engine) getDocument(call goja.FunctionCall) goja.Value {
	t := e.targetOf(call)
	var read Read
	// Couchbase looks no further at options that do not ask for the cache.
	if options, ok := call.Argument(2).(*goja.Object); ok && isTruthy(options.Get("cache")) {
		read.Cached, _ = e.accessorOptions(options)
	}
	doc, err := e.host.Read(t.at, read)
	if err != nil {
		return e.failed(err, keyNotFound)
	}
	return e.objectOf("doc", e.decodeStored(t.at.Key, doc.Body, doc.JSON), "meta", e.metaOfRead(t.at.Key, doc),
		"res_size", 8+len(t.at.Key)+len(doc.Body), "success", true)
}

func (e *engine) lookupIn(call goja.FunctionCall) goja.Value {
	if !call.Argument(2).ToBoolean() {
		return e.objectOf("success", true)
	}
	t := e.targetOf(call)
	// Couchbase checks both, and uses neither.
	t.cas()
	t.expiryDate()
	doc, err := e.host.Read(t.at, Read{Paths: e.pathsOf(call.Argument(2))})
	if err != nil {
		return e.failed(err, keyNotFound)
	}
	entries := make([]any, len(doc.Values))
	for i, text := range doc.Values {
		if value, err := e.decodeBody(text, true); err == nil {
			entries[i] = e.objectOf("value", value, "success", true)
		} else {
			entries[i] = e.objectOf("success", false)
		}
	}
	return e.objectOf("doc", e.vm.NewArray(entries...), "meta", e.metaOfRead(t.at.Key, doc), "success", true)
}

func (e *engine) writeDocument(accessor *writer, call goja.FunctionCall) goja.Value {
	if accessor.op == store.Mutate && !call.Argument(2).ToBoolean() {
		return e.objectOf("success", true)
	}
	t := e.targetOf(call)
	w := t.newWrite(accessor, call)
	cas, err := e.host.Write(t.at, w)
	if w.Body != nil {
		e.codec.Recycle(w.Body)
	}
	switch {
	case err != nil:
		return e.failed(err, accessor.failures...)
	case w.Unheeded:
		return goja.Undefined()
	case w.Op.Counts():
		return e.objectOf("doc", e.objectOf(store.CounterField, *w.Count), "meta", e.metaOf(t.at.Key, cas, 0), "success", true)
	case w.Op == store.Touch:
		w.Expiry = 0
	}
	return e.objectOf("meta", e.metaOf(t.at.Key, cas, w.Expiry), "success", true)
}

// newWrite checks the arguments in Couchbase's order. The body is in the codec's buffer.
func (t *target) newWrite(accessor *writer, call goja.FunctionCall) (w Write) {
	w.Op, w.Unheeded = accessor.op, accessor.op == store.Upsert && t.program.documents.ignoresUpsertResults
	t.requireWritable(w.Op)
	if accessor.cas {
		w.CAS = t.cas()
	}
	if accessor.expiry {
		w.Expiry = t.expiry()
	}
	switch w.Op {
	case store.Delete, store.Touch:
		return w
	case store.Increment, store.Decrement:
		w.Count = new(int64)
		return w
	}
	content := call.Argument(2)
	t.requireStorable(content, "3rd argument")
	_, w.SelfRecursion = t.accessorOptions(call.Argument(3))
	if w.Op == store.Mutate {
		w.Edits = t.editsOf(content)
		return w
	}
	var stringified bool
	if w.Body, stringified = t.appendBody(t.codec.Buffer(), content); stringified {
		w.Flags = jsonFlags
	}
	return w
}

// failed returns the result for one of the expected failures, and throws any other.
func (e *engine) failed(err error, expected ...*failure) goja.Value {
	for _, f := range expected {
		if f.cause != causeOf(err) {
			continue
		}
		if f == casMismatch {
			e.host.Tally(schema.CASMismatches)
		}
		return e.objectOf("error", e.objectOf("code", f.code, "name", f.name, "desc", f.desc, f.flag, true), "success", false)
	}
	e.checkKV(err)
	return nil
}

func (e *engine) metaOf(key string, cas uint64, expiry uint32) *goja.Object {
	meta := e.objectOf("id", key, "cas", strconv.FormatUint(cas, 10))
	if expiry != 0 {
		document.Define(meta, "expiry_date", e.newDate(int64(expiry)))
	}
	return meta
}

func (e *engine) metaOfRead(key string, doc store.Document) *goja.Object {
	meta, datatype := e.metaOf(key, doc.CAS, doc.Expiry), "binary"
	if doc.JSON {
		datatype = "json"
	}
	document.Define(meta, "datatype", e.vm.ToValue(datatype))
	return meta
}
