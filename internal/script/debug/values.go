package debug

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dop251/goja"

	"millrace/internal/usertext"
	"millrace/schema"
)

// The most bytes of a name or a part of a preview, of a listed value, and of an expression's.
const shortText, longText, longestText = 100, 1000, 32 << 10

// A preview has so many members. Anything longer than mostNamed is listed by index alone.
const previewed, mostNamed = 5, 1000

// builtins are taken before the script can replace them. With them, showing a value runs no getter.
type builtins struct {
	descriptor, eachOfMap, eachOfSet goja.Callable
	// accessor stands for the value of a property that has a getter or a setter.
	accessor *goja.Object
}

func builtinsOf(vm *goja.Runtime) builtins {
	find := func(path ...string) goja.Callable {
		object := vm.GlobalObject()
		for _, name := range path {
			object = object.Get(name).(*goja.Object)
		}
		function, _ := goja.AssertFunction(object)
		return function
	}
	return builtins{find("Object", "getOwnPropertyDescriptor"), find("Map", "prototype", "forEach"), find("Set", "prototype", "forEach"), vm.NewObject()}
}

func (in *inspection) describe(name string, value goja.Value, limit int) schema.Variable {
	variable := schema.Variable{Name: usertext.Shorten(name, shortText), Type: in.typeOf(value), Value: in.text(value, limit, true)}
	if object, ok := value.(*goja.Object); ok && variable.Type == "object" && !is[goja.Proxy](object) {
		variable.Ref = in.newRef(func() members { return in.membersOf(object) })
	}
	return variable
}

func (in *inspection) typeOf(value goja.Value) string {
	switch v := value.(type) {
	case nil:
		return "unavailable"
	case *goja.Symbol:
		return "symbol"
	case *goja.Object:
		if _, callable := goja.AssertFunction(v); callable {
			return "function"
		} else if v == in.builtins.accessor {
			return "accessor"
		}
		return "object"
	}
	switch {
	case goja.IsString(value):
		return "string"
	case goja.IsNumber(value):
		return "number"
	case goja.IsBigInt(value):
		return "bigint"
	case goja.IsUndefined(value), goja.IsNull(value):
		return value.String()
	}
	return "boolean"
}

// text previews an object's first members if it is to be opened.
func (in *inspection) text(value goja.Value, limit int, open bool) string {
	switch in.typeOf(value) {
	case "unavailable":
		return "(not declared yet)"
	case "accessor":
		return "(getter or setter)"
	case "string":
		return usertext.Shorten(strconv.Quote(usertext.Shorten(value.String(), limit)), limit)
	case "bigint":
		return usertext.Shorten(value.String(), limit) + "n"
	case "symbol":
		return "Symbol(" + usertext.Shorten(value.String(), limit) + ")"
	case "function":
		return strings.TrimSpace("function " + in.nameOf(value.(*goja.Object)))
	case "object":
		return usertext.Shorten(in.objectText(value.(*goja.Object), open), limit)
	}
	return value.String()
}

func (in *inspection) objectText(object *goja.Object, open bool) string {
	switch class := object.ClassName(); {
	case is[goja.Proxy](object):
		return "Proxy"
	case is[goja.ArrayBuffer](object):
		return fmt.Sprintf("ArrayBuffer(%d)", len(object.Export().(goja.ArrayBuffer).Bytes()))
	case class == "Date":
		if date, valid := object.Export().(time.Time); valid {
			return date.UTC().Format("2006-01-02T15:04:05.000Z")
		}
		return "Invalid Date"
	case class == "Error":
		if message := in.own(object, "message"); goja.IsString(message) {
			return in.classOf(object) + in.text(message, longText, false)
		}
		return in.classOf(object) + "{…}"
	case class == "RegExp":
		return object.String()
	case isTypedArray(object) && open:
		return fmt.Sprintf("%s(%d) [%s]", in.classOf(object), lengthOf(object), in.preview(object, false))
	case class == "Array" && open:
		return fmt.Sprintf("(%s) [%s]", object.Get("length"), in.preview(object, false))
	case class == "Array":
		return fmt.Sprintf("Array(%s)", object.Get("length"))
	case open:
		return in.classOf(object) + "{" + in.preview(object, true) + "}"
	}
	return in.classOf(object) + "{…}"
}

