package script

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"millrace/internal/script/analysis"
	"millrace/internal/script/document"
)

// rewordings turn goja's messages into V8's. goja does not tell null from undefined.
var rewordings = []struct {
	pattern *regexp.Regexp
	v8      string
}{
	{regexp.MustCompile(`(?s)^Cannot read property '(.*)' of undefined( or null)?$`), "Cannot read properties of undefined (reading '$1')"},
	{regexp.MustCompile(`(?s)^Could not convert .* to primitive$`), "Cannot convert object to primitive value"},
	{regexp.MustCompile(`^No initial value$`), "Reduce of empty array with no initial value"},
	{regexp.MustCompile(`^Malformed URI$`), "URI malformed"},
}

var (
	notCallable    = regexp.MustCompile(`^(Object has no member '|Value is not an object: |Not a function: )`)
	notConstructor = regexp.MustCompile(`^(Value is not an object: |Value is not a constructor)`)
	notIterable    = regexp.MustCompile(`^(Cannot convert undefined or null to object|object is not iterable)$`)
	notAnObject    = regexp.MustCompile(`^Cannot convert undefined or null to object$`)
)

// operandRewordings are the messages that name a part of the code.
var operandRewordings = []struct {
	operation analysis.Operation
	pattern   *regexp.Regexp
	v8        string
}{
	{analysis.Calling, notCallable, "%s is not a function"},
	{analysis.Constructing, notConstructor, "%s is not a constructor"},
	{analysis.Setting, notAnObject, "Cannot set properties of undefined (setting '%s')"},
	{analysis.Iterating, notIterable, "%s is not iterable"},
}

func (p *v8Plan) reword(message string, frames []goja.StackFrame) string {
	for _, rewording := range rewordings {
		if rewording.pattern.MatchString(message) {
			return rewording.pattern.ReplaceAllString(message, rewording.v8)
		}
	}
	for _, rewording := range operandRewordings {
		if len(frames) == 0 || !rewording.pattern.MatchString(message) {
			continue
		}
		if operand, ok := p.operands[analysis.Site{Operation: rewording.operation, At: frames[0].Position()}]; ok {
			return fmt.Sprintf(rewording.v8, analysis.Spell(operand))
		}
	}
	return message
}

func (e *engine) installErrorHook() {
	e.installHook(analysis.ErrorHook, func(call goja.FunctionCall) goja.Value {
		e.adaptError(call.Argument(0))
		return call.Argument(0)
	})
}

// adaptError gives a native error V8's message and stack. It may be repeated, and
// leaves alone an error that resists, such as a frozen one.
func (e *engine) adaptError(value goja.Value) {
	if !isNativeError(value) {
		return
	}
	thrown := value.(*goja.Object)
	// Throwing an error is the only way to see where it was made.
	frames := e.vm.Try(func() { panic(thrown) }).Stack()
	_ = e.vm.Try(func() {
		// A message of any other class is the script's own.
		name := orUndefined(thrown.Get("name")).String()
		if message, ok := thrown.Get("message").(goja.String); ok && (name == "TypeError" || name == "URIError") {
			if reworded := e.program.v8.reword(message.String(), frames); reworded != message.String() {
				document.Must(thrown.Set("message", reworded))
			}
		}
		if !e.program.v8.readsStacks {
			return
		}
		// The first test spares the second for a stack that is already V8's.
		if stack, ok := thrown.Get("stack").(goja.String); ok && strings.HasSuffix(stack.String(), "\n") {
			if heading, found := strings.CutSuffix(stack.String(), gojaLayout(frames)); found {
				document.Must(thrown.Set("stack", e.program.source.formatStack(heading, frames)))
			}
		}
	})
}

// gojaLayout is what follows the heading in a stack that goja wrote.
func gojaLayout(frames []goja.StackFrame) string {
	text := bytes.NewBufferString("\n")
	for i := range frames {
		text.WriteString("\tat ")
		frames[i].Write(text)
		text.WriteByte('\n')
	}
	return text.String()
}

func (e *engine) imitateCaptureStackTrace() {
	toString := builtinOf(e.prototypeOf("Error"), "toString")
	e.replace(e.global("Error"), "captureStackTrace", func(call goja.FunctionCall) goja.Value {
		target, ok := call.Argument(0).(*goja.Object)
		if !ok {
			panic(e.vm.NewTypeError("Invalid argument %s", call.Argument(0)))
		}
		frames := e.vm.CaptureCallStack(0, nil)
		// A frame knows its function only by name.
		if above, ok := call.Argument(1).(*goja.Object); ok {
			name := fmt.Sprint(above.Get("name"))
			frames = frames[1+slices.IndexFunc(frames, func(frame goja.StackFrame) bool { return frame.FuncName() == name }):]
		}
		heading := toString(goja.FunctionCall{This: target}).String()
		defineHidden(target, "stack", e.vm.ToValue(e.program.source.formatStack(heading, frames)))
		return goja.Undefined()
	})
}
