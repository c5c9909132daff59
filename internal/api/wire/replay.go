package wire

import (
	"time"

	"millrace/internal/usertext"
	"millrace/schema"
)

// LogStart, as ReplayRequest.Since, is as far back as the log reaches.
const LogStart = "start"

// ReplayRequest asks for a replay or its dry run. A time is RFC 3339, or a duration ago such as 90m.
type ReplayRequest struct {
	Since     string `json:"since,omitempty"`
	Until     string `json:"until,omitempty"`
	CatchUp   bool   `json:"catch_up,omitempty"`
	KeyPrefix string `json:"key_prefix,omitempty"`
	NoCurl    bool   `json:"no_curl,omitempty"`
}

// DryRunLimit is how many effects of each kind a dry run lists, unless it is told.
const DryRunLimit = 100

// ReplayState is how a replay stands.
type ReplayState string

// The states. A replay has ended in the last three.
const (
	ReplayRunning    ReplayState = "running"
	ReplayCancelling ReplayState = "cancelling"
	// ReplayPaused is either of those while the function is paused.
	ReplayPaused    ReplayState = "paused"
	ReplayDone      ReplayState = "done"
	ReplayCancelled ReplayState = "cancelled"
	// ReplayIncomplete means that the log lost frames before they were replayed.
	ReplayIncomplete ReplayState = "incomplete"
)

// Moving reports whether the state will change by itself.
func (s ReplayState) Moving() bool { return s == ReplayRunning || s == ReplayCancelling }

// Replay reports on a function's last replay.
type Replay struct {
	schema.Replay
	State   ReplayState `json:"state"`
	Percent int         `json:"percent"`
	schema.ReplayCounts
	Error   string `json:"error,omitempty"`
	Warning string `json:"warning,omitempty"`
}

// ParseTime reads a time of a ReplayRequest.
func ParseTime(text string, now time.Time) (time.Time, bool) {
	if ago, err := usertext.ParseDuration(text); err == nil {
		return now.Add(-ago), ago >= 0
	}
	t, err := time.Parse(time.RFC3339, text)
	return t, err == nil
}

// What a report says of schema.LaneReplay's Gap and Widened, and of schema.Replay's Backfilled.
const (
	ReplayGap = "the log lost some of the changes before they were replayed, by trimming or in a failover: " +
		"no document is left at an older version, but only a catch-up is sure to run them all"
	ReplayWidened    = "the replay could not tell every document that it had run, so it ran the latest version of each that it might have"
	ReplayBackfilled = "if a backfill handled documents in that time, they are not in the log and are left out: a replay with --catch-up runs them"
)
