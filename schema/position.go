package schema

// Position is a place in one partition's changes. Every change at or below Seq
// has been taken in, or was left out for a later version at or below SnapEnd.
// SnapStart <= Seq <= SnapEnd always holds, and all three are equal between snapshots.
type Position struct {
	// History is the vBucket UUID that gives the seqnos their meaning.
	History uint64 `json:"h"`
	Seq     uint64 `json:"n"`
	// SnapStart is the end of the last snapshot that was read whole.
	SnapStart uint64 `json:"s"`
	SnapEnd   uint64 `json:"e"`

	// The rest is only for a journal, where a transaction is a snapshot and all its changes have one seqno.

	// Ordinal is the last change that has been taken in of those with the seqno after Seq.
	Ordinal uint64   `json:"o,omitempty"`
	Copy    CopyMark `json:"c,omitempty"`
	// Count rises by one with each change in a partition of a log. It only measures backlogs, and may be missing.
	Count uint64 `json:"k,omitempty"`
}

// Before reports whether q has taken in more than p.
func (p Position) Before(q Position) bool {
	return p.Seq < q.Seq || p.Seq == q.Seq && p.Ordinal < q.Ordinal
}

// Lacks reports whether a change lies above p.
func (p *Position) Lacks(change *Change) bool {
	return change.Seq > p.Seq && (p.Ordinal == 0 || change.Seq-1 > p.Seq || change.Ordinal > p.Ordinal)
}

// PositionAt is the position between snapshots at seq.
func PositionAt(history, seq uint64) Position {
	return Position{History: history, Seq: seq, SnapStart: seq, SnapEnd: seq}
}

// Complete reports whether p lies between snapshots.
func (p Position) Complete() bool { return p.Seq == p.SnapEnd }

// Advance moves p to seq, which lies in the snapshot (snapStart, snapEnd] of a
// feed that has been read without a gap. That feed may differ from the one that
// p came from, so a snapshot left unfinished stays open until its end is passed.
func (p Position) Advance(seq, snapStart, snapEnd uint64) Position {
	if seq <= p.Seq {
		return p
	}
	p.SnapStart = p.WholeUpTo(snapStart)
	p.Seq, p.SnapEnd = seq, max(p.SnapEnd, snapEnd)
	if p.Complete() {
		p.SnapStart = seq
	}
	return p
}

// WholeUpTo returns the end of the last snapshot read whole, for a reader at p
// who goes on into a snapshot that starts at snapStart.
func (p Position) WholeUpTo(snapStart uint64) uint64 {
	if snapStart >= p.SnapEnd {
		return snapStart
	}
	return p.SnapStart
}

// Branch is one entry of a failover log: a history and the seqno that it starts after.
type Branch struct {
	History uint64
	After   uint64
}

// FailoverLog lists a partition's histories, newest first. It is never empty.
type FailoverLog []Branch

// Current is the history that the partition is on.
func (l FailoverLog) Current() uint64 { return l[0].History }

// Kept returns the seqno up to which the current history shares the given one's
// changes, and false if the log does not list it.
func (l FailoverLog) Kept(history uint64) (uint64, bool) {
	kept := ^uint64(0)
	for _, branch := range l {
		if branch.History == history {
			return kept, true
		}
		kept = min(kept, branch.After)
	}
	return 0, false
}

// Keeps reports whether everything that p has seen, or left out for a later
// version, is part of the current history.
func (l FailoverLog) Keeps(p Position) bool {
	kept, _ := l.Kept(p.History)
	return p.SnapEnd <= kept
}
