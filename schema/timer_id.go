package schema

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"sync"
)

// TimerPrefix begins the key of every timer's record. The deployment's id and the timer's follow.
const TimerPrefix = "millrace::timer::"

// TimerID names a timer within its deployment. It is stored in keys, so the recipe must not change.
type TimerID [12]byte

// NewTimerID needs a callback whose name has no colon.
//
// A reference is often the key of the event's document, and events come in runs of one vBucket.
// So the last two bytes are not hashed, but chosen to keep the records of references that share
// a vBucket in one vBucket too, where the store can write and stream them as a run.
func NewTimerID(callback, reference string) TimerID {
	var id TimerID
	const hashed = len(id) - 2
	text := append(append(append(make([]byte, 0, max(len(callback)+1+len(reference), 2*len(id))), callback...), ':'), reference...)
	sum, wanted := sha256.Sum256(text), vBucketBits(text[len(callback)+1:])
	copy(id[:hashed], sum[:])
	binary.BigEndian.PutUint16(id[hashed:], endings()[wanted^vBucketBits(hex.AppendEncode(text[:0], id[:]))])
	return id
}

func vBucketBits(key []byte) uint16 { return VBucketOf(key, MostVBuckets) }

// endings has, for each set of vBucketBits, the least ending that flips them by taking the place of 0000.
// A CRC is linear, so that is the same whatever comes before it.
var endings = sync.OnceValue(func() *[MostVBuckets]uint16 {
	var table [MostVBuckets]uint16
	for ending := 1<<16 - 1; ending >= 0; ending-- {
		digits := hex.AppendEncode(nil, binary.BigEndian.AppendUint16(nil, uint16(ending)))
		table[vBucketBits(digits)^vBucketBits([]byte("0000"))] = uint16(ending)
	}
	return &table
})

// Key is that of the timer's record.
func (id TimerID) Key(deployment string) []byte {
	key := make([]byte, 0, len(TimerPrefix)+len(deployment)+2+2*len(id))
	return hex.AppendEncode(append(append(append(key, TimerPrefix...), deployment...), "::"...), id[:])
}

// ParseTimerKey undoes Key. The deployment points into key.
func ParseTimerKey(key []byte) (deployment []byte, id TimerID, ok bool) {
	rest, ok := bytes.CutPrefix(key, []byte(TimerPrefix))
	deployment, digits, _ := bytes.Cut(rest, []byte("::"))
	if !ok || len(digits) != 2*len(id) {
		return nil, id, false
	}
	_, err := hex.Decode(id[:], digits)
	return deployment, id, err == nil
}
