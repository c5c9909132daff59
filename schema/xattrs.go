package schema

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// Xattrs is a document's extended attributes as Couchbase sends them: entries
// of a big-endian u32 length, the name, a zero byte, the JSON value, a zero byte.
type Xattrs []byte

// All yields each name and value. It stops at a malformed entry.
func (x Xattrs) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for rest := []byte(x); len(rest) > 4; {
			size := int64(binary.BigEndian.Uint32(rest))
			if size < 2 || size > int64(len(rest)-4) {
				return
			}
			name, value, _ := bytes.Cut(rest[4:4+size-1], []byte{0})
			if !yield(name, value) {
				return
			}
			rest = rest[4+size:]
		}
	}
}

// Get returns the named attribute's value, or nil.
func (x Xattrs) Get(name string) []byte {
	for candidate, value := range x.All() {
		if string(candidate) == name {
			return value
		}
	}
	return nil
}

// Append adds an attribute.
func (x Xattrs) Append(name string, value []byte) Xattrs {
	x = binary.BigEndian.AppendUint32(x, uint32(len(name)+len(value)+2))
	x = append(append(x, name...), 0)
	return append(append(x, value...), 0)
}
