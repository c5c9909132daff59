package script

import (
	"fmt"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/store"
	"millrace/schema"
)

// binding is a keyspace that the handler uses like a map, or passes to an accessor.
type binding struct {
	*engine
	index              int
	keyspace           schema.Keyspace
	writable, wildcard bool
}

func (e *engine) installBindings() {
	e.installAccessors()
	e.documents.bindings = make(map[*goja.Object]*binding, len(e.program.bindings))
	for i, config := range e.program.bindings {
		b := &binding{engine: e, index: i, keyspace: config.Keyspace(), writable: config.Writable(), wildcard: config.Keyspace().HasWildcard()}
		object := e.vm.ToValue(e.vm.NewProxy(e.vm.CreateObject(nil), b.traps())).(*goja.Object)
		e.documents.bindings[object] = b
		document.Must(e.vm.Set(config.Alias, object))
	}
}

func (b *binding) traps() *goja.ProxyTrapConfig {
	symbolKey := invalidType("key", "symbol")
	return &goja.ProxyTrapConfig{
		Get: b.get,
		Set: b.set,
		Has: func(_ *goja.Object, key string) bool {
			_, err := b.host.Read(b.address(key), Read{BodyOnly: true})
			return b.found(err)
		},
		DeleteProperty: b.delete,
		GetSym: func(*goja.Object, *goja.Symbol, goja.Value) goja.Value {
			panic(b.newError(eventingError, symbolKey))
		},
		SetSym: func(*goja.Object, *goja.Symbol, goja.Value, goja.Value) bool {
			panic(b.newError(eventingError, symbolKey))
		},
		DeletePropertySym: func(*goja.Object, *goja.Symbol) bool { panic(b.newError(kvError, symbolKey)) },
	}
}

func (b *binding) get(_ *goja.Object, key string, _ goja.Value) goja.Value {
	doc, err := b.host.Read(b.address(key), Read{BodyOnly: true})
	if !b.found(err) {
		b.missingKey(err)
		return goja.Undefined()
	}
	return b.decodeStored(key, doc.Body, doc.JSON)
}

func (b *binding) set(_ *goja.Object, key string, value, _ goja.Value) bool {
	if kind := unstorableType(value); kind != "" {
		b.misused(invalidType("value", kind))
	}
	b.requireWritable(store.Upsert)
	at := b.address(key)
	body, _ := b.appendBody(b.codec.Buffer(), value)
	_, err := b.host.Write(at, Write{Write: store.Write{Op: store.Upsert, Body: body}, Unheeded: true})
	b.codec.Recycle(body)
	b.checkKV(err)
	return true
}

func (b *binding) delete(_ *goja.Object, key string) bool {
	b.requireWritable(store.Delete)
	if _, err := b.host.Write(b.address(key), Write{Write: store.Write{Op: store.Delete}}); !b.found(err) {
		b.missingKey(err)
	}
	return true
}

// found throws any error but that of a missing document.
func (b *binding) found(err error) bool {
	if causeOf(err) != store.ErrNotFound {
		b.checkKV(err)
	}
	return err == nil
}

func (b *binding) missingKey(err error) {
	if b.program.missingKeyThrows {
		b.checkKV(err)
	}
}

// address is for map access, which has no way to fill in a wildcard.
func (b *binding) address(key string) Address {
	if b.wildcard {
		b.misused("Map accessor is not allowed for wild card keyspace binding. Use couchbase.get and the other accessors.")
	}
	return Address{Binding: b.index, Keyspace: b.keyspace, Key: key}
}

func (b *binding) requireWritable(op store.WriteOp) {
	switch {
	case b.writable:
	case op == store.Delete:
		b.misused("Delete from source bucket is forbidden")
	case op == store.Touch:
		b.misused("Touch operation is forbidden")
	default:
		b.misused("Writing to source bucket is forbidden")
	}
}

// misused throws an EventingError for a call on a binding.
func (e *engine) misused(message string) {
	e.host.Tally(schema.BucketOpFailures)
	panic(e.newError(eventingError, message))
}

// checkKV is check for a call on a binding.
func (e *engine) checkKV(err error) {
	if causeOf(err) != nil {
		e.host.Tally(schema.BucketOpFailures)
	}
	e.check(err)
}

func (e *engine) decodeStored(key string, body []byte, isJSON bool) goja.Value {
	value, err := e.decodeBody(body, isJSON)
	if err != nil {
		e.misused(fmt.Sprintf("The document %q is %v", key, err))
	}
	return value
}

// appendBody appends a value as it is stored.
func (e *engine) appendBody(dst []byte, value goja.Value) (body []byte, stringified bool) {
	if raw, ok := arrayBufferBytes(value); ok {
		return append(dst, raw...), false
	}
	return e.codec.AppendDocument(dst, value)
}

// unstorableType names the type of a value that cannot be a document, or returns "".
func unstorableType(value goja.Value) string {
	if _, ok := goja.AssertFunction(value); ok {
		return "function"
	}
	if _, ok := value.(*goja.Symbol); ok {
		return "symbol"
	}
	if goja.IsUndefined(value) {
		return "undefined"
	}
	return ""
}

func invalidType(role, kind string) string {
	return "Invalid data type for " + role + ` - "` + kind + `" is not a valid type`
}
