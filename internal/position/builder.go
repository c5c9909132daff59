package position

import (
	"slices"

	"millrace/internal/guard"
	"millrace/schema"
)

// Builder gathers one partition's stream into frames, each starting where the last one ended.
type Builder struct {
	frame schema.Frame
	size  int
	// lastCount is how many changes the frame before had: under a backlog, this one will have as many.
	lastCount int
}

// NewBuilder starts the first frame at a position.
func NewBuilder(partition uint16, at schema.Position) Builder {
	return Builder{frame: schema.Frame{Span: schema.Span{Partition: partition, From: at, To: at}}}
}

// Add appends a change; at is the position after it.
func (b *Builder) Add(change *schema.Change, at schema.Position) {
	if b.frame.Changes == nil {
		b.frame.Changes = make([]schema.Change, 0, b.lastCount)
	}
	b.frame.Changes = append(b.frame.Changes, *change)
	b.frame.To = at
	b.size += change.Size()
}

// Advance extends the frame over seqnos that hold no change.
func (b *Builder) Advance(to schema.Position) { b.frame.To = to }

// Reach is Advance for a position that may lie behind the frame's end.
func (b *Builder) Reach(to schema.Position) {
	if to.Count = b.frame.To.Count; b.frame.To.Before(to) {
		b.frame.To = to
	}
}

// Size is the sum of the added changes' sizes.
func (b *Builder) Size() int { return b.size }

// Moved reports whether the frame covers any seqno.
func (b *Builder) Moved() bool { return b.frame.From != b.frame.To }

// Seal returns the frame and starts the next.
func (b *Builder) Seal() schema.Frame {
	frame := b.frame
	*b = NewBuilder(frame.Partition, frame.To)
	b.lastCount = len(frame.Changes)
	return frame
}

// Deduplicate leaves out the versions that a later one in the frame replaces.
// A marked write replaces nothing: its function skips it, and still needs the version before.
func Deduplicate(frame *schema.Frame) {
	if len(frame.Changes) < 2 || oneSnapshot(frame) {
		return
	}
	type document struct {
		collection uint32
		key        string
	}
	replacedBelow := make(map[document]uint64, len(frame.Changes))
	for i := range frame.Changes {
		if change := &frame.Changes[i]; !guard.Marked(change) {
			replacedBelow[document{change.Collection.ID, string(change.Key)}] = change.Seq
		}
	}
	frame.Changes = slices.DeleteFunc(frame.Changes, func(change schema.Change) bool {
		return change.Seq < replacedBelow[document{change.Collection.ID, string(change.Key)}]
	})
}

// oneSnapshot reports whether DCP has done the work: a snapshot holds each key once.
func oneSnapshot(frame *schema.Frame) bool {
	first, last := &frame.Changes[0], &frame.Changes[len(frame.Changes)-1]
	return first.SnapStart == last.SnapStart && first.SnapEnd == last.SnapEnd
}
