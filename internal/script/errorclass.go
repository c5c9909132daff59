package script

import (
	"github.com/dop251/goja"

	"millrace/internal/script/document"
)

// errorClass is one of Couchbase's error constructors. Their instances inherit
// from Error but are plain objects, so JSON.stringify shows message and stack.
type errorClass string

const (
	kvError        errorClass = "KVError"
	eventingError  errorClass = "EventingError"
	curlError      errorClass = "CurlError"
	n1qlError      errorClass = "N1QLError"
	analyticsError errorClass = "AnalyticsError"
	searchError    errorClass = "SearchError"
)

var errorClasses = []errorClass{kvError, eventingError, curlError, n1qlError, analyticsError, searchError}

func (e *engine) installErrorClasses() {
	base := e.vm.Get("Error").(*goja.Object).Get("prototype").(*goja.Object)
	e.errorPrototypes = make(map[errorClass]*goja.Object, len(errorClasses))
	construct := func(call goja.ConstructorCall) *goja.Object { return e.fillError(call.This, call.Arguments...) }
	for _, class := range errorClasses {
		constructor := e.native(string(class), construct)
		prototype := constructor.Get("prototype").(*goja.Object)
		document.Must(prototype.SetPrototype(base))
		document.Must(e.vm.Set(string(class), constructor))
		e.errorPrototypes[class] = prototype
	}
}

// newError makes the value to panic with in order to throw.
func (e *engine) newError(class errorClass, message any) *goja.Object {
	return e.fillError(e.vm.CreateObject(e.errorPrototypes[class]), e.vm.ToValue(message))
}

// fillError leaves the message to be inherited if there are no arguments.
func (e *engine) fillError(object *goja.Object, arguments ...goja.Value) *goja.Object {
	if len(arguments) > 0 {
		document.Define(object, "message", arguments[0])
	}
	stack := e.program.source.formatStack("Error", e.vm.CaptureCallStack(0, nil))
	document.Define(object, "stack", e.vm.ToValue(stack))
	return object
}

func (e *engine) throwKV(refusal *KVError) {
	panic(e.newError(kvError, e.objectOf("code", refusal.Code, "desc", refusal.Desc, "name", refusal.Name)))
}

// classOf returns "" for an object that belongs to none of the classes.
func (e *engine) classOf(object *goja.Object) errorClass {
	for class, prototype := range e.errorPrototypes {
		if object.Prototype() == prototype {
			return class
		}
	}
	return ""
}

func isNativeError(value goja.Value) bool {
	object, ok := value.(*goja.Object)
	return ok && object.ClassName() == "Error"
}
