package timers

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func TestSoonestKeepsAStartOfTheSortedTimersWithinItsLimits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		soonest := Soonest{MaxCount: 1 + random.IntN(30), MaxBytes: 100 + random.IntN(1000)}
		var all []*schema.Timer
		for _, due := range random.Perm(1 + random.IntN(300)) {
			timer := &schema.Timer{Due: int64(due), Context: make([]byte, random.IntN(100))}
			all = append(all, timer)
			soonest.Add(timer)
			require.LessOrEqual(t, len(soonest.kept), 2*soonest.MaxCount)
			require.LessOrEqual(t, soonest.bytes, 2*soonest.MaxBytes)
		}
		slices.SortFunc(all, byDue)
		fit := 0
		for room := soonest.MaxBytes; fit < min(len(all), soonest.MaxCount) && size(all[fit]) <= room; fit++ {
			room -= size(all[fit])
		}
		require.Equal(t, all[:fit], soonest.Sorted())
		require.Equal(t, len(all), soonest.Total)
	}
}
