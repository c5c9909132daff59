package script

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dop251/goja"

	"millrace/schema"
)

// maxReferenceBytes lets a dead letter's record hold the reference.
const maxReferenceBytes = 4096

// TimerHost keeps timers. A *KVError is catchable.
type TimerHost interface {
	// CreateTimer may keep timer.
	CreateTimer(timer *schema.Timer) error
	CancelTimer(callback, reference string) (bool, error)
}

// ErrNoCallback is the failure of a timer whose function the code no longer has.
var ErrNoCallback = errors.New("the timer's callback is not a global function any more")

// timerState belongs to one invocation.
type timerState struct {
	// event is nil outside a handler or a callback.
	event     *schema.Change
	generated int
}

// SetTimerContextSize changes timer_context_size while the program runs.
func (p *Program) SetTimerContextSize(bytes int64) { p.timerContextSize.Store(bytes) }

func (e *engine) installTimers() {
	e.installGlobal("createTimer", e.createTimer)
	e.installGlobal("cancelTimer", e.cancelTimer)
}

func (e *engine) createTimer(call goja.FunctionCall) goja.Value {
	if len(call.Arguments) < 3 {
		e.misusedTimer("createTimer needs at least 3 arguments: callback, date and reference")
	}
	timer := &schema.Timer{Callback: e.callbackName("createTimer", call.Argument(0)), Due: e.dueTime(call.Argument(1))}
	reference := call.Argument(2)
	if isNullish(reference) {
		reference = e.vm.ToValue(e.newReference())
	}
	timer.Reference = e.referenceText(reference, "Third argument to createTimer must be a string (or null to generate an ID)")
	if context, defined := e.codec.AppendDocument(nil, call.Argument(3)); defined {
		timer.Context = context
	}
	if limit := e.program.timerContextSize.Load(); int64(len(timer.Context)) > limit {
		e.host.Tally(schema.TimerContextTooLarge)
		e.misusedTimer(fmt.Sprintf("The context payload size is more than the configured size:%d bytes", limit))
	}
	e.check(e.host.CreateTimer(timer))
	return reference
}

func (e *engine) cancelTimer(call goja.FunctionCall) goja.Value {
	if len(call.Arguments) < 2 {
		e.misusedTimer("cancelTimer needs 2 arguments: callback and reference")
	}
	callback := e.callbackName("cancelTimer", call.Argument(0))
	cancelled, err := e.host.CancelTimer(callback, e.referenceText(call.Argument(1), "Second argument to cancelTimer must be a string"))
	e.check(err)
	return e.vm.ToValue(cancelled)
}

func (e *engine) misusedTimer(message string) { panic(e.newError(eventingError, message)) }

func (e *engine) callbackName(caller string, callback goja.Value) (name string) {
	if _, ok := goja.AssertFunction(callback); ok {
		name = orUndefined(callback.(*goja.Object).Get("name")).String()
	}
	if _, global := e.callback(name); !global || strings.Contains(name, ":") {
		e.misusedTimer("First argument to " + caller + " must be a valid global function")
	}
	return name
}

// callback leaves out the built-ins that run text. Whoever may write the metadata keyspace
// can store a timer, and must not get to run their own code with this function's rights.
func (e *engine) callback(name string) (goja.Callable, bool) {
	if name == "eval" || name == "N1QL" {
		return nil, false
	}
	return goja.AssertFunction(e.vm.Get(name))
}

func (e *engine) dueTime(value goja.Value) int64 {
	date, ok := value.(*goja.Object)
	if !ok || date.ClassName() != "Date" {
		e.misusedTimer("Second argument to createTimer must be a Date object instance")
	}
	due, valid := date.Export().(time.Time)
	if !valid {
		e.misusedTimer("Second argument to createTimer is an Invalid Date")
	}
	return due.UnixMilli()
}

func (e *engine) referenceText(reference goja.Value, ifNoString string) string {
	if _, ok := reference.(goja.String); !ok {
		e.misusedTimer(ifNoString)
	}
	text := reference.String()
	if len(text) > maxReferenceBytes {
		e.misusedTimer(fmt.Sprintf("A timer's reference has %d bytes; the limit is %d", len(text), maxReferenceBytes))
	}
	return text
}

// newReference gives an event that runs again the same references, so that it overwrites its timers rather than doubling them.
func (e *engine) newReference() string {
	seed := rand.Text
	if event := e.timers.event; event != nil {
		seed = event.EventID
	}
	e.timers.generated++
	sum := sha256.Sum256(fmt.Append(nil, seed(), e.timers.generated))
	return fmt.Sprintf("%020d%010d", binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint32(sum[8:]))
}

// fire calls a timer's callback with its context.
func (e *engine) fire(firing *schema.Change) error {
	callback, ok := e.callback(firing.Callback())
	if !ok {
		return fmt.Errorf("%w: %s", ErrNoCallback, firing.Callback())
	}
	context := goja.Undefined()
	if len(firing.Body) > 0 {
		var err error
		if context, err = e.decodeBody(firing.Body, true); err != nil {
			return &Exception{Message: "SyntaxError: the timer's context is " + err.Error()}
		}
	}
	_, err := callback(e.vm.GlobalObject(), context)
	return err
}
