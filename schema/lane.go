package schema

import "time"

// LaneRecord is a deployment's checkpoint in one lane. It is only ever written by
// compare-and-swap, which keeps a stale owner from checkpointing.
type LaneRecord struct {
	Deployment string `json:"deployment"`
	Log        Log    `json:"log"`
	Lane       int    `json:"lane"`
	// Owner is the worker that holds the lane, or empty.
	Owner string `json:"owner,omitempty"`
	// Epoch counts takeovers.
	Epoch int `json:"epoch"`
	// Releases is the deployment's count when the lane was given its boundary.
	Releases int `json:"releases,omitempty"`
	// Positions are by slot. The source has made each one safe from failover.
	Positions []Position `json:"positions"`
	// Read is a hint: no log message up to this one is needed again.
	Read Place `json:"read"`
	// Behind means that a catch-up must come before the log is read.
	Behind bool `json:"behind,omitempty"`
	// CatchUp is the one under way, if any.
	CatchUp *CatchUp `json:"catch_up,omitempty"`
	// CaughtUp is when a catch-up last brought a change, which the log may not hold.
	CaughtUp time.Time `json:"caught_up,omitzero"`
	Counters Counters  `json:"counters,omitempty"`
	// Replay is the last one that the lane has begun. It is replaced, never changed.
	Replay *LaneReplay `json:"replay,omitempty"`
	// Rearm is replaced, never changed.
	Rearm *LaneRearm `json:"rearm,omitempty"`
}

// CatchUp asks the producer to stream a lane's partitions into its queue, up to
// the source's present.
type CatchUp struct {
	ID string `json:"id"`
	// From is where the lane stood, by slot. It may be ahead of the checkpoint.
	From []Position `json:"from"`
}

// Replaying reports whether a replay has moved the lane back, and it has yet to return.
func (r *LaneRecord) Replaying() bool {
	for slot, at := range r.Positions {
		if r.Replay.Ahead(slot, at) {
			return true
		}
	}
	return false
}

// Owes reports whether the lane has work left on a request, or on an earlier one.
func (r *LaneRecord) Owes(request *Replay) bool {
	return r.Replaying() || request != nil && !request.Cancelled && !r.Replay.Is(request)
}

// Delivered is the furthest that the function has been in a partition.
func (r *LaneRecord) Delivered(slot int) Position {
	if r.Rearming() {
		return r.Rearm.Mark[slot]
	}
	if at := r.Positions[slot]; !r.Replay.Ahead(slot, at) || at.Seq > r.Replay.Mark[slot].Seq {
		return at
	}
	return r.Replay.Mark[slot]
}

// Needed is Read, except that a replay keeps its start: it may have to look up what it has run.
func (r *LaneRecord) Needed() Place {
	if r.Replaying() && !r.Replay.CatchUp && r.Replay.Start.Seq < r.Read.Seq {
		return r.Replay.Start
	}
	return r.Read
}
