package scheduler

import (
	"container/heap"
	"slices"

	"millrace/schema"
)

// index orders timers by when each is next to be offered. It holds nothing else of
// them and no pointers, so that a timer costs under 100 bytes and no collection time.
type index struct {
	// entries is a heap, and places finds an id in it.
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
		x.entries, x.places[id] = append(x.entries, entry{id: id}), place
	}
	x.entries[place].at = at
	heap.Fix(x, int(place))
}

func (x *index) remove(id schema.TimerID) {
	place, known := x.places[id]
	if !known {
		return
	}
	heap.Remove(x, int(place))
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

// Len and the next four are heap.Interface.
func (x *index) Len() int { return len(x.entries) }

func (x *index) Less(i, j int) bool { return x.entries[i].at < x.entries[j].at }

func (x *index) Swap(i, j int) {
	x.entries[i], x.entries[j] = x.entries[j], x.entries[i]
	x.places[x.entries[i].id], x.places[x.entries[j].id] = uint32(i), uint32(j)
}

func (*index) Push(any) { panic("set adds entries without boxing them") }

func (x *index) Pop() any {
	last := len(x.entries) - 1
	delete(x.places, x.entries[last].id)
	x.entries = x.entries[:last]
	return nil
}
