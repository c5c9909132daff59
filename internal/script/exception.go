package script

import (
	"fmt"
	"strings"

	"github.com/dop251/goja"

	"millrace/internal/usertext"
)

const (
	maxStackFrames = 10
	// maxMessageBytes also bounds the source line, which in minified code is all of it.
	maxMessageBytes = 4096
)

// explain turns goja's error into an *Exception. It may run the script's own
// toString, so it has to be called under the timeout.
func (e *engine) explain(err error) error {
	switch failure := err.(type) {
	case *goja.Exception:
		e.adaptError(failure.Value())
		return e.uncaught(e.describe(failure.Value()), failure.Stack())
	case *goja.StackOverflowError:
		e.spent = true
		return e.uncaught("RangeError: Maximum call stack size exceeded", failure.Stack())
	}
	return err
}

func (e *engine) describe(thrown goja.Value) (text string) {
	failure := e.vm.Try(func() {
		object, ok := thrown.(*goja.Object)
		if !ok || isNativeError(object) {
			text = thrown.String()
			return
		}
		if class := e.classOf(object); class != "" {
			text, thrown = string(class)+": ", object.Get("message")
		}
		if message, ok := thrown.(goja.String); ok {
			text += message.String()
		} else {
			text += string(e.codec.AppendStringified(nil, thrown))
		}
	})
	if failure != nil {
		return "a value that cannot be printed was thrown"
	}
	return text
}

func (s *source) newException(message string, frames []goja.StackFrame) *Exception {
	message = shorten(message)
	exception := &Exception{Message: message, Stack: s.formatStack(message, frames)}
	for i := range frames {
		if line, column := s.place(&frames[i]); line != 0 {
			exception.Line, exception.Column, exception.SourceLine = line, column, shorten(s.lines[line-1])
			break
		}
	}
	return exception
}

// shorten copies, so that an exception does not hold on to a change's bytes.
func shorten(text string) string { return strings.Clone(usertext.Shorten(text, maxMessageBytes)) }

// formatStack writes the script's innermost frames in V8's layout.
func (s *source) formatStack(heading string, frames []goja.StackFrame) string {
	lines := []string{heading}
	for i := 0; i < len(frames) && len(lines) <= maxStackFrames; i++ {
		frame := &frames[i]
		if line, column := s.place(frame); line != 0 && frame.FuncName() == "<anonymous>" {
			lines = append(lines, fmt.Sprintf("%s:%d:%d", s.fileName, line, column))
		} else if line != 0 {
			lines = append(lines, fmt.Sprintf("%s (%s:%d:%d)", frame.FuncName(), s.fileName, line, column))
		} else if frame.SrcName() != "<native>" {
			lines = append(lines, frame.FuncName()+" (outside the function's code)")
		}
	}
	return strings.Join(lines, "\n    at ")
}
