package script

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/script/jsonscan"
)

// imitateJSONParse leaves to goja only a reviver, and nesting beyond the scanner's.
func (e *engine) imitateJSONParse() {
	e.v8.syntaxError = e.global("SyntaxError")
	parse := builtinOf(e.global("JSON"), "parse")
	e.replace(e.global("JSON"), "parse", func(call goja.FunctionCall) goja.Value {
		argument := call.Argument(0).ToString()
		text := argument.String()
		if !jsonscan.Valid(text) {
			if fault := jsonscan.Explain(text); fault != "" {
				e.throwNative(e.v8.syntaxError, fault)
			}
			return parse(call)
		}
		if _, revives := goja.AssertFunction(call.Argument(1)); revives {
			return parse(call)
		}
		if units, ok := argument.(goja.String); ok && strings.ContainsRune(text, utf8.RuneError) {
			text = escapeSurrogates(units)
		}
		return e.codec.Parse(text)
	})
}

// quickenJSONStringify writes views from their text. It leaves to goja a replacer and indentation.
func (e *engine) quickenJSONStringify() {
	if !e.program.plan.views {
		return
	}
	stringify := builtinOf(e.global("JSON"), "stringify")
	e.replace(e.global("JSON"), "stringify", func(call goja.FunctionCall) goja.Value {
		if len(call.Arguments) != 1 {
			return stringify(call)
		}
		return e.codec.Stringify(call.Arguments[0])
	})
	replaced := e.global("JSON").Get("stringify").(*goja.Object)
	document.Must(replaced.DefineDataProperty("length", e.vm.ToValue(3), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
}

// escapeSurrogates keeps the lone ones, which UTF-8 cannot hold.
func escapeSurrogates(json goja.String) string {
	text := make([]byte, 0, json.Length())
	for i := range json.Length() {
		if unit := rune(json.CharAt(i)); utf16.IsSurrogate(unit) {
			text = jsonscan.AppendEscaped(text, unit)
		} else {
			text = utf8.AppendRune(text, unit)
		}
	}
	return jsonscan.Borrow(text)
}
