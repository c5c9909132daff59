package wire

import (
	"encoding/json"
	"fmt"
)

// How many timers a listing has, unless it is told otherwise, and at most.
const (
	DefaultTimerLimit = 1000
	MaxTimerLimit     = 100_000
)

// TimerEvent is the Event of a timer's DeadLetter, whose key is CALLBACK:REFERENCE and whose document is the context.
const TimerEvent = "timer"

// TimeLayout is RFC 3339 with milliseconds.
const TimeLayout = "2006-01-02T15:04:05.000Z07:00"

// TimerState is where a timer stands.
type TimerState string

// The states. A timer is firing from a worker's claim until its callback has ended.
const (
	TimerPending  TimerState = "pending"
	TimerOverdue  TimerState = "overdue"
	TimerFiring   TimerState = "firing"
	TimerRetrying TimerState = "retrying"
)

// Timer is one in a listing.
type Timer struct {
	Callback  string `json:"callback"`
	Reference string `json:"reference"`
	// Due is text, since a Date's year can pass 9999 and a time.Time's JSON cannot.
	Due       string     `json:"due"`
	DueMillis int64      `json:"due_ms"`
	State     TimerState `json:"state"`
	Failures  int        `json:"failures,omitempty"`
	// Context is absent for undefined.
	Context json.RawMessage `json:"context,omitempty"`
}

// Timers is the soonest of Total timers.
type Timers struct {
	Total  int     `json:"total"`
	Timers []Timer `json:"timers"`
}

// TimerSelector picks the timers that match every field that is set. With none it picks nothing.
type TimerSelector struct {
	Callback  *string `json:"callback,omitempty"`
	Reference *string `json:"reference,omitempty"`
	All       bool    `json:"all,omitempty"`
}

// Clear reports whether the selector either narrows or says All, and not both.
func (s TimerSelector) Clear() bool { return (s.Callback != nil || s.Reference != nil) != s.All }

// CancelledTimers answers a cancel. Those that were firing are not cancelled.
type CancelledTimers struct {
	Cancelled int `json:"cancelled"`
	Firing    int `json:"firing"`
}

func (c CancelledTimers) String() string {
	return fmt.Sprintf("%d cancelled, %d already firing", c.Cancelled, c.Firing)
}

// TimerStats is a section of Stats.
type TimerStats struct {
	// Pending is absent unless a scheduler knows it.
	Pending *int `json:"pending,omitempty"`
	// Lateness is absent until a timer has fired.
	Lateness *Lateness `json:"lateness_ms,omitempty"`
}

// Lateness is how many milliseconds after their time callbacks began.
type Lateness struct {
	P50 int64 `json:"p50"`
	P99 int64 `json:"p99"`
	Max int64 `json:"max"`
}
