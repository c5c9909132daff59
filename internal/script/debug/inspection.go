package debug

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"millrace/internal/script/instrument"
	"millrace/internal/usertext"
	"millrace/schema"
)

const (
	// Patience is how long a command may run the script's code.
	Patience = 3 * time.Second
	pageSize = 100
)

var errImpatient = fmt.Errorf("it was stopped after %v", Patience)

// inspection is what one pause has shown.
type inspection struct {
	*Debugger
	// stack has the scopes of each frame, innermost first.
	stack    [][]liveScope
	listings map[int]listing
}

// listing gives what is inside a scope or an object, as it is now.
type listing func() members

// members makes each only when it is shown, since an array can have millions.
type members struct {
	count int
	at    func(int) member
}

func listed(all []member) members { return members{len(all), func(i int) member { return all[i] }} }

// member's read returns nil for a variable before its declaration.
type member struct {
	name string
	read func() goja.Value
}

// newRef never repeats a number, so one of an earlier pause is refused.
func (in *inspection) newRef(list listing) int {
	in.refs++
	in.listings[in.refs] = list
	return in.refs
}

func (in *inspection) answer(command schema.DebugCommand) (reply schema.DebugReply) {
	var work func()
	switch list := in.listings[command.Ref]; {
	case command.Command == schema.DebugVariables && list != nil:
		work = func() { reply.Variables, reply.More = in.page(list(), command.Offset) }
	case command.Command == schema.DebugVariables:
		return schema.DebugReply{Refusal: fmt.Sprintf("ref %d is not from this pause", command.Ref)}
	case command.Command != schema.DebugEvaluate:
		return schema.DebugReply{Refusal: fmt.Sprintf("there is no command %.40q", command.Command)}
	case command.Frame < 0 || command.Frame >= len(in.stack):
		return schema.DebugReply{Refusal: fmt.Sprintf("the stack has no frame %d", command.Frame)}
	default:
		work = func() {
			reply.Value = new(in.describe("", in.evaluate(command.Expression, in.stack[command.Frame]), longestText))
		}
	}
	reply.Exception = in.guarded(work)
	return reply
}

// guarded runs work, which may run the script's code and throw, for a limited time. It returns the failure.
func (in *inspection) guarded(work func()) (failure string) {
	vm, fired := in.engine.VM, make(chan struct{})
	timer := time.AfterFunc(Patience, func() {
		vm.Interrupt(errImpatient)
		close(fired)
	})
	defer func() {
		if !timer.Stop() {
			<-fired
			vm.ClearInterrupt()
		}
		// Whatever has aborted the run ends it once it goes on.
		if recover() != nil {
			failure = "the run cannot go on"
		}
	}()
	// Only a call catches an interrupt, and puts the runtime back as it was.
	_, err := call(vm.ToValue(func(goja.FunctionCall) goja.Value {
		if thrown := vm.Try(work); thrown != nil {
			failure = usertext.Shorten(in.engine.Describe(thrown), longestText)
		}
		return goja.Undefined()
	}))
	if errors.Is(err, errImpatient) {
		return errImpatient.Error()
	} else if err != nil {
		return "RangeError: Maximum call stack size exceeded"
	}
	return failure
}

func (in *inspection) page(all members, offset int) (variables []schema.Variable, more int) {
	offset = min(max(offset, 0), all.count)
	for i := offset; i < min(offset+pageSize, all.count); i++ {
		m := all.at(i)
		variables = append(variables, in.describe(m.name, m.read(), longText))
	}
	return variables, all.count - offset - len(variables)
}

// evaluate puts the frame's variables before the globals, as the accessors of a with statement's object.
func (in *inspection) evaluate(expression string, scopes []liveScope) goja.Value {
	vm := in.engine.VM
	variables, this := vm.CreateObject(nil), goja.Undefined()
	for _, scope := range slices.Backward(scopes) {
		for i, name := range scope.Names {
			if name != instrument.This {
				must(vm, variables.DefineAccessorProperty(name, scope.getter(i), scope.setter(i), goja.FLAG_TRUE, goja.FLAG_TRUE))
			} else if value, err := call(scope.getter(i)); err == nil {
				this = value
			}
		}
	}
	source := "(function () { with (arguments[0]) return (" + expression + "\n) })"
	// The parser's own message has a place in source, which means nothing to the user.
	if _, err := parser.ParseFile(nil, "", source, 0, parser.WithDisableSourceMaps); err != nil {
		panic(vm.ToValue("SyntaxError: this is not an expression"))
	}
	function, err := vm.RunString(source)
	must(vm, err)
	callable, ok := goja.AssertFunction(function)
	if !ok {
		panic(vm.NewTypeError("this is not one expression"))
	}
	value, err := callable(this, variables)
	must(vm, err)
	return value
}

// must throws err again.
func must(vm *goja.Runtime, err error) {
	switch err.(type) {
	case nil:
	case *goja.Exception, *goja.InterruptedError, *goja.StackOverflowError:
		panic(err)
	default:
		panic(vm.NewGoError(err))
	}
}
