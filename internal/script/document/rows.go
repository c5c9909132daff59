package document

import (
	"runtime"
	"unsafe"
	"weak"

	"millrace/internal/script/jsonscan"
)

const (
	// maxPinnedBytes is how much text the exact numbers of dropped rows may keep alive.
	maxPinnedBytes = 8 << 20
	// numberBytes is about what it takes to remember one number.
	numberBytes = 64
)

// RowTrimmer keeps a Codec from growing with each of the rows that one invocation streams.
type RowTrimmer struct{ pinned, numbers, kept int }

// Trim is called before each row is decoded.
func (t *RowTrimmer) Trim(c *Codec, rowBytes int) {
	if len(c.members) > keptMembers {
		// The views that are still in use keep the old array.
		c.members = make([]jsonscan.Member, 0, 2*keptMembers)
	}
	if added := len(c.numbers) - t.numbers; added > 0 {
		t.pinned += rowBytes + added*numberBytes
	}
	// The second term keeps the time linear for a script that holds on to every row.
	if t.pinned > maxPinnedBytes+t.kept*numberBytes {
		c.numbers.dropUnreachable()
		t.pinned, t.kept = 0, len(c.numbers)
	}
	t.numbers = len(c.numbers)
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
