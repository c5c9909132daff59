package document

import (
	"cmp"
	"slices"

	"github.com/dop251/goja"

	"millrace/internal/script/jsonscan"
)

// edited reports whether the slot's text may no longer describe it.
func (s *slot) edited() bool {
	_, isObject := s.value.(*goja.Object)
	return s.assigned || s.deleted || isObject
}

// view encodes a view by copying the text of whatever was not edited.
func (e *encoder) view(v *view, self *holder) {
	if v.ensureIndexed(); !e.keepText && !v.inTextOrder() {
		v.expand()
	}
	e.out = append(e.out, '{')
	if !v.expanded {
		e.sparseView(v, self)
	} else {
		for _, name := range v.Keys() {
			if s := v.find(name); s != nil && !s.edited() {
				e.copyMembers(v, v.members[s.member:s.member+1], self)
			} else {
				e.property(name, self.object.Get(name), self)
			}
		}
	}
	e.out = append(e.out, '}')
}

// sparseView copies the runs of members between edits. A toJSON or a getter can
// change the view meanwhile; from then on each value is looked up afresh.
func (e *encoder) sparseView(v *view, self *holder) {
	edits := make([]slot, 0, maxSparseSlots)
	for i := range v.slots {
		if v.slots[i].edited() {
			edits = append(edits, v.slots[i])
		}
	}
	// As unsigned numbers, added slots come last.
	slices.SortStableFunc(edits, func(a, b slot) int { return cmp.Compare(uint32(a.member), uint32(b.member)) })

	version, next := v.version, 0
	membersBefore := func(end int) {
		if run := v.members[next:end]; v.version == version {
			e.copyMembers(v, run, self)
		} else {
			for _, m := range run {
				e.property(v.nameOf(m), self.object.Get(v.nameOf(m)), self)
			}
		}
		next = end
	}
	for _, edit := range edits {
		if edit.member == added {
			membersBefore(len(v.members))
		} else {
			membersBefore(int(edit.member))
			next++
		}
		if edit.deleted {
			continue
		}
		if v.version != version {
			edit.value = self.object.Get(edit.name)
		}
		e.property(edit.name, edit.value, self)
	}
	membersBefore(len(v.members))
}

// copyMembers copies consecutive members, without white space.
func (e *encoder) copyMembers(v *view, run []jsonscan.Member, self *holder) {
	if len(run) == 0 {
		return
	}
	if !e.keepText {
		for _, m := range run {
			start := len(e.out)
			if e.separate(); !e.respell(v.text[m.KeyStart:m.End]) {
				e.out = e.out[:start]
				// The view keeps the value, since each new one would hold its members until the invocation ends.
				e.property(v.nameOf(m), v.Get(v.nameOf(m)), self)
			}
		}
		return
	}
	e.separate()
	text := v.text[run[0].KeyStart:run[len(run)-1].End]
	if v.spaced {
		e.out = jsonscan.AppendCompact(e.out, text)
	} else {
		e.out = append(e.out, text...)
	}
}
