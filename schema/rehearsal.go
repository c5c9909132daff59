package schema

// DryRunSubject is where a consumer takes a DryRun. Its answer is empty, or why it refuses.
const DryRunSubject = "millrace.dryrun"

// DryRun asks what a replay would do.
type DryRun struct {
	// FunctionKey is the function's key in the catalog.
	FunctionKey string `json:"function_key"`
	Replay      Replay `json:"replay"`
	// Limit is how many effects of each kind are listed.
	Limit uint64 `json:"limit"`
	// Inbox is sent each RehearsalNews as a request. The run ends if one goes unanswered.
	Inbox string `json:"inbox"`
}

// RehearsalNews is one step of a run whose effects are held back. It has a warning, an effect or the totals so far, or is the last.
type RehearsalNews struct {
	Warning string           `json:"warning,omitempty"`
	Effect  *Effect          `json:"effect,omitempty"`
	Totals  *RehearsalTotals `json:"totals,omitempty"`
	Last    bool             `json:"last,omitempty"`
	// Error is why the run ended early.
	Error string `json:"error,omitempty"`
	TrialNews
}

// RehearsalTotals counts all effects, listed or not.
type RehearsalTotals struct {
	ReplayCounts
	Writes   uint64 `json:"writes"`
	Calls    uint64 `json:"calls"`
	Queries  uint64 `json:"queries"`
	LogLines uint64 `json:"log_lines"`
	// TimersCancelled leaves out calls that would return false.
	TimersCancelled uint64 `json:"timers_cancelled"`
	TimersCreated   uint64 `json:"timers_created"`
}

// Effect is something that an event would do.
type Effect struct {
	// Kind is write, dropped, curl, query, createTimer, cancelTimer, log or failure; and in a trial, read for a query that was run.
	Kind string `json:"kind"`
	// Event is the key of the document that is being handled.
	Event string `json:"event"`
	// Operation is a write's accessor, a call's method or a query's service.
	Operation string `json:"operation,omitempty"`
	Keyspace  string `json:"keyspace,omitempty"`
	Key       string `json:"key,omitempty"`
	URL       string `json:"url,omitempty"`
	Expiry    uint32 `json:"expiry,omitempty"`
	// Callback and Due are a timer's, and Key is then its reference.
	Callback string `json:"callback,omitempty"`
	Due      *int64 `json:"due_ms,omitempty"`
	// Body is the document, the edits, the request's body, the statement, the context, the line or the error.
	Body string `json:"body,omitempty"`
	// Size is set if Body is only the start of that many bytes.
	Size int `json:"size,omitempty"`

	// Only a trial gives the rest. Params is a call's query string, or a query's parameters as JSON.
	Params string `json:"params,omitempty"`
	// Before and After are around a write, and nil where there is no document.
	Before *ListedDocument `json:"before,omitempty"`
	After  *ListedDocument `json:"after,omitempty"`
}

// ListedDocument has the start of a body of Size bytes, or none of a binary one.
type ListedDocument struct {
	Body   string `json:"body"`
	Size   int    `json:"size"`
	Binary bool   `json:"binary,omitempty"`
}
