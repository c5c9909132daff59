package mapping

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"

	"millrace/schema"
)

// MarkerPrefix is that of the transactional logical message with which a function
// marks its writes to one table of its source. The message comes before them.
const MarkerPrefix = "millrace"

// Marker is such a message. It is stored in the WAL, so its format must not change: three names, each ended by
// a zero byte, and for each write that has an origin, its key's hash, the origin's CAS, and whether that has a seqno.
type Marker struct {
	Instance, Schema, Table string
	origins                 map[uint64]schema.Origin
}

const originSize = 8 + 8 + 1

// NewMarker returns the content of a message, to which AppendOrigin may add.
func NewMarker(instance, schemaName, table string) []byte {
	return []byte(instance + "\x00" + schemaName + "\x00" + table + "\x00")
}

// AppendOrigin adds what the write to a row derives from.
func AppendOrigin(marker, key []byte, origin schema.Origin) []byte {
	if origin == (schema.Origin{}) {
		return marker
	}
	marker = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(marker, xxhash.Sum64(key)), origin.CAS)
	return append(marker, byte(min(origin.Seq, 1)))
}

// ParseMarker keeps no part of content.
func ParseMarker(content []byte) *Marker {
	instance, rest, _ := bytes.Cut(content, []byte{0})
	schemaName, rest, _ := bytes.Cut(rest, []byte{0})
	table, rest, _ := bytes.Cut(rest, []byte{0})
	m := &Marker{string(instance), string(schemaName), string(table), make(map[uint64]schema.Origin, len(rest)/originSize)}
	for ; len(rest) >= originSize; rest = rest[originSize:] {
		// The WAL hides no version, so the seqno is one that never makes a write run in its origin's place.
		m.origins[binary.BigEndian.Uint64(rest)] = schema.Origin{CAS: binary.BigEndian.Uint64(rest[8:]), Seq: uint64(rest[16]) * math.MaxUint64}
	}
	return m
}

// Xattrs says of the change with this key and CAS that the function made it, as a Couchbase document would.
func (m *Marker) Xattrs(key []byte, cas uint64) schema.Xattrs {
	return schema.Mark{Instance: m.Instance, Origin: m.origins[xxhash.Sum64(key)]}.Xattrs(cas)
}
