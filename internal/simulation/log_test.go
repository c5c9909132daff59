package simulation

import (
	"errors"
	"io"
	"slices"
	"strconv"

	"millrace/schema"
)

var errHole = errors.New("messages are missing from the stream")

// message has no frame if it is another partition's, or ends a catch-up queue.
type message struct {
	// catchUp is 0 in the log. A queue holds the messages of successive catch-ups.
	catchUp int
	place   schema.Place
	data    []byte
	frame   *schema.Frame
	ends    bool
}

// messages is a JetStream stream as internal/eventlog uses it: a lane or a catch-up queue.
type messages struct {
	held []message
	// trimmed is the sequence number before the first held message. A power cut spares those up to synced.
	trimmed, synced uint64
	clock           int64
}

func (m *messages) last() uint64 { return m.trimmed + uint64(len(m.held)) }

func (m *messages) at(seq uint64) message { return m.held[seq-m.trimmed-1] }

func (m *messages) append(next message) uint64 {
	m.clock++
	next.place = schema.Place{Seq: m.last() + 1, Time: m.clock}
	m.held = append(m.held, next)
	return m.last()
}

func (m *messages) end() schema.Place {
	if len(m.held) == 0 {
		return schema.Place{Seq: m.last()}
	}
	return m.at(m.last()).place
}

func (m *messages) trim(upTo uint64) (removed []message) {
	if upTo = min(upTo, m.last()); upTo > m.trimmed {
		removed, m.held, m.trimmed = m.held[:upTo-m.trimmed], m.held[upTo-m.trimmed:], upTo
	}
	return removed
}

// cut loses the messages after keep, whose sequence numbers are used again.
func (m *messages) cut(keep uint64) (removed []message) {
	count := max(keep, m.trimmed) - m.trimmed
	removed, m.held = m.held[count:], slices.Clip(m.held[:count])
	return removed
}

// head is the end of the partition's subject; seq is 0 if that is empty.
type head struct {
	seq      uint64
	position schema.Position
}

func (m *messages) head(catchUp int) head {
	for _, last := range slices.Backward(m.held) {
		if last.frame != nil && last.catchUp == catchUp {
			return head{last.place.Seq, must(schema.DecodePart(last.data)).Reached()}
		}
	}
	return head{}
}

type reader struct {
	stream *messages
	// catchUp is the one whose messages count, or 0 for all.
	catchUp int
	next    uint64
	frames  schema.Assembler
	// resume is the last place that lies inside no frame.
	resume      schema.Place
	insideFrame bool
}

// read starts after a place, or at the first message if that place is gone or holds another.
func (m *messages) read(catchUp int, after schema.Place) *reader {
	r := &reader{stream: m, catchUp: catchUp, next: m.trimmed + 1}
	if after.Seq > m.trimmed && after.Seq <= m.last() && m.at(after.Seq).place == after {
		r.next, r.resume = after.Seq+1, after
	}
	return r
}

func (r *reader) pending() bool { return len(r.stream.held) > 0 && r.next <= r.stream.last() }

// deliver needs a pending message. It returns nil unless that completes a frame.
func (r *reader) deliver() (frame *schema.Frame, err error) {
	if r.next <= r.stream.trimmed {
		return nil, errHole
	}
	next := r.stream.at(r.next)
	if r.next++; next.ends && next.catchUp == r.catchUp {
		return nil, io.EOF
	}
	if next.frame != nil && (r.catchUp == 0 || next.catchUp == r.catchUp) {
		frame = must(r.frames.Add(strconv.Itoa(next.catchUp), next.data))
		r.insideFrame = frame == nil
	}
	if !r.insideFrame {
		r.resume = next.place
	}
	return frame, nil
}

func (m *messages) scan(after schema.Place, visit func(*schema.Frame)) {
	for r := m.read(0, after); r.pending(); {
		if frame := must(r.deliver()); frame != nil {
			visit(frame)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
