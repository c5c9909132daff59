package schema

import (
	"bytes"
	"fmt"
	"math/bits"
	"strconv"
)

// MarkerXattr is the system xattr in which a function marks its writes to its own source.
const MarkerXattr = "_eventing"

// Origin is the application's version that a marked write derives from.
// It is zero for a write to any document but the one that triggered the handler.
// Seq alone is 0 when the version is itself such a write, so that no stream owes the function an event for it.
type Origin struct{ CAS, Seq uint64 }

// Mark is what a function says about its write.
type Mark struct {
	Instance string
	Origin   Origin
}

// Marker is a stored Mark. It outlives later plain writes, so it speaks of a
// version only if CAS, or failing that Seq, is that version's.
type Marker struct {
	Mark
	CAS, Seq uint64
}

// AppendJSON renders the mark's own fields of the marker's object. Couchbase's
// fields (cas, seqno and crc) are filled in by the server.
func (m Mark) AppendJSON(dst []byte) []byte {
	dst = strconv.AppendQuote(append(dst, `{"fiid":`...), m.Instance)
	if m.Origin != (Origin{}) {
		dst = strconv.AppendUint(append(dst, `,"origin_cas":"0x`...), m.Origin.CAS, 16)
		dst = strconv.AppendUint(append(dst, `","origin_seqno":"0x`...), m.Origin.Seq, 16)
		dst = append(dst, '"')
	}
	return append(dst, '}')
}

// ParseMarker reads the value of MarkerXattr, a flat object of plain strings.
// It runs for every write-back, so it only splits on quotes.
func ParseMarker(value []byte) Marker {
	var marker Marker
	for len(value) > 0 {
		var name, text []byte
		name, value = nextQuoted(value)
		text, value = nextQuoted(value)
		switch string(name) {
		case "fiid":
			marker.Instance = string(text)
		case "cas":
			marker.CAS = ParseMacroCAS(string(text))
		case "seqno":
			marker.Seq = ParseHex(string(text))
		case "origin_cas":
			marker.Origin.CAS = ParseHex(string(text))
		case "origin_seqno":
			marker.Origin.Seq = ParseHex(string(text))
		}
	}
	return marker
}

func nextQuoted(data []byte) (text, rest []byte) {
	_, rest, _ = bytes.Cut(data, []byte{'"'})
	text, rest, _ = bytes.Cut(rest, []byte{'"'})
	return text, rest
}

// ParseHex reads a number such as "0x1f". Anything else is 0.
func ParseHex(text string) uint64 {
	if len(text) < 3 {
		return 0
	}
	number, err := strconv.ParseUint(text[2:], 16, 64)
	if err != nil {
		return 0
	}
	return number
}

// ParseMacroCAS reads what ${Mutation.CAS} expands to, whose bytes are reversed.
func ParseMacroCAS(text string) uint64 { return bits.ReverseBytes64(ParseHex(text)) }

// Xattrs gives the version of a row that has this CAS the marker that a document would carry.
func (m Mark) Xattrs(cas uint64) Xattrs {
	marker := m.AppendJSON(nil)
	marker = fmt.Appendf(marker[:len(marker)-1], `,"cas":"0x%016x"}`, bits.ReverseBytes64(cas))
	return Xattrs(nil).Append(MarkerXattr, marker)
}
