package schema

import (
	"encoding/binary"
	"slices"
)

// FrameVersion is the newest format of the messages that carry frames. Only a journal's need it.
const (
	FrameVersion = 2
	plainVersion = 1
)

// Span is the part (From, To] of a partition's changes that a frame covers.
// Both ends are on one history.
type Span struct {
	Partition uint16
	From, To  Position
}

// Frame is consecutive changes of one partition, in order. It may have none.
type Frame struct {
	Span
	Changes []Change
}

// Part is one message of a frame. Each repeats the span, and their payloads join
// to make the frame's body.
//
//	message:    version byte, partition, history (8 bytes), from, to, index, count, payload
//	position:   seq, seq-snapStart, snapEnd-seq
//	body:       count and collections, count and changes
//	collection: sized(id, sized(bucket), sized(scope), sized(name))
//	change:     op and JSON bit, collection index, position, CAS (8 bytes), revision,
//	            flags, expiry, sized(key), sized(xattrs), sized(body)
//
// In version 2, from and to are each followed by ordinal, count and sized(copy mark), and a change's
// position by its ordinal. Numbers are unsigned varints unless a width is given; those are little-endian.
type Part struct {
	Span
	Index, Count int
	version      byte
	payload      []byte
}

// Reached is how far a stream that ends with this part goes: a frame counts only when whole.
func (p Part) Reached() Position {
	if p.Index+1 < p.Count {
		return p.From
	}
	return p.To
}

const (
	jsonBit, copiedBit = 0x80, 0x40
	// maxPartHeader, without copy marks, and maxChangeHeader are the most that those can take.
	maxPartHeader   = 144
	maxChangeHeader = 90
)

// Size is the most that the change takes in a frame.
func (c *Change) Size() int { return maxChangeHeader + len(c.Key) + len(c.Xattrs) + len(c.Body) }

// Encode returns the frame as messages of at most limit bytes each.
func (f *Frame) Encode(limit int) [][]byte { return f.EncodeInto(nil, limit) }

// EncodeInto is Encode with a buffer, which a frame that fits in one message may come to own.
func (f *Frame) EncodeInto(buffer []byte, limit int) [][]byte {
	headerSize := maxPartHeader + len(f.From.Copy) + len(f.To.Copy)
	size, version := headerSize+64, f.version()
	for i := range f.Changes {
		size += f.Changes[i].Size()
	}
	header := f.appendHeader(slices.Grow(buffer[:0], size), version, 0, 1)
	whole := f.appendBody(header, version)
	if len(whole) <= limit {
		return [][]byte{whole}
	}
	body, room := whole[len(header):], max(limit-headerSize, limit/2)
	messages := make([][]byte, (len(body)+room-1)/room)
	for i := range messages {
		payload := body[i*room : min((i+1)*room, len(body))]
		messages[i] = append(f.appendHeader(make([]byte, 0, headerSize+len(payload)), version, i, len(messages)), payload...)
	}
	return messages
}

// version looks at one change, since a frame has one source.
func (f *Frame) version() byte {
	ordinals := len(f.Changes) > 0 && f.Changes[0].Ordinal != 0
	if ordinals || f.From.Ordinal|f.To.Ordinal|f.To.Count != 0 || f.From.Copy+f.To.Copy != "" {
		return FrameVersion
	}
	return plainVersion
}

func (s Span) appendHeader(dst []byte, version byte, index, count int) []byte {
	dst = binary.AppendUvarint(append(dst, version), uint64(s.Partition))
	dst = binary.LittleEndian.AppendUint64(dst, s.To.History)
	for _, at := range [...]*Position{&s.From, &s.To} {
		if dst = appendPosition(dst, at.Seq, at.SnapStart, at.SnapEnd); version > plainVersion {
			dst = appendSized(binary.AppendUvarint(binary.AppendUvarint(dst, at.Ordinal), at.Count), at.Copy)
		}
	}
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(index)), uint64(count))
}

func (f *Frame) appendBody(dst []byte, version byte) []byte {
	indexes := map[*Collection]uint64{}
	var table []byte
	for i := range f.Changes {
		c := f.Changes[i].Collection
		if _, listed := indexes[c]; !listed {
			indexes[c] = uint64(len(indexes))
			entry := binary.AppendUvarint(make([]byte, 0, 128), uint64(c.ID))
			table = appendSized(table, appendSized(appendSized(appendSized(entry, c.Bucket), c.Scope), c.Collection))
		}
	}
	dst = append(binary.AppendUvarint(dst, uint64(len(indexes))), table...)
	dst = binary.AppendUvarint(dst, uint64(len(f.Changes)))
	for i := range f.Changes {
		c := &f.Changes[i]
		kind := byte(c.Op)
		if c.JSON {
			kind |= jsonBit
		}
		if c.Copied {
			kind |= copiedBit
		}
		dst = binary.AppendUvarint(append(dst, kind), indexes[c.Collection])
		if dst = appendPosition(dst, c.Seq, c.SnapStart, c.SnapEnd); version > plainVersion {
			dst = binary.AppendUvarint(dst, c.Ordinal)
		}
		dst = binary.AppendUvarint(binary.LittleEndian.AppendUint64(dst, c.CAS), c.Revision)
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(c.Flags)), uint64(c.Expiry))
		dst = appendSized(appendSized(appendSized(dst, c.Key), c.Xattrs), c.Body)
	}
	return dst
}

func appendPosition(dst []byte, seq, snapStart, snapEnd uint64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, seq), seq-snapStart), snapEnd-seq)
}

func appendSized[T ~string | ~[]byte](dst []byte, data T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}
