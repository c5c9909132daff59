package script

import (
	"math"

	"github.com/dop251/goja"
	"golang.org/x/text/collate"

	"millrace/internal/script/analysis"
	"millrace/internal/script/document"
	"millrace/internal/script/locale"
)

// v8Plan is what a script needs of V8's behaviour. All its runtimes share it.
type v8Plan struct {
	// imitations has only what the script can reach, since goja builds each
	// built-in when it is first touched.
	imitations []func(*engine)
	operands   analysis.Operands
	// readsStacks is set if the script may look at an error's stack.
	readsStacks bool
}

// newV8Plan may rewrite the tree, so it comes last before the tree is compiled.
func newV8Plan(script *analysis.Script) *v8Plan {
	p := &v8Plan{operands: script.Operands(), readsStacks: script.MayUse("stack", "getOwnPropertyNames")}
	include := func(needed bool, imitation func(*engine)) {
		if needed {
			p.imitations = append(p.imitations, imitation)
		}
	}
	// A script can be handed a date, and print it, without naming anything.
	include(true, (*engine).imitateDateString)
	include(script.MayUse("Date"), (*engine).imitateDate)
	include(script.MayUse("toLocaleString", "toLocaleDateString", "toLocaleTimeString"), (*engine).imitateLocaleStrings)
	include(script.MayUse("localeCompare"), (*engine).imitateLocaleCompare)
	include(script.MayUse("parse"), (*engine).imitateJSONParse)
	include(script.Names("stringify"), (*engine).quickenJSONStringify)
	include(script.MayUse("log10"), (*engine).imitateLog10)
	include(script.MayUse("captureStackTrace"), (*engine).imitateCaptureStackTrace)
	// This one slows every match, so neither a computed name nor the "$1" of a replacement counts.
	include(script.Names("RegExp") && script.NamesProperty(matchProperties...), (*engine).imitateLastMatch)
	include(script.HookErrors(), (*engine).installErrorHook)
	include(script.AllowsViews() && script.HookEnumerations(), (*engine).installKeysHook)
	return p
}

type v8State struct {
	// rangeError and syntaxError are captured before the script can replace them.
	rangeError, syntaxError goja.Value
	// collator is the one for order, which localeCompare used last.
	order    locale.Order
	collator *collate.Collator
}

func (e *engine) imitateV8() {
	for _, imitate := range e.program.v8.imitations {
		imitate(e)
	}
}

func (e *engine) global(name string) *goja.Object { return e.vm.Get(name).(*goja.Object) }

func (e *engine) prototypeOf(class string) *goja.Object {
	return e.global(class).Get("prototype").(*goja.Object)
}

// builtinOf returns goja's own method, which throws by panicking.
func builtinOf(owner *goja.Object, name string) builtin { return owner.Get(name).Export().(builtin) }

func (e *engine) replace(owner *goja.Object, name string, implementation builtin) {
	defineHidden(owner, name, e.native(name, implementation))
}

// installHook defines a global that the rewritten tree calls.
func (e *engine) installHook(name string, hook builtin) {
	document.Must(e.vm.GlobalObject().DefineDataProperty(name, e.vm.ToValue(hook), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
}

func (e *engine) installKeysHook() {
	e.installHook(analysis.KeysHook, func(call goja.FunctionCall) goja.Value { return e.codec.Enumerable(call.Argument(0)) })
}

// defineHidden defines a property that is not enumerable, as those of built-ins are.
func defineHidden(owner *goja.Object, name string, value goja.Value) {
	document.Must(owner.DefineDataProperty(name, value, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
}

func (e *engine) throwNative(constructor goja.Value, message string) {
	thrown, err := e.vm.New(constructor, e.vm.ToValue(message))
	document.Must(err)
	panic(thrown)
}

// imitateLog10 is exact for powers of ten, which handlers use to count digits.
func (e *engine) imitateLog10() {
	e.replace(e.global("Math"), "log10", func(call goja.FunctionCall) goja.Value {
		x := call.Argument(0).ToFloat()
		exponent := math.Log10(x)
		if whole := math.Round(exponent); math.Abs(whole) < 300 && math.Pow10(int(whole)) == x {
			exponent = whole
		}
		return e.vm.ToValue(exponent)
	})
}
