package schema

// Where a consumer takes a Trial, without and with a debugger. It answers as on DryRunSubject.
const (
	TrySubject   = "millrace.try"
	DebugSubject = "millrace.debug"
)

// Trial asks for one event to be run with its effects held back. The function need not be saved.
type Trial struct {
	// Function has masks in place of its secrets.
	Function Function `json:"function"`
	// Owner is the caller, whose grants bound the run's queries.
	Owner UserRef `json:"owner"`
	// Deployment is the saved function's, if it has one on the same keyspaces. Timers is whether that has any.
	Deployment string `json:"deployment,omitempty"`
	Timers     bool   `json:"timers,omitempty"`

	// One of Document, Letter and Next gives the event.
	Document *TrialDocument `json:"document,omitempty"`
	Letter   *TrialLetter   `json:"letter,omitempty"`
	Next     *TrialNext     `json:"next,omitempty"`

	Debug *DebugSetup `json:"debug,omitempty"`
	// Session is what the caller knows a debugger by, and Commands the subject on which that takes each DebugCommand.
	Session  string `json:"session,omitempty"`
	Commands string `json:"commands,omitempty"`
	// Inbox is as a DryRun's.
	Inbox string `json:"inbox"`
}

// TrialDocument is a change that has not happened. A mutation without a Body is the stored document.
type TrialDocument struct {
	Keyspace Keyspace `json:"keyspace"`
	Key      string   `json:"key"`
	Op       Op       `json:"op"`
	Body     []byte   `json:"body,omitempty"`
}

// TrialLetter is a dead letter of the function whose record has that id.
type TrialLetter struct {
	FunctionID string    `json:"function_id"`
	Ref        LetterRef `json:"ref"`
}

// TrialNext is the first change to a source from now on.
type TrialNext struct {
	// Log is nil if no function follows the source, which is then read directly.
	Log       *Log   `json:"log,omitempty"`
	KeyPrefix string `json:"key_prefix,omitempty"`
}

// TrialNews is the part of RehearsalNews that only a trial has.
type TrialNews struct {
	// Session names a debugger's run. It comes first, with the lines that the breakpoints have moved to.
	Session     string `json:"session,omitempty"`
	Breakpoints []int  `json:"breakpoints,omitempty"`
	// Waiting says that any change from now on will be caught.
	Waiting bool         `json:"waiting,omitempty"`
	Event   *TrialEvent  `json:"event,omitempty"`
	Paused  *Pause       `json:"paused,omitempty"`
	Resumed bool         `json:"resumed,omitempty"`
	Result  *TrialResult `json:"result,omitempty"`
}

// TrialEvent is the event that is run.
type TrialEvent struct {
	// Kind is update, delete, expiry or timer.
	Kind     string `json:"kind"`
	Keyspace string `json:"keyspace"`
	Key      string `json:"key"`
}

// The outcomes of a trial.
const (
	TrialSucceeded = "succeeded"
	TrialFailed    = "failed"
	// TrialSkipped is a document that no handler is given, and TrialUnhandled an event that has no handler.
	TrialSkipped   = "skipped"
	TrialUnhandled = "unhandled"
	// TrialAborted is a run that did not reach its end.
	TrialAborted = "aborted"
)

// TrialResult is how the handler ended.
type TrialResult struct {
	Outcome string `json:"outcome"`
	Error   string `json:"error,omitempty"`
	Stack   string `json:"stack,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	// Unlisted counts the effects that came after the limit.
	Unlisted int `json:"unlisted,omitempty"`
}
