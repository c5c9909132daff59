package debug

import (
	"cmp"

	"github.com/dop251/goja"

	"millrace/internal/script/instrument"
	"millrace/internal/usertext"
	"millrace/schema"
)

const (
	maxFrames = 100
	// maxScopes bounds those of a frame that are listed. An expression sees all.
	maxScopes = 32
)

// visit is a site that was reached, with the function of its scope at that time.
type visit struct {
	function string
	scope    goja.Value
}

// liveScope is one run of a scope. accessors is the array that its function returns.
type liveScope struct {
	*instrument.Scope
	accessors *goja.Object
}

func (s liveScope) getter(i int) goja.Value { return s.accessors.GetIdx(int64(1 + 2*i)) }
func (s liveScope) setter(i int) goja.Value { return s.accessors.GetIdx(int64(2 + 2*i)) }

func (d *Debugger) remember(site int, frames []goja.StackFrame, scope goja.Value) {
	for len(d.visits) <= len(frames) {
		d.visits = append(d.visits, map[int]visit{})
	}
	d.visits[len(frames)][site] = visit{frames[0].FuncName(), scope}
}

// scopesAt returns those of the statement that a frame is in: the last one before its place that a call at that depth has begun.
func (d *Debugger) scopesAt(depth int, frame schema.StackFrame) (scopes []liveScope) {
	if depth >= len(d.visits) {
		return nil
	}
	var nearest *Site
	var function goja.Value
	for index, v := range d.visits[depth] {
		site := &d.sites[index]
		begun := v.function == frame.Function && cmp.Or(site.Line-frame.Line, site.Column-frame.Column) <= 0
		if begun && (nearest == nil || site.At > nearest.At) {
			nearest, function = site, v.scope
		}
	}
	if nearest == nil {
		return nil
	}
	for scope := nearest.Scope; scope != nil; scope = scope.Outer {
		accessors, err := call(function)
		if err != nil {
			break
		}
		scopes = append(scopes, liveScope{scope, accessors.(*goja.Object)})
		if scope.Outer == nil {
			break
		}
		// This fails for a function that was hoisted out of a case which has not run.
		if function, err = call(accessors.(*goja.Object).GetIdx(0)); err != nil {
			break
		}
	}
	return scopes
}

func call(function goja.Value) (goja.Value, error) {
	callable, _ := goja.AssertFunction(function)
	return callable(goja.Undefined())
}

func (in *inspection) describeStack(pause *schema.Pause, frames []goja.StackFrame) {
	pause.Stack = []schema.StackFrame{}
	for i := range frames {
		frame := schema.StackFrame{Function: frames[i].FuncName(), Scopes: []schema.Variable{}}
		if frame.Line, frame.Column = in.engine.Place(&frames[i]); frame.Line == 0 {
			continue
		} else if len(pause.Stack) == maxFrames {
			pause.Deeper++
			continue
		}
		scopes, local := in.scopesAt(len(frames)-i, frame), true
		for _, scope := range scopes[:min(len(scopes), maxScopes)] {
			name := "Closure"
			switch {
			case scope.Kind == instrument.Script:
				name = "Script"
			case local && scope.Kind == instrument.Block:
				name = "Block"
			case local:
				name, local = "Local", false
			}
			if variables := in.variablesOf(scope); len(variables) > 0 || name == "Local" {
				frame.Scopes = append(frame.Scopes, schema.Variable{Name: name, Ref: in.newRef(func() members { return listed(variables) })})
			}
		}
		frame.Function = usertext.Shorten(frame.Function, shortText)
		pause.Stack, in.stack = append(pause.Stack, frame), append(in.stack, scopes)
	}
}

// variablesOf leaves out a this that says nothing.
func (in *inspection) variablesOf(scope liveScope) (variables []member) {
	for i, name := range scope.Names {
		read := func() goja.Value {
			value, _ := call(scope.getter(i))
			return value
		}
		if name == instrument.This {
			if this := read(); this == nil || goja.IsUndefined(this) || this == goja.Value(in.engine.VM.GlobalObject()) {
				continue
			}
		}
		variables = append(variables, member{name, read})
	}
	return variables
}
