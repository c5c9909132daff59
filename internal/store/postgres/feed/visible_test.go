package feed

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAViewHoldsAcrossWraparound(t *testing.T) {
	v := view{Next: 10, Running: []uint32{math.MaxUint32 - 1, 5}, End: 1000}
	for xid, seen := range map[uint32]bool{math.MaxUint32 - 1: false, math.MaxUint32: true, 5: false, 9: true, 10: false, 11: false} {
		assert.Equal(t, seen, v.sees(transaction{seq: 1000, xid: xid}), xid)
	}
	assert.False(t, v.sees(transaction{seq: 1 << 40, xid: 1<<31 + 20}), "it began two billion transactions later")

	assert.True(t, v.includes(&view{Next: math.MaxUint32 - 1}))
	assert.True(t, v.includes(&view{Next: 7, Running: []uint32{math.MaxUint32 - 1, 5, 6}}))
	assert.False(t, v.includes(&view{Next: math.MaxUint32}))
	assert.False(t, v.includes(&view{Next: 11, Running: v.Running}))
}
