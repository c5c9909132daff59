package script

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/script/debug"
	"millrace/schema"
)

// debugged is a run of one mutation under a debugger.
type debugged struct {
	*debug.Debugger
	t      *testing.T
	host   *memoryHost
	pauses chan *schema.Pause
	// pause is nil once the run has ended with err.
	pause *schema.Pause
	err   error
}

func startDebugged(t *testing.T, code string, setup schema.DebugSetup, options ...option) *debugged {
	t.Helper()
	d := &debugged{t: t, pauses: make(chan *schema.Pause)}
	d.Debugger = debug.New(func(news schema.TrialNews) {
		if news.Paused != nil {
			d.pauses <- news.Paused
		}
	})
	program, err := CompileDebugged(nil, function(code, options...), d.Debugger)
	require.NoError(t, err)
	t.Cleanup(program.Close)
	var runtime *Runtime
	runtime, d.host = start(t, program)
	d.Arm(setup)
	go func() {
		d.err = runtime.Run(mutation(`{"n":2,"tags":["a","b"],"address":{"zip":7}}`))
		close(d.pauses)
	}()
	d.pause = <-d.pauses
	return d
}

// where gives the reason and the stack, as "step inner:3 OnUpdate:8".
func (d *debugged) where() string {
	if d.pause == nil {
		return "ended"
	}
	text := d.pause.Reason
	for _, frame := range d.pause.Stack {
		text += fmt.Sprintf(" %s:%d", frame.Function, frame.Line)
	}
	return text
}

func (d *debugged) step(command, want string) {
	d.t.Helper()
	require.Empty(d.t, d.Do(schema.DebugCommand{Command: command}).Refusal)
	d.pause = <-d.pauses
	require.Equal(d.t, want, d.where())
}

func (d *debugged) list(ref int) string {
	var parts []string
	for _, v := range d.Do(schema.DebugCommand{Command: schema.DebugVariables, Ref: ref}).Variables {
		parts = append(parts, v.Name+"="+v.Value)
	}
	return strings.Join(parts, "; ")
}

func (d *debugged) scopes(frame int) (scopes []string) {
	for _, scope := range d.pause.Stack[frame].Scopes {
		scopes = append(scopes, scope.Name+": "+d.list(scope.Ref))
	}
	return scopes
}

func (d *debugged) evaluate(frame int, expression string) string {
	reply := d.Do(schema.DebugCommand{Command: schema.DebugEvaluate, Frame: frame, Expression: expression})
	if reply.Value == nil {
		return reply.Exception + reply.Refusal
	}
	return reply.Value.Value
}

func TestDebuggerSteps(t *testing.T) {
	d := startDebugged(t, `function OnUpdate(doc) {
		if (doc.type === "other") SELECT a
			FROM b
			WHERE c = $doc;
		let total = twice(doc.n);

		for (const tag of doc.tags)
			total += twice(1);
		log(total);
		debugger;
	}
	function twice(n) {
		const result = inHeader(() => n * 2);
		return result;
	}`, schema.DebugSetup{StopAtStart: true}, headers("'use strict';", "function inHeader(f) {", "return f(); }"))
	require.Equal(t, "step OnUpdate:2", d.where())
	d.step(schema.DebugStepOver, "step OnUpdate:5")
	d.step(schema.DebugStepInto, "step twice:13 OnUpdate:5")
	d.step(schema.DebugStepInto, "step <anonymous>:13 twice:13 OnUpdate:5")
	d.step(schema.DebugStepOut, "step twice:14 OnUpdate:5")
	d.step(schema.DebugStepOut, "step OnUpdate:7")
	d.step(schema.DebugStepOver, "step OnUpdate:8")
	assert.Equal(t, []int{5, 14}, d.Do(schema.DebugCommand{Command: schema.DebugBreakpoints, Breakpoints: []int{14, 3, 4, 99}}).Breakpoints)
	d.step(schema.DebugStepOver, "breakpoint twice:14 OnUpdate:8")
	d.Do(schema.DebugCommand{Command: schema.DebugBreakpoints})
	d.step(schema.DebugContinue, "debugger OnUpdate:10")
	d.step(schema.DebugStepOver, "step OnUpdate:11")
	d.step(schema.DebugStepOver, "ended")
	assert.NoError(t, d.err)
	assert.Equal(t, []string{"8 "}, d.host.logs)
	assert.Equal(t, "the run is not paused", d.evaluate(0, "1"))
}

