// Package debug stops an instrumented script, and shows what it holds.
package debug

import (
	"math"
	"slices"
	"sync"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/script/instrument"
	"millrace/schema"
)

// Site is an instrument.Site with its place in the user's code.
type Site struct {
	instrument.Site
	Line, Column int
}

// Engine is the runtime that is being debugged.
type Engine struct {
	VM *goja.Runtime
	// Place returns line 0 for a frame outside the user's code.
	Place func(*goja.StackFrame) (line, column int)
	// Suspend stops the invocation's clock.
	Suspend func() (resume func())
	// Describe puts a thrown value into words.
	Describe func(*goja.Exception) string
}

// Debugger follows one runtime. Any goroutine may give it commands.
type Debugger struct {
	tell  func(schema.TrialNews)
	sites []Site
	// firstSites has, in order, the first site of each line that has any.
	firstSites []int

	mu          sync.Mutex
	armed       bool
	breakpoints map[int]bool
	// stopAbove is the call depth below which any statement stops.
	stopAbove int
	// errands is nil unless the run is paused.
	errands chan errand

	// The rest belongs to the runtime's goroutine.
	engine   Engine
	builtins builtins
	frames   []goja.StackFrame
	// visits has, by call depth, the last visit of each site.
	visits []map[int]visit
	// inspecting keeps the code that a pause runs from stopping.
	inspecting bool
	refs       int
}

type errand struct {
	schema.DebugCommand
	reply chan schema.DebugReply
}

// New returns a debugger that calls tell, on the runtime's goroutine, as the run pauses and resumes.
func New(tell func(schema.TrialNews)) *Debugger { return &Debugger{tell: tell} }

// Learn takes the sites of the script, before anything else is done.
func (d *Debugger) Learn(sites []Site) {
	d.sites, d.firstSites = sites, make([]int, len(sites))
	for i := range sites {
		d.firstSites[i] = i
	}
	slices.SortStableFunc(d.firstSites, func(a, b int) int { return int(sites[a].At - sites[b].At) })
	d.firstSites = slices.CompactFunc(d.firstSites, func(a, b int) bool { return sites[a].Line == sites[b].Line })
}

// Attach must be called before any script runs in the engine.
func (d *Debugger) Attach(engine Engine) {
	d.engine, d.builtins, d.visits = engine, builtinsOf(engine.VM), nil
	document.Must(engine.VM.GlobalObject().DefineDataProperty(instrument.Hook, engine.VM.ToValue(d.step), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
}

// Arm lets the run stop from now on, and returns the lines that the breakpoints have moved to.
func (d *Debugger) Arm(setup schema.DebugSetup) (lines []int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.armed = true; setup.StopAtStart {
		d.stopAbove = math.MaxInt
	}
	return d.setBreakpoints(setup.Breakpoints)
}

// setBreakpoints needs the lock. It moves each to the first statement on or after its line.
func (d *Debugger) setBreakpoints(wanted []int) (lines []int) {
	d.breakpoints = map[int]bool{}
	for _, line := range wanted {
		i, _ := slices.BinarySearchFunc(d.firstSites, line, func(site, line int) int { return d.sites[site].Line - line })
		if i < len(d.firstSites) && !d.breakpoints[d.firstSites[i]] {
			d.breakpoints[d.firstSites[i]] = true
			lines = append(lines, d.sites[d.firstSites[i]].Line)
		}
	}
	slices.Sort(lines)
	return lines
}

// Do carries out any command but stop. Commands take turns.
func (d *Debugger) Do(command schema.DebugCommand) schema.DebugReply {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case command.Command == schema.DebugBreakpoints:
		return schema.DebugReply{Breakpoints: d.setBreakpoints(command.Breakpoints)}
	case command.Command == schema.DebugPause:
		d.stopAbove = math.MaxInt
		return schema.DebugReply{}
	case d.errands == nil:
		return schema.DebugReply{Refusal: "the run is not paused"}
	}
	// The lock is held on behalf of the runtime's goroutine, until it replies.
	reply := make(chan schema.DebugReply, 1)
	d.errands <- errand{command, reply}
	return <-reply
}

// step is the hook.
func (d *Debugger) step(call goja.FunctionCall) goja.Value {
	if d.inspecting {
		return goja.Undefined()
	}
	// The first frame is the hook's own.
	d.frames = d.engine.VM.CaptureCallStack(0, d.frames[:0])
	site, frames := int(call.Argument(0).ToInteger()), d.frames[1:]
	d.remember(site, frames, call.Argument(1))
	if reason := d.reasonToStop(site, len(frames)); reason != "" {
		d.pause(&schema.Pause{Reason: reason}, frames)
	}
	return goja.Undefined()
}

func (d *Debugger) reasonToStop(site, depth int) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case !d.armed:
	case d.sites[site].Debugger:
		return "debugger"
	case d.breakpoints[site]:
		return "breakpoint"
	case depth < d.stopAbove:
		return "step"
	}
	return ""
}

// Uncaught pauses on the exception that has ended an invocation. Its frames have returned, but their variables live on.
func (d *Debugger) Uncaught(message string, frames []goja.StackFrame) {
	d.mu.Lock()
	armed := d.armed
	d.mu.Unlock()
	if armed {
		d.pause(&schema.Pause{Reason: "exception", Exception: message}, frames)
	}
}

// pause serves commands until one lets the run go on.
func (d *Debugger) pause(news *schema.Pause, frames []goja.StackFrame) {
	defer d.engine.Suspend()()
	d.inspecting = true
	defer func() { d.inspecting = false }()
	view := &inspection{Debugger: d, listings: map[int]listing{}}
	view.describeStack(news, frames)
	errands := make(chan errand)
	d.mu.Lock()
	d.errands = errands
	d.mu.Unlock()
	d.tell(schema.TrialNews{Paused: news})
	stops := map[string]int{schema.DebugContinue: 0, schema.DebugStepOut: len(frames), schema.DebugStepOver: len(frames) + 1, schema.DebugStepInto: math.MaxInt}
	for e := range errands {
		if stopAbove, resumes := stops[e.Command]; resumes {
			d.stopAbove, d.errands = stopAbove, nil
			e.reply <- schema.DebugReply{}
			break
		}
		e.reply <- view.answer(e.DebugCommand)
	}
	d.tell(schema.TrialNews{Resumed: true})
}
