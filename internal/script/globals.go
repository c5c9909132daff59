package script

import (
	"github.com/dop251/goja"

	"millrace/internal/script/document"
)

// installedGlobals must name every global that install adds, other than the bindings.
func installedGlobals() []string {
	names := []string{"couchbase", "log", "curl", "crc64", "N1QL", "N1qlQuery", "createTimer", "cancelTimer"}
	for _, class := range errorClasses {
		names = append(names, string(class))
	}
	return names
}

// install ends with the bindings, so that an alias may take a built-in's name.
func (e *engine) install() {
	e.dateConstructor = e.vm.Get("Date")
	e.couchbase = e.vm.NewObject()
	document.Must(e.vm.Set("couchbase", e.couchbase))
	if e.program.debugger != nil {
		e.attachDebugger()
	}
	e.imitateV8()
	e.installErrorClasses()
	e.installGlobal("log", e.log)
	e.installEncodings()
	e.installQueries()
	e.installCurl()
	e.installTimers()
	e.installBindings()
}

type builtin = func(goja.FunctionCall) goja.Value

// installMethod adds a function to the couchbase object.
func (e *engine) installMethod(name string, implementation builtin) *goja.Object {
	function := e.native(name, implementation)
	document.Define(e.couchbase, name, function)
	return function
}

// installGlobal adds a function that is both a global and a method of couchbase.
func (e *engine) installGlobal(name string, implementation builtin) {
	document.Must(e.vm.Set(name, e.installMethod(name, implementation)))
}

// native makes a built-in function with a name that reads well in a stack.
func (e *engine) native(name string, implementation any) *goja.Object {
	function := e.vm.ToValue(implementation).(*goja.Object)
	document.Must(function.DefineDataProperty("name", e.vm.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	return function
}
