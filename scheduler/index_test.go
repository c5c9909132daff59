package scheduler

import (
	"encoding/binary"
	"flag"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

var mostTimers = flag.Int("timers", 1_000_000, "how many timers the test of memory holds")

func numbered(n int) (id schema.TimerID) {
	binary.LittleEndian.PutUint64(id[:], uint64(n))
	return id
}

func TestIndexAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	var x index
	model := map[schema.TimerID]int64{}
	for step := range 60_000 {
		id := numbered(random.IntN(5000))
		// It grows, and then shrinks enough to be rebuilt.
		if random.IntN(20_000) > step%30_000 {
			model[id] = random.Int64N(1000) - 500
			x.set(id, model[id])
		} else {
			delete(model, id)
			x.remove(id)
		}
		require.Equal(t, len(model), x.Len())
		if first, ok := x.first(); ok && step%50 == 0 {
			require.Equal(t, slices.Min(slices.Collect(maps.Values(model))), first.at)
			require.Equal(t, model[first.id], first.at)
		}
	}
	assert.Less(t, cap(x.entries), 2500)
}

func liveBytes() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAPendingTimerCostsAtMost100Bytes(t *testing.T) {
	var q queue
	before, worst := liveBytes(), 0
	for n := 1; n <= *mostTimers; n++ {
		q.set(numbered(n), rand.Int64(), false)
		if n%(*mostTimers/20) == 0 {
			worst = max(worst, (liveBytes()-before)/n)
		}
	}
	t.Logf("%d bytes each for %d timers, and at most %d on the way", (liveBytes()-before) / *mostTimers, q.timers.Len(), worst)
	assert.LessOrEqual(t, worst, 100)
	runtime.KeepAlive(&q)
}
