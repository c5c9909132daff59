package document

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/dop251/goja"

	"millrace/internal/script/jsonscan"
)

const (
	// A view expands once it has this many slots or has searched its members this
	// often, so that no access pattern takes quadratic time.
	maxSparseSlots    = 16
	maxSparseSearches = 40

	// added is the member of a slot whose property is not in the text.
	added = -1
)

// view is a JavaScript object that reads its properties from JSON text on demand.
//
// It starts sparse: slots holds only the properties that the script has touched,
// and the rest are found by searching members. Once expanded, slots holds every
// property in creation order, and byName indexes them if there are many.
type view struct {
	codec *Codec
	text  string
	// members is borrowed from the codec, and is valid only while epoch is the codec's.
	members []jsonscan.Member
	epoch   uint64
	slots   []slot
	byName  map[string]int
	// absent is the last name that no member had: goja asks twice for each new property.
	absent string

	// version changes whenever a property is decoded, set or deleted.
	version    uint32
	searches   uint8
	level      uint8
	expanded   bool
	spaced     bool
	escapedKey bool
	firstSlots [3]slot
}

type slot struct {
	name string
	// value is nil until the member's text is decoded.
	value    goja.Value
	member   int32
	assigned bool
	deleted  bool
}

func (c *Codec) newView(text string, level uint8) *view {
	v := &view{codec: c, text: text, level: level}
	v.slots = v.firstSlots[:0]
	return v
}

// index lists the members and returns the object's length, or jsonscan.Invalid.
func (v *view) index() int {
	c := v.codec
	s := jsonscan.Scanner{Text: v.text}
	first := len(c.members)
	end := s.Members(0, &c.members)
	if end != jsonscan.Invalid {
		v.text, v.members, v.epoch = v.text[:end], c.members[first:], c.epoch
		v.spaced, v.escapedKey = s.Spaced, s.EscapedKey
	}
	return end
}

func (v *view) ensureIndexed() {
	if v.epoch != v.codec.epoch {
		v.index()
	}
}

func (v *view) nameOf(m jsonscan.Member) string { return jsonscan.Unquote(v.text[m.KeyStart:m.KeyEnd]) }

// find returns the live slot for name, or nil. The pointer is good until the next find.
func (v *view) find(name string) *slot {
	v.ensureIndexed()
	if s := v.lastSlot(name); s != nil && !s.deleted {
		return s
	} else if s != nil || v.expanded {
		return nil
	}
	member, ok := v.search(name)
	if !ok {
		v.expand()
		return v.find(name)
	}
	if member == added {
		return nil
	}
	v.slots = append(v.slots, slot{name: name, member: member})
	return &v.slots[len(v.slots)-1]
}

// lastSlot returns the latest slot with that name, which may be deleted, or nil.
func (v *view) lastSlot(name string) *slot {
	if v.byName != nil {
		if i, ok := v.byName[name]; ok {
			return &v.slots[i]
		}
		return nil
	}
	for i := len(v.slots) - 1; i >= 0; i-- {
		if s := &v.slots[i]; s.name == name {
			return s
		}
	}
	return nil
}

// search returns the one member with that name, or added. It is not ok when the
// view has to expand, as it must for a duplicate, so that no stale twin is written.
func (v *view) search(name string) (member int32, ok bool) {
	if name == v.absent && name != "" {
		return added, true
	}
	v.searches++
	if v.escapedKey || v.searches > maxSparseSearches || len(v.slots) >= maxSparseSlots {
		return added, false
	}
	member = added
	size := uint32(len(name) + len(`""`))
	for i, m := range v.members {
		if m.KeyEnd-m.KeyStart == size && v.text[m.KeyStart+1:m.KeyEnd-1] == name {
			if member != added {
				return added, false
			}
			member = int32(i)
		}
	}
	if member == added {
		v.absent = name
	}
	return member, true
}

func (v *view) expand() {
	v.ensureIndexed()
	if v.expanded {
		return
	}
	touched := v.slots
	v.expanded, v.slots = true, make([]slot, 0, len(v.members)+len(touched))
	for i, m := range v.members {
		name := v.nameOf(m)
		if twin := v.lastSlot(name); twin != nil {
			twin.member = int32(i)
		} else {
			v.add(slot{name: name, member: int32(i)})
		}
	}
	for _, s := range touched {
		if s.member == added {
			v.add(s)
		} else {
			*v.lastSlot(s.name) = s
		}
	}
}

func (v *view) add(s slot) {
	v.slots = append(v.slots, s)
	if v.byName != nil {
		v.byName[s.name] = len(v.slots) - 1
	} else if v.expanded && len(v.slots) > maxSparseSlots {
		v.byName = make(map[string]int, cap(v.slots))
		for i := range v.slots {
			v.byName[v.slots[i].name] = i
		}
	}
}

// Get implements goja.DynamicObject.
func (v *view) Get(name string) goja.Value {
	s := v.find(name)
	if s == nil {
		return nil
	}
	if s.value == nil {
		v.version++
		s.value = v.valueOf(v.members[s.member])
	}
	return s.value
}

// valueOf builds a member's value anew.
func (v *view) valueOf(m jsonscan.Member) goja.Value {
	text := v.text[m.Start:m.End]
	if text[0] == '{' && v.level+1 < maxViewLevels {
		return v.codec.vm.NewDynamicObject(v.codec.newView(text, v.level+1))
	}
	value, _ := v.codec.decode(&jsonscan.Scanner{Text: text}, 0, v.level+1)
	return value
}

// Has implements goja.DynamicObject.
func (v *view) Has(name string) bool { return v.find(name) != nil }

// Set implements goja.DynamicObject.
func (v *view) Set(name string, value goja.Value) bool {
	v.version++
	if s := v.find(name); s != nil {
		s.value, s.assigned = value, true
		return true
	}
	if arrayIndex(name) != notAnIndex || len(v.slots) >= maxSparseSlots {
		v.expand()
	}
	v.add(slot{name: name, value: value, member: added, assigned: true})
	return true
}

// Delete implements goja.DynamicObject.
func (v *view) Delete(name string) bool {
	if s := v.find(name); s != nil {
		v.version++
		s.value, s.deleted = nil, true
	}
	return true
}

// Keys implements goja.DynamicObject: array indexes ascending, then creation order.
func (v *view) Keys() []string {
	v.expand()
	names := make([]string, 0, len(v.slots))
	hasIndex := false
	for _, s := range v.slots {
		if !s.deleted {
			names = append(names, s.name)
			hasIndex = hasIndex || arrayIndex(s.name) != notAnIndex
		}
	}
	if hasIndex {
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(arrayIndex(a), arrayIndex(b)) })
	}
	return names
}

const notAnIndex = math.MaxUint32

func arrayIndex(name string) uint32 {
	if name == "" || name[0]-'0' > 9 || name[0] == '0' && len(name) > 1 {
		return notAnIndex
	}
	index, err := strconv.ParseUint(name, 10, 32)
	if err != nil {
		return notAnIndex
	}
	return uint32(index)
}