// classOf is "" for a plain object.
func (in *inspection) classOf(object *goja.Object) string {
	if prototype := object.Prototype(); prototype != nil && !is[goja.Proxy](prototype) {
		if constructor, ok := in.own(prototype, "constructor").(*goja.Object); ok {
			if name := in.nameOf(constructor); name != "" && name != "Object" {
				return name + " "
			}
		}
	}
	return ""
}

func (in *inspection) nameOf(function *goja.Object) string {
	if is[goja.Proxy](function) {
		return ""
	}
	if name := in.own(function, "name"); goja.IsString(name) {
		return usertext.Shorten(name.String(), shortText)
	}
	return ""
}

func (in *inspection) preview(object *goja.Object, named bool) string {
	var parts []string
	all := in.membersOf(object)
	for i := range all.count {
		if i == previewed {
			parts = append(parts, "…")
			break
		}
		m := all.at(i)
		part := in.text(m.read(), shortText, false)
		if named {
			part = usertext.Shorten(m.name, shortText) + ": " + part
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func (in *inspection) membersOf(object *goja.Object) members {
	if length := lengthOf(object); length > mostNamed {
		return members{length, func(i int) member { return in.property(object, strconv.Itoa(i)) }}
	}
	return listed(in.namedMembers(object))
}

// lengthOf is 0 for an object that has no elements.
func lengthOf(object *goja.Object) int {
	if class := object.ClassName(); class == "Array" || class == "String" {
		return int(object.Get("length").ToInteger())
	} else if isTypedArray(object) {
		return reflect.ValueOf(object.Export()).Len()
	}
	return 0
}

func isTypedArray(object *goja.Object) bool {
	exported := object.ExportType()
	return exported != nil && exported.Kind() == reflect.Slice && !is[[]any](object) && !is[[][2]any](object)
}

func (in *inspection) property(object *goja.Object, name string) member {
	return member{name, func() goja.Value { return in.own(object, name) }}
}

// namedMembers lists the entries of a Map or a Set, and then an object's own properties.
func (in *inspection) namedMembers(object *goja.Object) (members []member) {
	vm := in.engine.VM
	entries := func(each goja.Callable, name func(key goja.Value) string) {
		// It throws for any other class.
		_, _ = each(object, vm.ToValue(func(call goja.FunctionCall) goja.Value {
			value := call.Argument(0)
			members = append(members, member{name(call.Argument(1)), func() goja.Value { return value }})
			return goja.Undefined()
		}))
	}
	// Only what they export as tells them from other objects.
	if is[[][2]any](object) {
		entries(in.builtins.eachOfMap, func(key goja.Value) string { return in.text(key, shortText, false) })
	} else if is[[]any](object) && object.ClassName() != "Array" {
		entries(in.builtins.eachOfSet, func(goja.Value) string { return strconv.Itoa(len(members)) })
	}
	names := object.Keys()
	if object.ClassName() == "Error" {
		names = object.GetOwnPropertyNames()
	}
	for _, name := range names {
		members = append(members, in.property(object, name))
	}
	return members
}

func (in *inspection) own(object *goja.Object, name string) goja.Value {
	found, err := in.builtins.descriptor(goja.Undefined(), object, in.engine.VM.ToValue(name))
	must(in.engine.VM, err)
	descriptor, ok := found.(*goja.Object)
	if !ok {
		return goja.Undefined()
	}
	must(in.engine.VM, descriptor.SetPrototype(nil))
	if value := descriptor.Get("value"); value != nil {
		return value
	}
	return in.builtins.accessor
}

func is[T any](object *goja.Object) bool { return object.ExportType() == reflect.TypeFor[T]() }
