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
}

// PositionAt is the position between snapshots at seq.
func PositionAt(history, seq uint64) Position { return Position{history, seq, seq, seq} }

// Complete reports whether p lies between snapshots.
func (p Position) Complete() bool { return p.Seq == p.SnapEnd }

// Advance moves p to seq, which lies in the snapshot (snapStart, snapEnd] of a
// feed that has been read without a gap. That feed may differ from the one that
// p came from, so a snapshot left unfinished stays open until its end is passed.
func (p Position) Advance(seq, snapStart, snapEnd uint64) Position {
	if seq <= p.Seq {
		return p
	}
	if snapStart >= p.SnapEnd {
		p.SnapStart = snapStart
	}
	p.Seq, p.SnapEnd = seq, max(p.SnapEnd, snapEnd)
	if p.Complete() {
		p.SnapStart = seq
	}
	return p
}

// Branch is one entry of a failover log: a history and the seqno that it starts after.
type Branch struct {
	History uint64
	After   uint64
}

// FailoverLog lists a partition's histories, newest first. It is never empty.
type FailoverLog []Branch
