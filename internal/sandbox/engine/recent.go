package engine

import (
	"bytes"
	"hash/maphash"
)

// recentSlots is well above the number of documents that clients are working on at once.
const recentSlots = 1 << 13

var recentSeed = maphash.MakeSeed()

// recent has the headers of documents that were lately read, since a write under their CAS often follows.
// Keys are those of indexByID. A key takes the place of any other with the same slot.
type recent struct{ slots []recentSlot }

type recentSlot struct {
	key    []byte
	header [headerSize]byte
}

func (r *recent) slot(key []byte) *recentSlot {
	return &r.slots[maphash.Bytes(recentSeed, key)%recentSlots]
}

// header returns nil for a key that it does not have.
func (r *recent) header(key []byte) []byte {
	if r.slots == nil {
		return nil
	}
	if slot := r.slot(key); bytes.Equal(slot.key, key) {
		return slot.header[:]
	}
	return nil
}

func (r *recent) add(key, header []byte) {
	if r.slots == nil {
		r.slots = make([]recentSlot, recentSlots)
	}
	slot := r.slot(key)
	slot.key = append(slot.key[:0], key...)
	copy(slot.header[:], header)
}

// update must hear of every change to indexByID. A nil header is a deletion.
func (r *recent) update(key, header []byte) {
	if kept := r.header(key); kept != nil && header == nil {
		r.slot(key).key = nil
	} else {
		copy(kept, header)
	}
}
