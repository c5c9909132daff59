package script

import (
	"errors"
	"fmt"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"millrace/internal/script/document"
	"millrace/schema"
)

const (
	// maxCallDepth is about half of V8's: unwinding through built-ins takes quadratic time.
	maxCallDepth = 5000
	// regexpTimeout bounds one match, which the watchdog cannot interrupt.
	regexpTimeout = 5 * time.Second
)

// goja compiles every regular expression with this process-wide default.
func init() { regexp2.DefaultMatchTimeout = regexpTimeout }

// Runtime runs one invocation at a time.
type Runtime struct {
	// Label names the next invocation in an Overrun.
	Label uint64
	// Lag is how far behind the clock is that the script sees.
	Lag time.Duration

	program *Program
	host    Host
	engine  *engine
}

// engine is one JavaScript world: the built-ins, the bindings and the evaluated script.
type engine struct {
	program *Program
	host    Host
	now     func() time.Time
	vm      *goja.Runtime
	codec   *document.Codec
	watch   *watch

	onUpdate, onDelete goja.Callable
	errorPrototypes    map[errorClass]*goja.Object
	dateConstructor    goja.Value
	arguments          [3]goja.Value
	sharedMeta         meta
	sharedMetaView     *goja.Object
	couchbase          *goja.Object

	documents documentState
	web       webState
	queries   queryState
	timers    timerState
	v8        v8State

	// aborted is the Host's error that is ending the invocation.
	aborted error
	// spent is set when an invocation was cut short, which can leave both goja and
	// the script's own state half changed. A spent engine is replaced.
	spent bool
}

// NewRuntime evaluates the function's constants, headers, code and footers. It
// fails as Run does.
func (p *Program) NewRuntime(host Host) (*Runtime, error) {
	r := &Runtime{program: p, host: host}
	if err := r.startEngine(); err != nil {
		return nil, err
	}
	return r, nil
}

// Run calls the handler for a change, or does nothing if Handles is false. It
// returns nil, an *Exception, ErrTimeout, ErrNoCallback, or the error with which the Host aborted.
// The Runtime stays usable after each of them.
func (r *Runtime) Run(change *schema.Change) error {
	if !r.program.Handles(change) {
		return nil
	}
	if r.engine.spent {
		if err := r.startEngine(); err != nil {
			return err
		}
	}
	e := r.engine
	e.watch.label, e.timers.event = r.Label, change
	return e.invoke(func() error { return e.handle(change) })
}

// Now is the time that the script sees.
func (r *Runtime) Now() time.Time { return r.program.now().Add(-r.Lag) }

// Forget frees all that the script has kept, and the values left on its stack. The next Run starts afresh.
func (r *Runtime) Forget() { r.engine = &engine{spent: true, watch: new(watch)} }

// SuspendTimeout stops the running invocation's clock until resume is called.
// It is for a Host method that waits for something that is not the handler's fault.
func (r *Runtime) SuspendTimeout() (resume func()) { return r.engine.watch.suspend() }

func (r *Runtime) startEngine() error {
	vm := goja.New()
	vm.SetTimeSource(r.Now)
	vm.SetMaxCallStackSize(maxCallDepth)
	vm.SetParserOptions(parser.WithDisableSourceMaps)
	e := &engine{program: r.program, host: r.host, now: r.Now, vm: vm, watch: r.program.watchdog.watch(vm)}
	e.codec = document.NewCodec(vm, r.program.plan.views)
	r.engine, e.watch.label = e, r.Label
	err := e.invoke(e.load)
	e.spent = e.spent || err != nil
	return err
}

func (e *engine) load() (err error) {
	e.sharedMetaView = e.vm.NewDynamicObject(&e.sharedMeta)
	e.install()
	if _, err = e.vm.RunProgram(e.program.code); err != nil {
		return err
	}
	if e.program.traits.OnUpdate {
		e.onUpdate, err = e.entryPoint(onUpdate)
	}
	if e.program.traits.OnDelete && err == nil {
		e.onDelete, err = e.entryPoint(onDelete)
	}
	return err
}

func (e *engine) entryPoint(name string) (goja.Callable, error) {
	function, ok := goja.AssertFunction(e.vm.Get(name))
	if !ok {
		return nil, &Exception{Message: "TypeError: " + name + " is not a function once the headers and footers have run"}
	}
	return function, nil
}

// invoke runs work under the timeout, and turns every way of failing into one of Run's errors.
func (e *engine) invoke(work func() error) (err error) {
	e.watch.begin()
	defer func() {
		if cause := recover(); cause != nil {
			e.spent = true
			err = &Exception{Message: fmt.Sprint("InternalError: the JavaScript engine failed: ", cause)}
		}
		err = e.closeQueries(err)
		if e.watch.end() {
			e.spent = true
			if err != nil {
				err = ErrTimeout
			}
		}
		if e.aborted != nil {
			e.spent, err = true, e.aborted
		}
		// An idle runtime must not hold on to the change's bytes.
		e.arguments, e.sharedMeta, e.timers = [3]goja.Value{}, meta{}, timerState{}
		e.codec.Reset()
	}()
	if err = work(); err != nil {
		err = e.explain(err)
	}
	return err
}

// check turns a Host's error into a throw or an abort.
func (e *engine) check(err error) {
	if err == nil {
		return
	}
	if refusal, ok := errors.AsType[*KVError](err); ok {
		e.throwKV(refusal)
	}
	// No catch or finally sees a Go panic, and the interrupt keeps goja from
	// running the script's iterators while it unwinds.
	e.aborted = err
	e.vm.Interrupt(err)
	panic(abort{})
}

type abort struct{}

// callTimeout is Couchbase's limit for a query or a curl call, which leaves the handler time to catch its failure.
func (e *engine) callTimeout() time.Duration {
	return max(time.Duration(e.watch.timeout.Load())-2*time.Second, time.Second/2)
}
