package script

import (
	"strconv"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
)

// matchProperties are the properties of RegExp that hold the last match, by group.
var matchProperties = []string{"lastMatch", "$1", "$2", "$3", "$4", "$5", "$6", "$7", "$8", "$9"}

// imitateLastMatch relies on goja sending every match through an exec that has been replaced.
func (e *engine) imitateLastMatch() {
	prototype, last := e.prototypeOf("RegExp"), e.vm.NewArray()
	exec := builtinOf(prototype, "exec")
	e.replace(prototype, "exec", func(call goja.FunctionCall) goja.Value {
		result := exec(call)
		if match, ok := result.(*goja.Object); ok {
			last = match
		}
		return result
	})
	for group, name := range matchProperties {
		get := e.vm.ToValue(func(goja.FunctionCall) goja.Value {
			if text := last.Get(strconv.Itoa(group)); !isNullish(text) {
				return text
			}
			return e.vm.ToValue("")
		})
		document.Must(e.global("RegExp").DefineAccessorProperty(name, get, nil, goja.FLAG_TRUE, goja.FLAG_FALSE))
	}
}
