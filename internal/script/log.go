package script

import "github.com/dop251/goja"

func (e *engine) log(call goja.FunctionCall) goja.Value {
	text := e.codec.Buffer()
	for _, argument := range call.Arguments {
		if isNativeError(argument) {
			argument = e.vm.ToValue(argument.String())
		}
		text = append(e.codec.AppendStringified(text, argument), ' ')
	}
	e.host.Log(text)
	e.codec.Recycle(text)
	return goja.Undefined()
}
