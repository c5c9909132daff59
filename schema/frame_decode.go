package schema

import (
	"encoding/binary"
	"errors"
)

// ErrDamagedFrame is a message that Frame.Encode cannot have written.
var ErrDamagedFrame = errors.New("damaged frame")

// maxReservedParts is enough messages for the largest document.
const maxReservedParts = 32

// minChange is the least that a change takes in a frame.
const minChange = 19

// DecodePart reads a message's header.
func DecodePart(message []byte) (Part, error) {
	in := input{rest: message}
	version := in.byte()
	if version > FrameVersion {
		return Part{}, errNewerFormat("frame", int(version))
	}
	p := Part{version: version}
	p.Partition = uint16(in.number())
	history := in.fixed()
	for _, at := range [...]*Position{&p.From, &p.To} {
		at.History = history
		if at.Seq, at.SnapStart, at.SnapEnd = in.position(); version > plainVersion {
			at.Ordinal, at.Count, at.Copy = in.number(), in.number(), CopyMark(in.sized())
		}
	}
	p.Index, p.Count, p.payload = int(in.number()), int(in.number()), in.rest
	if in.short || version == 0 || p.Index < 0 || p.Index >= p.Count {
		return Part{}, ErrDamagedFrame
	}
	return p, nil
}

// Assembler turns messages back into frames. The zero value is ready to use.
type Assembler struct {
	// unfinished holds each subject's parts so far, joined into the latest.
	unfinished  map[string]Part
	collections map[string]*Collection
}

// Add takes a subject's next message, and returns a frame if that was its last.
// The frame's changes point into message.
//
// A frame whose first parts are missing comes out as an empty one that starts at
// its own end, which a reader that needs it sees as a gap.
func (a *Assembler) Add(subject string, message []byte) (*Frame, error) {
	part, err := DecodePart(message)
	if err != nil {
		return nil, err
	}
	before, begun := a.unfinished[subject]
	delete(a.unfinished, subject)
	last := part.Index+1 == part.Count
	if part.Index > 0 {
		if !begun || before.Span != part.Span || before.Index+1 != part.Index {
			if last {
				return &Frame{Span: Span{part.Partition, part.To, part.To}}, nil
			}
			return nil, nil
		}
		part.payload = append(before.payload, part.payload...)
	}
	if last {
		return a.decode(part)
	}
	if a.unfinished == nil {
		a.unfinished = map[string]Part{}
	}
	if part.Index == 0 {
		// Parts are of one size. The cap keeps a damaged count from asking for any amount of memory.
		size := len(part.payload) * min(part.Count, maxReservedParts)
		part.payload = append(make([]byte, 0, size), part.payload...)
	}
	a.unfinished[subject] = part
	return nil, nil
}

func (a *Assembler) decode(part Part) (*Frame, error) {
	in := input{rest: part.payload}
	collections := make([]*Collection, 0, 4)
	for range in.count(1) {
		collections = append(collections, a.collection(in.sized()))
	}
	frame := &Frame{Span: part.Span, Changes: make([]Change, in.count(minChange))}
	for i := range frame.Changes {
		c := &frame.Changes[i]
		kind, index := in.byte(), in.number()
		c.Op, c.JSON, c.Copied = Op(kind&^(jsonBit|copiedBit)), kind&jsonBit != 0, kind&copiedBit != 0
		if index >= uint64(len(collections)) || c.Op > Firing {
			return nil, ErrDamagedFrame
		}
		c.Collection, c.Partition = collections[index], part.Partition
		if c.Seq, c.SnapStart, c.SnapEnd = in.position(); part.version > plainVersion {
			c.Ordinal = in.number()
		}
		c.CAS, c.Revision, c.Flags, c.Expiry = in.fixed(), in.number(), uint32(in.number()), uint32(in.number())
		c.Key, c.Xattrs, c.Body = in.sized(), in.sized(), in.sized()
	}
	if in.short || len(in.rest) > 0 {
		return nil, ErrDamagedFrame
	}
	return frame, nil
}

func (a *Assembler) collection(entry []byte) *Collection {
	if known := a.collections[string(entry)]; known != nil {
		return known
	}
	in := input{rest: entry}
	c := &Collection{ID: uint32(in.number())}
	c.Bucket, c.Scope, c.Collection = string(in.sized()), string(in.sized()), string(in.sized())
	if a.collections == nil {
		a.collections = map[string]*Collection{}
	}
	a.collections[string(entry)] = c
	return c
}

// input reads a message. Past its end it returns zeros and sets short.
type input struct {
	rest  []byte
	short bool
}

func (in *input) take(n uint64) []byte {
	if n > uint64(len(in.rest)) {
		in.rest, in.short = nil, true
		return nil
	}
	taken := in.rest[:n:n]
	in.rest = in.rest[n:]
	return taken
}

func (in *input) byte() byte {
	if taken := in.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

func (in *input) fixed() uint64 {
	if taken := in.take(8); taken != nil {
		return binary.LittleEndian.Uint64(taken)
	}
	return 0
}

func (in *input) number() uint64 {
	value, size := binary.Uvarint(in.rest)
	if size <= 0 {
		in.rest, in.short = nil, true
		return 0
	}
	in.rest = in.rest[size:]
	return value
}

// count reads the length of a list whose items take at least itemSize bytes each.
func (in *input) count(itemSize int) uint64 {
	n := in.number()
	if n > uint64(len(in.rest)/itemSize) {
		in.rest, in.short = nil, true
		return 0
	}
	return n
}

func (in *input) sized() []byte {
	if n := in.number(); n > 0 {
		return in.take(n)
	}
	return nil
}

func (in *input) position() (seq, snapStart, snapEnd uint64) {
	seq = in.number()
	return seq, seq - in.number(), seq + in.number()
}
