package scheduler

import (
	"slices"

	"millrace/schema"
)

// index orders timers by when each is next to be offered. It holds nothing else of
// them and no pointers, so that a timer costs under 100 bytes and no collection time.
type index struct {
	// entries is a heap, with four children to a node since each move is a write to places,
	// which finds an id in it.
	entries []entry
	places  map[schema.TimerID]uint32
}

type entry struct {
	// at is in Unix milliseconds.
	at int64
	id schema.TimerID
}

// smallIndex is a size that is not worth shrinking.
const smallIndex = 1024

// set adds a timer or moves it.
func (x *index) set(id schema.TimerID, at int64) {
	place, known := x.places[id]
	if !known {
		if x.places == nil {
			x.places = map[schema.TimerID]uint32{}
		}
		place = uint32(len(x.entries))
		x.entries = append(x.entries, entry{})
	}
	x.settle(int(place), entry{at, id})
}

func (x *index) remove(id schema.TimerID) {
	place, known := x.places[id]
	if !known {
		return
	}
	delete(x.places, id)
	last := len(x.entries) - 1
	moved := x.entries[last]
	if x.entries = x.entries[:last]; int(place) < last {
		x.settle(int(place), moved)
	}
	if len(x.entries) < cap(x.entries)/4 && cap(x.entries) > smallIndex {
		// A map never gives memory back.
		x.entries, x.places = slices.Clone(x.entries), make(map[schema.TimerID]uint32, len(x.entries))
		for place, e := range x.entries {
			x.places[e.id] = uint32(place)
		}
	}
}

// first returns the earliest entry.
func (x *index) first() (e entry, ok bool) {
	if len(x.entries) == 0 {
		return e, false
	}
	return x.entries[0], true
}

func (x *index) Len() int { return len(x.entries) }

// settle puts e where it belongs, given a place that is free.
func (x *index) settle(free int, e entry) {
	const children = 4
	fill := func(from int) {
		x.put(free, x.entries[from])
		free = from
	}
	for free > 0 && x.entries[(free-1)/children].at > e.at {
		fill((free - 1) / children)
	}
	for first := children*free + 1; first < len(x.entries); first = children*free + 1 {
		earliest := first
		for child := first + 1; child < min(first+children, len(x.entries)); child++ {
			if x.entries[child].at < x.entries[earliest].at {
				earliest = child
			}
		}
		if x.entries[earliest].at >= e.at {
			break
		}
		fill(earliest)
	}
	x.put(free, e)
}

func (x *index) put(place int, e entry) { x.entries[place], x.places[e.id] = e, uint32(place) }
