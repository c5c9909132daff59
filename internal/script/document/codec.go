// Package document turns JSON text into JavaScript values and back, as
// JSON.parse and JSON.stringify do, but lazily and without rounding numbers.
//
// Like goja's own built-ins, its methods throw by panicking.
package document

import (
	"fmt"

	"github.com/dop251/goja"

	"millrace/internal/script/jsonscan"
)

// Beyond these sizes, scratch memory is dropped rather than kept in a pooled runtime.
const (
	keptMembers = 1 << 10
	keptBytes   = 1 << 16
)

// ErrNotJSON is the cause when text cannot be decoded.
var ErrNotJSON = fmt.Errorf("not valid UTF-8 JSON of at most %d levels", jsonscan.MaxDepth)

// Codec converts documents for one runtime.
type Codec struct {
	vm            *goja.Runtime
	lazy          bool
	roundsNumbers bool
	// objectPrototype is set if lazy is.
	objectPrototype *goja.Object

	numbers numberTexts
	// decoded is the bytes of text in this epoch, and keptNumbers what the last trim left.
	decoded, keptNumbers int
	// members is shared by the views that were indexed in this epoch.
	members []jsonscan.Member
	epoch   uint64
	names   names
	// spare is the output buffer; it is nil while an encoding has it.
	spare []byte
}

// NewCodec must be called before any script runs in vm. With lazy set, objects
// are views of their text, which cannot be frozen or given accessors or symbol
// keys, and which ignore a toJSON that is added to a built-in prototype.
func NewCodec(vm *goja.Runtime, lazy bool) *Codec {
	c := &Codec{vm: vm, lazy: lazy, epoch: 1}
	if lazy {
		c.objectPrototype = vm.NewObject().Prototype()
		c.refusePrototypeCycles()
	}
	return c
}

// Enumerable returns what a for-in may go through in a value's place. For a view that
// leaves out Object.prototype, whose hidden names take goja longer than a small object's own.
func (c *Codec) Enumerable(value goja.Value) goja.Value {
	if object, ok := value.(*goja.Object); ok && object.ExportType() == viewType && object.Prototype() == c.objectPrototype {
		return goja.NewSharedDynamicObject(object.Export().(*view))
	}
	return value
}

// Reset ends an invocation. Values decoded so far stay usable, but their numbers
// may be rounded when they are encoded.
func (c *Codec) Reset() {
	c.epoch++
	c.members, c.decoded, c.keptNumbers = c.members[:0], 0, 0
	if cap(c.members) > keptMembers {
		c.members = nil
	}
	if cap(c.names.all) > maxComparedNames {
		c.names = names{}
	}
	c.numbers.reset()
	// They point into documents.
	clear(c.names.all[:cap(c.names.all)])
}

// Define gives a plain object a property as JSON.parse would, whatever it inherits.
func Define(object *goja.Object, name string, value goja.Value) {
	Must(object.DefineDataProperty(name, value, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
}

// Must throws an error that goja returned on to the script.
func Must(err error) {
	if err != nil {
		panic(err)
	}
}

// call calls a script's function on behalf of a built-in.
func call(function goja.Callable, this goja.Value, args ...goja.Value) goja.Value {
	result, err := function(this, args...)
	Must(err)
	return result
}

// refusePrototypeCycles adds to the __proto__ setter the check that goja makes
// only for plain objects. A computed key can reach that setter, and a lookup in
// a cycle would overflow the Go stack.
func (c *Codec) refusePrototypeCycles() {
	vm := c.vm
	get := func(call goja.FunctionCall) goja.Value { return vm.ToValue(call.This.ToObject(vm).Prototype()) }
	set := func(call goja.FunctionCall) goja.Value {
		object, isObject := call.This.(*goja.Object)
		prototype, isPrototype := call.Argument(0).(*goja.Object)
		if isObject && (isPrototype || goja.IsNull(call.Argument(0))) {
			for ancestor := prototype; ancestor != nil; ancestor = ancestor.Prototype() {
				if ancestor == object {
					panic(vm.NewTypeError("Cyclic __proto__ value"))
				}
			}
			Must(object.SetPrototype(prototype))
		}
		return goja.Undefined()
	}
	Must(c.objectPrototype.DefineAccessorProperty(
		"__proto__", vm.ToValue(get), vm.ToValue(set), goja.FLAG_TRUE, goja.FLAG_FALSE))
}
