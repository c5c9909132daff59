package schema

import (
	"encoding/binary"
	"slices"
)

// FrameVersion is the format of the messages that carry frames.
const FrameVersion = 1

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
// Numbers are unsigned varints unless a width is given; those are little-endian.
type Part struct {
	Span
	Index, Count int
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
	jsonBit = 0x80
	// maxPartHeader and maxChangeHeader are the most that those can take.
	maxPartHeader   = 96
	maxChangeHeader = 80
)

// Size is the most that the change takes in a frame.
func (c *Change) Size() int { return maxChangeHeader + len(c.Key) + len(c.Xattrs) + len(c.Body) }

// Encode returns the frame as messages of at most limit bytes each.
func (f *Frame) Encode(limit int) [][]byte { return f.EncodeInto(nil, limit) }

// EncodeInto is Encode with a buffer, which a frame that fits in one message may come to own.
func (f *Frame) EncodeInto(buffer []byte, limit int) [][]byte {
	size := maxPartHeader + 64
	for i := range f.Changes {
		size += f.Changes[i].Size()
	}
	header := f.appendHeader(slices.Grow(buffer[:0], size), 0, 1)
	whole := f.appendBody(header)
	if len(whole) <= limit {
		return [][]byte{whole}
	}
	body, room := whole[len(header):], limit-maxPartHeader
	messages := make([][]byte, (len(body)+room-1)/room)
	for i := range messages {
		payload := body[i*room : min((i+1)*room, len(body))]
		messages[i] = append(f.appendHeader(make([]byte, 0, maxPartHeader+len(payload)), i, len(messages)), payload...)
	}
	return messages
}

func (s Span) appendHeader(dst []byte, index, count int) []byte {
	dst = binary.AppendUvarint(append(dst, FrameVersion), uint64(s.Partition))
	dst = binary.LittleEndian.AppendUint64(dst, s.To.History)
	dst = appendPosition(dst, s.From.Seq, s.From.SnapStart, s.From.SnapEnd)
	dst = appendPosition(dst, s.To.Seq, s.To.SnapStart, s.To.SnapEnd)
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(index)), uint64(count))
}

func (f *Frame) appendBody(dst []byte) []byte {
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
		dst = binary.AppendUvarint(append(dst, kind), indexes[c.Collection])
		dst = binary.LittleEndian.AppendUint64(appendPosition(dst, c.Seq, c.SnapStart, c.SnapEnd), c.CAS)
		dst = binary.AppendUvarint(dst, c.Revision)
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
