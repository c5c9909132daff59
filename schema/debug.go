package schema

// DebugSetup says where a debugger stops, besides at debugger statements and an uncaught exception.
type DebugSetup struct {
	Breakpoints []int `json:"breakpoints,omitempty"`
	// StopAtStart stops at the handler's first statement.
	StopAtStart bool `json:"stop_at_start,omitempty"`
}

// The commands of a debugger. The first three work at any time, and the rest in a pause.
const (
	DebugBreakpoints = "breakpoints"
	DebugPause       = "pause"
	DebugStop        = "stop"
	DebugContinue    = "continue"
	DebugStepOver    = "step_over"
	DebugStepInto    = "step_into"
	DebugStepOut     = "step_out"
	DebugVariables   = "variables"
	DebugEvaluate    = "evaluate"
)

// DebugCommand has the fields that its command needs.
type DebugCommand struct {
	Command string `json:"command"`
	// Breakpoints take the place of all others.
	Breakpoints []int `json:"breakpoints,omitempty"`
	// Ref is a scope or an object of this pause, and Offset how many of its variables to pass over.
	Ref    int `json:"ref,omitempty"`
	Offset int `json:"offset,omitempty"`
	// Frame is an index in the pause's stack.
	Frame      int    `json:"frame,omitempty"`
	Expression string `json:"expression,omitempty"`
}

// DebugReply answers a DebugCommand.
type DebugReply struct {
	Breakpoints []int      `json:"breakpoints,omitempty"`
	Variables   []Variable `json:"variables,omitempty"`
	// More is how many variables follow these.
	More  int       `json:"more,omitempty"`
	Value *Variable `json:"value,omitempty"`
	// Exception is what an expression threw.
	Exception string `json:"exception,omitempty"`
	// Refusal is why the command was not carried out. The API turns it into an error.
	Refusal string `json:"refusal,omitempty"`
}

// Pause is a run that has stopped.
type Pause struct {
	// Reason is step, breakpoint, debugger or exception.
	Reason    string `json:"reason"`
	Exception string `json:"exception,omitempty"`
	// Stack has the innermost frames in the function's code, and Deeper counts the rest.
	Stack  []StackFrame `json:"stack"`
	Deeper int          `json:"deeper,omitempty"`
}

// StackFrame is a call that has not returned.
type StackFrame struct {
	Function string `json:"function"`
	Line     int    `json:"line"`
	Column   int    `json:"column"`
	// Scopes, innermost first, have a Name (Block, Local, Closure or Script) and a Ref.
	Scopes []Variable `json:"scopes"`
}

// Variable is a variable, a property or the value of an expression.
type Variable struct {
	Name string `json:"name,omitempty"`
	// Type is that of typeof, or null, accessor or unavailable. Value is short text.
	Type  string `json:"type,omitempty"`
	Value string `json:"value,omitempty"`
	// Ref, if set, lists what is inside, until the run goes on.
	Ref int `json:"ref,omitempty"`
}
