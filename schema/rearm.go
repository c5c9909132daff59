package schema

// LaneRearm is a lane's pass over the existing documents, in which only future timers take effect.
// The lane catches up from nothing and then goes back to Mark, so the pass uses up no change.
type LaneRearm struct {
	// Mark is where the deploy found the source, by slot. It is nil once the lane has gone back.
	Mark   []Position  `json:"mark,omitempty"`
	Counts RearmCounts `json:"counts"`
}

// RearmCounts is what a pass has done. None of it is in the function's counters.
type RearmCounts struct {
	// Documents includes Failed.
	Documents uint64 `json:"documents"`
	Failed    uint64 `json:"failed"`
	Armed     uint64 `json:"armed"`
	// PastDue timers were due before the deploy, and were left out.
	PastDue uint64 `json:"past_due"`
	// Missed are those of Armed that fell due between the deploy and the pass, and so fire at once.
	Missed uint64 `json:"missed"`
}

// Add sums two counts.
func (c *RearmCounts) Add(other RearmCounts) {
	c.Documents += other.Documents
	c.Failed += other.Failed
	c.Armed += other.Armed
	c.PastDue += other.PastDue
	c.Missed += other.Missed
}

// RearmProgress is the pass of all of a deployment's lanes.
type RearmProgress struct {
	Done bool `json:"done"`
	// Percent is by seqnos, or on PostgreSQL by finished lanes.
	Percent int `json:"percent"`
	RearmCounts
}

// Rearming reports whether the lane's positions are those of the pass, and say nothing of what has run.
func (r *LaneRecord) Rearming() bool { return r.Rearm != nil && r.Rearm.Mark != nil }
