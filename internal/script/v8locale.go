package script

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/script/jsonscan"
	"millrace/internal/script/locale"
)

func (e *engine) imitateLocaleStrings() {
	e.v8.rangeError = e.global("RangeError")
	for name, parts := range map[string]locale.Parts{
		"toLocaleString": locale.Both, "toLocaleDateString": locale.Calendar, "toLocaleTimeString": locale.Clock,
	} {
		e.replaceDateMethod(name, func(t time.Time, call goja.FunctionCall) string {
			text, err := locale.FormatDate(t, parts, e.formatOptions(call))
			e.checkLocale(err)
			return text
		})
	}
	for _, class := range []string{"Number", "BigInt"} {
		valueOf := builtinOf(e.prototypeOf(class), "valueOf")
		e.replace(e.prototypeOf(class), "toLocaleString", func(call goja.FunctionCall) goja.Value {
			number := valueOf(call)
			digits := number.String()
			if digits == "0" && class == "Number" && math.Signbit(number.ToFloat()) {
				digits = "-0"
			}
			text, err := locale.FormatNumber(digits, e.formatOptions(call))
			e.checkLocale(err)
			return e.vm.ToValue(text)
		})
	}
	e.imitateArrayLocaleString()
}

// imitateArrayLocaleString hands the locale and options on to each item.
func (e *engine) imitateArrayLocaleString() {
	prototype := e.prototypeOf("Array")
	mapItems, join := builtinOf(prototype, "map"), builtinOf(prototype, "join")
	// goja does not count the calls between built-ins, so open bounds their depth.
	var open []goja.Value
	e.replace(prototype, "toLocaleString", func(call goja.FunctionCall) goja.Value {
		if slices.ContainsFunc(open, call.This.SameAs) {
			return e.vm.ToValue("")
		}
		if len(open) == jsonscan.MaxDepth {
			e.throwNative(e.v8.rangeError, "Maximum call stack size exceeded")
		}
		open = append(open, call.This)
		defer func() { open = slices.Delete(open, len(open)-1, len(open)) }()
		tag, options := call.Argument(0), call.Argument(1)
		format := e.vm.ToValue(func(each goja.FunctionCall) goja.Value {
			item := each.Argument(0)
			if isNullish(item) {
				return item
			}
			method, ok := goja.AssertFunction(item.ToObject(e.vm).Get("toLocaleString"))
			if !ok {
				panic(e.vm.NewTypeError("toLocaleString is not a function"))
			}
			text, err := method(item, tag, options)
			document.Must(err)
			return text
		})
		return join(goja.FunctionCall{This: mapItems(goja.FunctionCall{This: call.This, Arguments: []goja.Value{format}})})
	})
}

func (e *engine) imitateLocaleCompare() {
	e.v8.rangeError = e.global("RangeError")
	prototype := e.prototypeOf("String")
	compare := builtinOf(prototype, "localeCompare")
	e.replace(prototype, "localeCompare", func(call goja.FunctionCall) goja.Value {
		if len(call.Arguments) < 2 || isNullish(call.This) {
			return compare(call)
		}
		a, b := call.This.ToString().String(), call.Argument(0).ToString().String()
		order, err := locale.NewOrder(localeTag(call.Argument(1)), e.localeOptions(call.Argument(2)))
		e.checkLocale(err)
		if e.v8.collator == nil || order != e.v8.order {
			collator, err := order.Collator()
			e.checkLocale(err)
			e.v8.order, e.v8.collator = order, collator
		}
		return e.vm.ToValue(e.v8.collator.CompareString(a, b))
	})
}

// localeTag takes the first of a list.
func localeTag(value goja.Value) string {
	if list, ok := value.(*goja.Object); ok {
		value = list.Get("0")
	}
	if value == nil || !goja.IsString(value) {
		return ""
	}
	return value.String()
}

func (e *engine) formatOptions(call goja.FunctionCall) locale.Options {
	e.checkLocale(locale.Check(localeTag(call.Argument(0))))
	return e.localeOptions(call.Argument(1))
}

func (e *engine) localeOptions(argument goja.Value) locale.Options {
	if goja.IsUndefined(argument) {
		return func(string) string { return "" }
	}
	options := argument.ToObject(e.vm)
	return func(name string) string {
		switch value := options.Get(name); {
		case value == nil || goja.IsUndefined(value):
			return ""
		case name == "hour12" || name == "numeric" || name == "ignorePunctuation" || name == "useGrouping" && !goja.IsString(value):
			return strconv.FormatBool(value.ToBoolean())
		default:
			return cmp.Or(value.String(), `""`)
		}
	}
}

func (e *engine) checkLocale(err error) {
	if _, misuse := errors.AsType[locale.Misuse](err); misuse {
		panic(e.vm.NewTypeError("%s", err))
	}
	if err != nil {
		e.throwNative(e.v8.rangeError, err.Error())
	}
}
