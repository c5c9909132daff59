package consumer

import (
	"encoding/json"
	"errors"
	"time"

	"millrace/internal/guard"
	"millrace/internal/script"
	"millrace/internal/store"
	"millrace/schema"
)

// maxReruns bounds how often one event is run again on the function's own later writes.
const maxReruns = 3

// invoker runs one task at a time, on a runtime of its own, for which it is the script.Host.
type invoker struct {
	*worker
	runtime *script.Runtime
	// extraTasks is how many tasks beyond the first its next batch may hold.
	extraTasks int

	// task is nil outside an invocation.
	task      *task
	writeBack guard.WriteBack
}

func (inv *invoker) start() (err error) {
	inv.runtime, err = inv.program.NewRuntime(inv)
	return err
}

// handle gives the task its outcome. It reports false if the worker died first.
func (inv *invoker) handle(t *task) bool {
	if !inv.program.Handles(t.change) {
		t.outcome = unhandled
		return true
	}
	if inv.program.Filtered(t.change) {
		t.outcome = succeeded
		return true
	}
	inv.task = t
	defer func() { inv.task, inv.writeBack = nil, guard.WriteBack{} }()
	if t.doubtful {
		if replaced, err := inv.superseded(t); replaced || err != nil {
			t.outcome = superseded
			return err == nil
		}
	}
	change := t.change
	for reruns := 0; ; reruns++ {
		err := inv.invoke(change)
		if inv.alive.Err() != nil {
			return false
		} else if err != nil {
			return inv.fail(t, err) == nil
		}
		if change = inv.writeBack.Unseen(); change == nil || reruns == maxReruns {
			t.outcome = succeeded
			return true
		}
	}
}

func (inv *invoker) invoke(change *schema.Change) error {
	inv.writeBack.Begin(inv.Deployment, change, inv.task.origin)
	if inv.runtime == nil {
		if err := inv.start(); err != nil {
			return err
		}
	}
	return inv.runtime.Run(change)
}

func (inv *invoker) superseded(t *task) (replaced bool, err error) {
	err = inv.keepTrying(inv.alive, "reading the source", func() error {
		current, err := inv.readSource(inv.alive, t.change.Collection.Keyspace, t.change.Key)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		replaced = err == nil && guard.Superseded(inv.Deployment, t.change, t.origin, current)
		return err
	})
	return replaced, err
}

// fail logs a handler's failure and returns once its event is kept as a dead letter.
func (inv *invoker) fail(t *task, failure error) error {
	line := struct {
		Exception string `json:"exception"`
		ID        string `json:"id"`
		Line      int    `json:"line,omitempty"`
		Source    string `json:"srcLine,omitempty"`
		Stack     string `json:"stack,omitempty"`
	}{Exception: failure.Error(), ID: string(t.change.Key)}
	t.outcome = threw
	var exception *script.Exception
	if errors.As(failure, &exception) {
		line.Exception, line.Line, line.Source, line.Stack = exception.Message, exception.Line, exception.SourceLine, exception.Stack
	} else if errors.Is(failure, script.ErrTimeout) {
		t.outcome = timedOut
	}
	text, _ := json.Marshal(line) // Strings and numbers always encode.
	inv.Log(text)

	letter := schema.DeadLetter{Time: time.Now(), Deployment: inv.Deployment, Error: failure.Error(), Stack: line.Stack, Change: *t.change}
	return inv.keepTrying(inv.alive, "keeping a failed event", func() error { return inv.deadLetters.Add(inv.alive, letter) })
}

// Log implements script.Host.
func (inv *invoker) Log(text []byte) { inv.applog.Print(inv.alive, text) }
