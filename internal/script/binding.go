package script

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/script/jsonscan"
)

var (
	arrayBufferType = reflect.TypeFor[goja.ArrayBuffer]()

	// errKeyNotFound is what language_compatibility 6.0.0 throws for a missing key.
	errKeyNotFound = &KVError{Code: 272, Name: "LCB_ERR_DOCUMENT_NOT_FOUND", Desc: "The document key does not exist on the server"}
)

// binding is a keyspace that the handler uses like a map.
type binding struct {
	*engine
	index              int
	writable, wildcard bool
}

func (e *engine) installBindings() {
	for i, config := range e.program.bindings {
		b := &binding{engine: e, index: i, writable: config.Writable(), wildcard: config.Keyspace().HasWildcard()}
		document.Must(e.vm.Set(config.Alias, e.vm.NewProxy(e.vm.CreateObject(nil), b.traps())))
	}
}

func (b *binding) traps() *goja.ProxyTrapConfig {
	symbolKey := invalidType("key", "symbol")
	return &goja.ProxyTrapConfig{
		Get: b.get,
		Set: b.set,
		Has: func(_ *goja.Object, key string) bool {
			_, _, found := b.fetch(key)
			return found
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
	body, isJSON, found := b.fetch(key)
	if !found {
		b.missingKey()
		return goja.Undefined()
	}
	if isJSON {
		body = bytes.Clone(body)
	}
	value, err := b.decodeBody(body, isJSON)
	if err != nil {
		panic(b.newError(eventingError, fmt.Sprintf("The document %q is %v", key, err)))
	}
	return value
}

func (b *binding) fetch(key string) (body []byte, isJSON, found bool) {
	b.refuseWildcard()
	body, isJSON, found, err := b.host.Get(b.index, key)
	b.check(err)
	return body, isJSON, found
}

func (b *binding) set(_ *goja.Object, key string, value, _ goja.Value) bool {
	if kind := unstorableType(value); kind != "" {
		panic(b.newError(eventingError, invalidType("value", kind)))
	}
	if !b.writable {
		panic(b.newError(eventingError, "Writing to source bucket is forbidden"))
	}
	b.refuseWildcard()
	body, isJSON := b.appendBody(b.codec.Buffer(), value)
	err := b.host.Set(b.index, key, body, isJSON)
	b.codec.Recycle(body)
	b.check(err)
	return true
}

func (b *binding) delete(_ *goja.Object, key string) bool {
	if !b.writable {
		panic(b.newError(eventingError, "Delete from source bucket is forbidden"))
	}
	b.refuseWildcard()
	found, err := b.host.Delete(b.index, key)
	b.check(err)
	if !found {
		b.missingKey()
	}
	return true
}

func (b *binding) missingKey() {
	if b.program.missingKeyThrows {
		b.throwKV(errKeyNotFound)
	}
}

func (b *binding) refuseWildcard() {
	if b.wildcard {
		panic(b.newError(eventingError,
			"Map accessor is not allowed for wild card keyspace binding. Bind one scope and one collection."))
	}
}

// appendBody appends a value as it is stored. Like the server, it takes raw bytes
// for JSON if that is what they hold.
func (e *engine) appendBody(dst []byte, value goja.Value) (body []byte, isJSON bool) {
	if object, ok := value.(*goja.Object); ok && object.ExportType() == arrayBufferType {
		raw := object.Export().(goja.ArrayBuffer).Bytes()
		return append(dst, raw...), jsonscan.Valid(jsonscan.Borrow(raw))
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
