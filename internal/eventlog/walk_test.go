package eventlog

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func TestASlowWalkIsNotAbandoned(t *testing.T) {
	defer func(usual time.Duration) { abandonAfter = usual }(abandonAfter)
	abandonAfter = 300 * time.Millisecond
	lane := newLane(t)
	fill(t, lane, slices.Repeat([]int{400 << 10}, 12)...)
	reached, err := lane.WalkSlowly(t.Context(), "test", schema.Place{}, func(delivery Delivery) bool {
		if delivery.Seq == 1 {
			// The server adds up to a second.
			time.Sleep(abandonAfter + 1200*time.Millisecond)
		}
		return true
	})
	require.NoError(t, err)
	assert.EqualValues(t, 12, reached)
}
