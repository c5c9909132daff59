package script

import (
	"reflect"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
)

var arrayBufferType = reflect.TypeFor[goja.ArrayBuffer]()

// objectOf makes a plain object from names and values in turn.
func (e *engine) objectOf(properties ...any) *goja.Object {
	object := e.vm.NewObject()
	for i := 0; i < len(properties); i += 2 {
		document.Define(object, properties[i].(string), e.vm.ToValue(properties[i+1]))
	}
	return object
}

// orUndefined replaces the nil that goja gives for a missing property.
func orUndefined(value goja.Value) goja.Value {
	if value == nil {
		return goja.Undefined()
	}
	return value
}

func isNullish(value goja.Value) bool {
	return value == nil || goja.IsUndefined(value) || goja.IsNull(value)
}

// arrayBufferBytes does not copy.
func arrayBufferBytes(value goja.Value) (raw []byte, ok bool) {
	if object, ok := value.(*goja.Object); ok && object.ExportType() == arrayBufferType {
		return object.Export().(goja.ArrayBuffer).Bytes(), true
	}
	return nil, false
}
