package engine

import (
	"errors"
	"slices"

	"millrace/schema"
)

// Key addresses a document within a bucket.
type Key struct {
	Collection uint32
	VB         uint16
	ID         []byte // at most 255 bytes
}

// Kind says what an item records.
type Kind uint8

// The zero Kind belongs to a key that has neither a document nor a tombstone.
const (
	Absent Kind = iota
	Live
	Deleted
	Expired
	// Event is a change to the manifest; see newEvent.
	Event
)

// Item is one version of a document, a tombstone or a system event.
type Item struct {
	Key
	Kind          Kind
	JSON          bool // describes Body
	Seq, CAS, Rev uint64
	Flags         uint32
	// Expiry is in Unix seconds, and 0 for never. A tombstone has its delete time here.
	Expiry uint32
	Xattrs schema.Xattrs
	Body   []byte

	// replaces is the seqno of the key's previous version. It is not stored.
	replaces uint64
}

// IsTombstone reports whether the item records a deletion or an expiry.
func (it *Item) IsTombstone() bool { return it.Kind == Deleted || it.Kind == Expired }

// Tombstone returns what deleting the item leaves: its system xattrs.
func (it *Item) Tombstone(kind Kind) Item {
	tombstone := Item{Key: it.Key, Kind: kind}
	for name, value := range it.Xattrs.All() {
		if IsSystemXattr(name) {
			tombstone.Xattrs = tombstone.Xattrs.Append(string(name), value)
		}
	}
	return tombstone
}

// IsSystemXattr reports whether the named xattr outlives its document.
func IsSystemXattr(name []byte) bool { return len(name) > 0 && name[0] == '_' }

func (it *Item) expires() bool { return it.Kind == Live && it.Expiry != 0 }

// clone returns an item that shares no memory with it.
func (it *Item) clone() *Item {
	clone := *it
	clone.slice(slices.Concat(it.ID, it.Xattrs, it.Body), len(it.ID), len(it.Xattrs))
	return &clone
}

func (it *Item) slice(data []byte, idSize, xattrsSize int) {
	body := idSize + xattrsSize
	it.ID, it.Xattrs, it.Body = data[:idSize:idSize], data[idSize:body:body], data[body:len(data):len(data)]
}

// A stored item is a header followed by the id, the xattrs and the body.
const headerSize = 39

var errDamagedItem = errors.New("a stored item is damaged")

func (it *Item) storedSize() int { return headerSize + len(it.ID) + len(it.Xattrs) + len(it.Body) }

func (it *Item) appendHeader(dst []byte) []byte {
	var isJSON byte
	if it.JSON {
		isJSON = 1
	}
	dst = append(dst, byte(it.Kind), isJSON, byte(len(it.ID)))
	dst = be.AppendUint64(be.AppendUint64(be.AppendUint64(dst, it.Seq), it.CAS), it.Rev)
	return be.AppendUint32(be.AppendUint32(be.AppendUint32(dst, it.Flags), it.Expiry), uint32(len(it.Xattrs)))
}

func (it *Item) appendStored(dst []byte) []byte {
	return append(append(append(it.appendHeader(dst), it.ID...), it.Xattrs...), it.Body...)
}

func (it *Item) parseHeader(raw []byte) (xattrsSize int, err error) {
	if len(raw) < headerSize {
		return 0, errDamagedItem
	}
	it.Kind, it.JSON = Kind(raw[0]), raw[1] == 1
	it.Seq, it.CAS, it.Rev = be.Uint64(raw[3:]), be.Uint64(raw[11:]), be.Uint64(raw[19:])
	it.Flags, it.Expiry = be.Uint32(raw[27:]), be.Uint32(raw[31:])
	return int(be.Uint32(raw[35:])), nil
}

// parseStored leaves the item pointing into raw.
func (it *Item) parseStored(raw []byte) error {
	xattrsSize, err := it.parseHeader(raw)
	if err != nil || headerSize+int(raw[2])+xattrsSize > len(raw) {
		return errDamagedItem
	}
	it.slice(raw[headerSize:], int(raw[2]), xattrsSize)
	return nil
}
