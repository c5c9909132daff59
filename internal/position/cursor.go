// Package position holds the rules that move a function through a partition's
// changes. It does no I/O.
package position

import (
	"slices"

	"millrace/schema"
)

// Verdict is what a reader must do with a frame.
type Verdict uint8

// The verdicts.
const (
	// Take its changes above the position.
	Take Verdict = iota
	// Skip it: it is behind the position, or of a dead branch.
	Skip
	// Gap means that changes before it are missing: catch up.
	Gap
	// Unknown means that its history is not in the cursor's failover log: fetch a new one for Learn.
	Unknown
)

// Cursor is how far a function has read one partition. Its position is always on
// the current history of its failover log.
type Cursor struct {
	schema.Position
	Log schema.FailoverLog
	// forgotten are histories too old for the failover log to list.
	forgotten []uint64
}

// Judge decides on a frame.
func (c *Cursor) Judge(frame schema.Span) Verdict {
	if frame.To.History != c.History {
		if _, listed := c.Log.Kept(frame.To.History); !listed && !slices.Contains(c.forgotten, frame.To.History) {
			return Unknown
		}
		if !c.Log.Keeps(frame.To) {
			return Skip
		}
	}
	switch {
	case !c.Before(frame.To):
		return Skip
	case c.Before(frame.From):
		return Gap
	}
	return Take
}

// Learn takes a failover log fetched after a frame was judged Unknown. It reports
// whether the source has failed over, which ends the cursor; if not, the frame is an old one.
func (c *Cursor) Learn(frame schema.Span, log schema.FailoverLog) (failedOver bool) {
	c.forgotten = append(c.forgotten, frame.To.History)
	return log.Current() != c.History
}

// Take moves past a frame judged Take. It calls each with the changes above the
// position, and with the end of the last snapshot read whole before each.
func (c *Cursor) Take(frame *schema.Frame, each func(change *schema.Change, whole uint64)) {
	for i := range frame.Changes {
		if change := &frame.Changes[i]; c.Lacks(change) {
			each(change, c.WholeUpTo(change.SnapStart))
			Pass(&c.Position, change)
		}
	}
	c.Position = c.Advance(frame.To.Seq, frame.To.SnapStart, frame.To.SnapEnd)
	c.Ordinal, c.Copy, c.Count = frame.To.Ordinal, frame.To.Copy, frame.To.Count
}

// After returns p moved past a change.
func After(p schema.Position, change *schema.Change) schema.Position {
	Pass(&p, change)
	return p
}

// Pass is After, in place. A journal's seqno is passed only once its last change is known to be.
func Pass(p *schema.Position, change *schema.Change) {
	if change.Ordinal == 0 {
		*p = p.Advance(change.Seq, change.SnapStart, change.SnapEnd)
		return
	}
	if p.Seq+1 < change.Seq {
		*p = p.Advance(change.Seq-1, change.SnapStart, change.SnapEnd)
	}
	if p.Ordinal = change.Ordinal; change.Copied {
		p.Copy = schema.CopiedUpTo(change.Key)
	}
}
