package script

import (
	"time"

	"github.com/dop251/goja"

	"millrace/internal/script/datetime"
	"millrace/internal/script/document"
)

// replaceDateMethod replaces a method that prints a valid date in local time.
func (e *engine) replaceDateMethod(name string, format func(time.Time, goja.FunctionCall) string) {
	e.replace(e.dateConstructor.(*goja.Object).Get("prototype").(*goja.Object), name, func(call goja.FunctionCall) goja.Value {
		date, ok := call.This.(*goja.Object)
		if !ok || date.ClassName() != "Date" {
			panic(e.vm.NewTypeError("Method Date.prototype.%s called on incompatible receiver", name))
		}
		if t, valid := date.Export().(time.Time); valid {
			return e.vm.ToValue(format(t, call))
		}
		return e.vm.ToValue("Invalid Date")
	})
}

func (e *engine) imitateDateString() {
	e.replaceDateMethod("toString", func(t time.Time, _ goja.FunctionCall) string { return datetime.String(t) })
}

// imitateDate puts a proxy in the constructor's place. Dates stay goja's own.
func (e *engine) imitateDate() {
	e.replaceDateMethod("toTimeString", func(t time.Time, _ goja.FunctionCall) string { return datetime.TimeString(t) })
	native := e.global("Date")
	parse := func(text goja.Value) goja.Value { return e.vm.ToValue(datetime.Parse(text.String(), time.Local)) }
	e.replace(native, "parse", func(call goja.FunctionCall) goja.Value { return parse(call.Argument(0).ToString()) })

	construct, _ := goja.AssertConstructor(native)
	utc := builtinOf(native, "UTC")
	var date *goja.Object
	date = e.vm.ToValue(e.vm.NewProxy(native, &goja.ProxyTrapConfig{
		Apply: func(*goja.Object, goja.Value, []goja.Value) goja.Value {
			return e.vm.ToValue(datetime.String(e.now()))
		},
		Construct: func(_ *goja.Object, arguments []goja.Value, newTarget *goja.Object) *goja.Object {
			if len(arguments) > 1 {
				wall := utc(goja.FunctionCall{Arguments: arguments}).ToFloat()
				arguments = []goja.Value{e.vm.ToValue(datetime.FromWall(wall, time.Local))}
			} else if len(arguments) == 1 && isText(arguments[0]) {
				arguments = []goja.Value{parse(arguments[0])}
			}
			if newTarget == date {
				newTarget = native
			}
			made, err := construct(newTarget, arguments...)
			document.Must(err)
			return made
		},
	})).(*goja.Object)
	// goja's instanceof does not see through a proxy.
	hasInstance := native.GetSymbol(goja.SymHasInstance).Export().(builtin)
	document.Must(native.DefineDataPropertySymbol(goja.SymHasInstance, e.vm.ToValue(func(call goja.FunctionCall) goja.Value {
		if call.This == date {
			call.This = native
		}
		return hasInstance(call)
	}), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	defineHidden(e.prototypeOf("Date"), "constructor", date)
	defineHidden(e.vm.GlobalObject(), "Date", date)
}

// isText includes the results of match and split, which are passed for their one string.
func isText(value goja.Value) bool {
	if object, ok := value.(*goja.Object); ok {
		return object.ClassName() == "Array" || object.ClassName() == "String"
	}
	return goja.IsString(value)
}
