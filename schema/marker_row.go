package schema

import (
	"fmt"
	"math/bits"
)

// Xattrs gives the version of a row that has this CAS the marker that a document would carry.
func (m Mark) Xattrs(cas uint64) Xattrs {
	marker := m.AppendJSON(nil)
	marker = fmt.Appendf(marker[:len(marker)-1], `,"cas":"0x%016x"}`, bits.ReverseBytes64(cas))
	return Xattrs(nil).Append(MarkerXattr, marker)
}