func TestDebuggerShowsAndChangesVariables(t *testing.T) {
	d := startDebugged(t, `function OnUpdate(doc) {
		let x = "outer";
		class Shop { get lazy() { return 1; } visit(who) {
			for (let x = 0; x < 1; x++) {
				const {zip} = doc.address;
				debugger;
				let later = x;
			}
		} }
		Object.assign(new Shop(), {stock: new Map([["k", 1n]])}).visit(null);
		log(x);
	}`, schema.DebugSetup{}, constant("RATE", "1.5"))
	const doc = `doc={n: 2, tags: Array(2), address: {…}}; x="outer"; Shop=function Shop`
	assert.Equal(t, []string{"Block: zip=7; later=(not declared yet)", "Block: x=0", "Local: this=Shop {stock: Map {…}}; who=null",
		"Closure: " + doc, "Script: RATE=1.5"}, d.scopes(0))
	assert.Equal(t, []string{"Local: " + doc, "Script: RATE=1.5"}, d.scopes(1))
	for expression, want := range map[string]string{
		"x + zip * RATE": "10.5", "this.stock": `Map {"k": 1n}`, "this.lazy": "1", "doc.tags": `(2) ["a", "b"]`, "{a: new Date(0)}": "{a: 1970-01-01T00:00:00.000Z}",
		"({get a() { throw 1 }})": "{a: (getter or setter)}", "new RangeError('far')": `RangeError "far"`, "OnUpdate({address: {}})": "undefined",
		"later": "ReferenceError", "zip = 1": "TypeError", "1 +": "SyntaxError", "doc.no.thing": "Cannot read properties of undefined",
		"(function f() { f() })()": "Maximum call stack", "new Uint8Array(2e7)": "Uint8Array (20000000) [0, 0, 0, 0, 0, …]", "new String('x'.repeat(2e7))": `String {0: "x", `,
		"(r => (r.revoke(), [r.proxy]))(Proxy.revocable(() => {}, {}))": "(1) [function]", "var a": "SyntaxError: this is not an expression",
	} {
		assert.Contains(t, d.evaluate(0, expression), want, expression)
	}
	assert.Equal(t, `"changed"`, d.evaluate(1, `x = "changed"`))
	assert.Equal(t, "the stack has no frame 2", d.evaluate(2, "x"))
	assert.Less(t, len(d.evaluate(0, "'x'.repeat(1e6)")), 33<<10)

	many := d.Do(schema.DebugCommand{Command: schema.DebugEvaluate, Expression: "Array.from({length: 1250}, (_, i) => i)"}).Value.Ref
	page := d.Do(schema.DebugCommand{Command: schema.DebugVariables, Ref: many, Offset: 100})
	assert.Equal(t, schema.Variable{Name: "100", Type: "number", Value: "100"}, page.Variables[0])
	assert.Equal(t, 1050, page.More)
	d.step(schema.DebugStepOver, "step visit:7 OnUpdate:10")
	assert.Contains(t, d.Do(schema.DebugCommand{Command: schema.DebugVariables, Ref: many}).Refusal, "not from this pause")
	d.step(schema.DebugContinue, "ended")
	assert.Equal(t, `"changed" `, d.host.logs[len(d.host.logs)-1])
}

func TestDebuggerStopsOnlyOnAnUncaughtException(t *testing.T) {
	d := startDebugged(t, `function OnUpdate(doc) {
		try { down(0); } catch (e) {}
		try {
			down(1);
		} finally { other("finally"); }
	}
	function down(n) {
		const mine = n * 10;
		return n ? down(n - 1) : mine.no.thing;
	}
	function other(text) { return text; }`, schema.DebugSetup{})
	require.Equal(t, "exception down:9 down:9 OnUpdate:4", d.where())
	assert.Contains(t, d.pause.Exception, "reading 'thing'")
	assert.Equal(t, []string{"Local: n=0; mine=0"}, d.scopes(0))
	assert.Equal(t, []string{"Local: n=1; mine=10"}, d.scopes(1))
	assert.Equal(t, "2", d.evaluate(2, "doc.n"))
	d.step(schema.DebugContinue, "ended")
	assert.ErrorContains(t, d.err, "line 9")
}

func TestDebuggerStopsTheClock(t *testing.T) {
	t.Parallel()
	d := startDebugged(t, updating("debugger;\nlog('on');\nfor (;;) doc.n++;"), schema.DebugSetup{}, setting("execution_timeout", 1.0))
	began := time.Now()
	assert.Equal(t, "it was stopped after 3s", d.evaluate(0, "(() => { try { for (;;); } catch (e) {} })()"))
	require.Greater(t, time.Since(began), 2*time.Second)
	assert.Equal(t, "2", d.evaluate(0, "doc.n"))
	d.step(schema.DebugStepOver, "step OnUpdate:2")
	d.Do(schema.DebugCommand{Command: schema.DebugContinue})
	d.Do(schema.DebugCommand{Command: schema.DebugPause})
	d.pause = <-d.pauses
	require.Equal(t, "step OnUpdate:3", d.where())
	d.step(schema.DebugContinue, "ended")
	assert.ErrorIs(t, d.err, ErrTimeout)
}

func TestDebuggerShowsAnOverflowedStack(t *testing.T) {
	d := startDebugged(t, "function OnUpdate() { down(0); }\nfunction down(n) { down(n + 1); }", schema.DebugSetup{})
	require.Len(t, d.pause.Stack, 100)
	assert.Greater(t, d.pause.Deeper, 4000)
	assert.Regexp(t, `^Local: n=\d{4}$`, d.scopes(5)[0])
	d.step(schema.DebugContinue, "ended")
	assert.ErrorContains(t, d.err, "Maximum call stack")
}
