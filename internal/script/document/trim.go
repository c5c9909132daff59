package document

import (
	"runtime"
	"unsafe"
	"weak"
)

const (
	// maxPinnedBytes is how much text the exact numbers of dropped documents may keep alive.
	maxPinnedBytes = 8 << 20
	// maxDroppedNumbers is about how many such numbers are remembered.
	maxDroppedNumbers = 100_000
)

// trim keeps a Codec from growing with each document, row or response that one invocation reads.
func (c *Codec) trim() {
	if len(c.members) > keptMembers {
		// The views that are still in use keep the old array.
		c.members = nil
	}
	// The second term keeps the time linear for a script that holds on to everything.
	if len(c.numbers) > maxDroppedNumbers+2*c.keptNumbers {
		c.numbers.dropUnreachable()
		c.keptNumbers = len(c.numbers)
	}
}

// dropUnreachable forgets the numbers that the script no longer has.
func (t *numberTexts) dropUnreachable() {
	texts := make(map[weak.Pointer[uint64]]string, len(*t))
	for box, text := range *t {
		texts[weak.Make((*uint64)(box))] = text
	}
	*t = numberTexts{}
	runtime.GC()
	for pointer, text := range texts {
		if box := pointer.Value(); box != nil {
			(*t)[unsafe.Pointer(box)] = text
		}
	}
}
