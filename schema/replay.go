package schema

import (
	"fmt"
	"slices"
	"time"
)

// Replay asks a deployment to run again what it has already handled.
type Replay struct {
	ID        string    `json:"id"`
	Requested time.Time `json:"requested"`
	// Since and Until bound when the frames were stored. Zero is no bound.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// CatchUp takes each document's current version from the source, and nothing from the log.
	CatchUp   bool   `json:"catch_up,omitempty"`
	KeyPrefix string `json:"key_prefix,omitempty"`
	NoCurl    bool   `json:"no_curl,omitempty"`
	Cancelled bool   `json:"cancelled,omitempty"`
	// Backfilled means that since Since, the function may have handled documents that the log does not hold.
	Backfilled bool `json:"backfilled,omitempty"`
}

// Notice tells one state of a deployment's request, which may be nil, from the next.
func (r *Replay) Notice() string {
	if r == nil {
		return ""
	}
	return fmt.Sprint(r.ID, " ", r.Cancelled)
}

// ReplaySubject is the NATS subject on which a Notice has a deployment's lanes read its request again.
func ReplaySubject(deployment string) string { return "millrace.replay." + deployment }

// LaneReplay is one lane's part in a replay, which moves the lane's positions
// back. The lane then reads as ever, and knows a repeat by Mark. Slices are by slot.
type LaneReplay struct {
	Replay
	// Mark is where the lane stood. It is nil once the lane has returned there.
	Mark []Position `json:"mark,omitempty"`
	// Distance is the number of seqnos by which the lane went back.
	Distance uint64 `json:"distance"`
	// Start is the last message before Since.
	Start Place `json:"start"`
	// End is the last seqno that was stored by Until, or nil.
	End []uint64 `json:"end,omitempty"`
	// Cut is the last seqno that had run when the lane was told to cancel, or nil.
	Cut []uint64 `json:"cut,omitempty"`
	// Faulted means that changes above the positions may have run.
	Faulted bool `json:"faulted,omitempty"`
	// Gap means that the log lacked some of the frames that were asked for.
	Gap bool `json:"gap,omitempty"`
	// Widened means that the latest versions ran of documents that may not have been replayed.
	Widened bool         `json:"widened,omitempty"`
	Counts  ReplayCounts `json:"counts"`
}

// Is reports whether r, which may be nil, was begun for a request.
func (r *LaneReplay) Is(request *Replay) bool {
	return r != nil && request != nil && r.ID == request.ID
}

// Ahead reports whether repeats can follow a position. They can until a snapshot
// has passed the mark, since a later write-back can stand for a version below it.
func (r *LaneReplay) Ahead(slot int, at Position) bool {
	return r != nil && r.Mark != nil && (at.SnapStart < r.Mark[slot].Seq || at.Before(r.Mark[slot]))
}

// Repeats reports whether a change, or the version that it stands for, had been delivered before the replay.
func (r *LaneReplay) Repeats(slot int, change *Change, origin Origin) bool {
	if change.Ordinal != 0 {
		return change.Copied || !r.Mark[slot].Lacks(change)
	}
	return change.Seq <= r.Mark[slot].Seq || origin.Seq <= r.Mark[slot].SnapStart
}

// InRange reports whether a seqno was stored by Until.
func (r *LaneReplay) InRange(slot int, seq uint64) bool { return r.End == nil || seq <= r.End[slot] }

// MaxDroppedKeys bounds ReplayCounts.DroppedKeys.
const MaxDroppedKeys = 10

// ReplayCounts is what a replay has done. None of it is in the function's counters.
type ReplayCounts struct {
	// Events counts invocations, and includes Failed and Latest.
	Events uint64 `json:"events"`
	Failed uint64 `json:"failed"`
	// Latest counts versions from after the range, run so that no older one is left behind.
	Latest uint64 `json:"latest"`
	// Replaced counts old versions in the range that could not safely run.
	Replaced     uint64   `json:"replaced"`
	GuardDropped uint64   `json:"guard_dropped"`
	DroppedKeys  []string `json:"dropped_keys,omitempty"`
	CallsHeld    uint64   `json:"calls_held"`
}

// Add leaves copies of c as they are.
func (c *ReplayCounts) Add(other ReplayCounts) {
	c.Events += other.Events
	c.Failed += other.Failed
	c.Latest += other.Latest
	c.Replaced += other.Replaced
	c.GuardDropped += other.GuardDropped
	c.CallsHeld += other.CallsHeld
	for _, key := range other.DroppedKeys {
		if len(c.DroppedKeys) < MaxDroppedKeys && !slices.Contains(c.DroppedKeys, key) {
			c.DroppedKeys = append(slices.Clip(c.DroppedKeys), key)
		}
	}
}
