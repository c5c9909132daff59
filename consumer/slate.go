package consumer

import (
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/edsrzf/mmap-go"
)

// eventID names an event in every process. It is never zero, and its stateBits are.
type eventID uint64

// idOf holds for every version that stands for the same change, and for a repair, which has no seqno.
// Each request to repeat an event makes a new one of it, which has yet to be convicted.
func idOf(t *task) eventID {
	const odd = 0x9e3779b97f4a7c15
	c := t.change
	cas := c.CAS
	if t.origin.CAS != 0 {
		cas = t.origin.CAS
	}
	id := xxhash.Sum64(c.Key)
	for _, part := range [...]uint64{cas, uint64(c.Collection.ID)<<8 | uint64(c.Op), t.round} {
		id = (id ^ part) * odd
		id ^= id >> 32
	}
	return eventID(id&^stateBits | 1<<63)
}

// state is how an event is running.
type state uint64

const (
	amongOthers state = iota
	// alone has the worker to itself, and aloneWithRoom found most of its memory free too.
	alone
	aloneWithRoom
	// hung will never return.
	hung
	stateBits = 3
)

// phase is the part of a function's code that runs before any event.
type phase uint64

const (
	serving phase = iota
	loading
	deploying
)

// slateSlots is well above the number of invocations that can run at once.
const slateSlots = 2048

// slate is memory that a worker shares with its supervisor, who reads it after the worker's death.
type slate struct {
	mapping mmap.MMap
	*slateWords
}

type slateWords struct {
	phase atomic.Uint64
	// Each slot is zero, or a running event's id plus its state.
	slots [slateSlots]atomic.Uint64
}

const slateBytes = int(unsafe.Sizeof(slateWords{}))

func mapSlate(file *os.File) (*slate, error) {
	mapping, err := mmap.MapRegion(file, slateBytes, mmap.RDWR, 0, 0)
	if err != nil {
		return nil, fmt.Errorf("map shared memory: %w", err)
	}
	return &slate{mapping, (*slateWords)(unsafe.Pointer(&mapping[0]))}, nil
}

func (s *slate) unmap() { _ = s.mapping.Unmap() }

// write takes a slot, which storing zero gives back.
func (s *slateWords) write(id eventID, how state) *atomic.Uint64 {
	for i := uint64(id) / (stateBits + 1); ; i++ {
		if slot := &s.slots[i%slateSlots]; slot.CompareAndSwap(0, uint64(id)|uint64(how)) {
			return slot
		}
	}
}

// read returns the running events. One that has two slots gets the graver state.
func (s *slateWords) read() map[eventID]state {
	events := map[eventID]state{}
	for i := range s.slots {
		if word := s.slots[i].Load(); word != 0 {
			id := eventID(word &^ stateBits)
			events[id] = max(events[id], state(word&stateBits))
		}
	}
	return events
}
