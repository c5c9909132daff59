package wire

import "millrace/schema"

// Overview is every function at a glance. A figure that is not known is absent.
type Overview struct {
	// Time is in Unix milliseconds.
	Time int64 `json:"time_ms"`
	// Outage means that JetStream is not working. Only Findings are known then.
	Outage bool `json:"outage"`
	// Findings are those that belong to no function.
	Findings  schema.Findings        `json:"findings"`
	Services  map[schema.Service]int `json:"services"`
	Functions []Glance               `json:"functions"`
}

// Glance is one function in an Overview.
type Glance struct {
	Name           string               `json:"name"`
	Scope          schema.FunctionScope `json:"function_scope"`
	Description    string               `json:"description"`
	State          schema.State         `json:"state"`
	Source         string               `json:"source"`
	Held           bool                 `json:"held,omitempty"`
	MissingSecrets []string             `json:"missing_secrets,omitempty"`
	// MayInspect says whether the caller may see its log, dead letters and timers.
	MayInspect bool `json:"may_inspect"`
	// Deployment changes when the counters start over with a deploy.
	Deployment    string          `json:"deployment,omitempty"`
	Counters      *Outcomes       `json:"counters,omitempty"`
	Backlog       *uint64         `json:"backlog,omitempty"`
	Lag           *int64          `json:"lag_ms,omitempty"`
	DeadLetters   *int            `json:"dead_letters,omitempty"`
	PendingTimers *int            `json:"pending_timers,omitempty"`
	Backfill      *Backfill       `json:"backfill,omitempty"`
	Replaying     bool            `json:"replaying,omitempty"`
	Replayed      bool            `json:"replayed,omitempty"`
	Lanes         int             `json:"lanes,omitempty"`
	Workers       []LaneHolder    `json:"workers"`
	Findings      schema.Findings `json:"findings"`
}

// Outcomes counts the calls of OnUpdate and OnDelete, and of timers' callbacks.
type Outcomes struct {
	Succeeded    uint64 `json:"succeeded"`
	Failed       uint64 `json:"failed"`
	TimersFired  uint64 `json:"timers_fired"`
	TimersFailed uint64 `json:"timers_failed"`
}

// Backfill is the lanes that are catching up from the source.
type Backfill struct {
	Lanes int `json:"lanes"`
	// Fraction is the share of the source's seqnos that the function has passed. A table's copy has none.
	Fraction *float64 `json:"fraction,omitempty"`
}

// LaneHolder is a worker process.
type LaneHolder struct {
	Consumer string `json:"consumer"`
	PID      int    `json:"pid"`
	Lanes    []int  `json:"lanes"`
	Limited  bool   `json:"limited,omitempty"`
}

// Mistakes answers a request to compile.
type Mistakes struct {
	Errors []Compilation `json:"errors"`
}

// KeyPage is some of a keyspace's documents.
type KeyPage struct {
	Keys []ListedKey `json:"keys"`
	// Next is absent on the last page.
	Next string `json:"next,omitempty"`
}

// ListedKey is a document in a KeyPage.
type ListedKey struct {
	Key string `json:"key"`
	// RawKey is set when the key is not UTF-8, which Key cannot show.
	RawKey []byte `json:"key_base64,omitempty"`
	Size   int    `json:"size"`
	JSON   bool   `json:"json"`
	// Preview is how a JSON body begins.
	Preview string `json:"preview"`
}

// SignIn has a user and a password, or the token of a link.
type SignIn struct {
	User     string `json:"user"`
	Password string `json:"password"`
	Token    string `json:"token"`
}

// Session says who is signed in. For nobody, it has only a nil User.
type Session struct {
	User  *string      `json:"user"`
	Roles schema.Roles `json:"roles,omitempty"`
}
