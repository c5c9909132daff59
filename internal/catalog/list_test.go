package catalog

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"millrace/internal/broker/brokertest"
	"millrace/schema"
)

func TestListHasEachKeyOnceWhileKeysAreWritten(t *testing.T) {
	js := brokertest.New(t)
	c, err := Open(t.Context(), js)
	require.NoError(t, err)
	var keys []string
	for i := range 16 {
		keys = append(keys, fmt.Sprint(i))
		require.NoError(t, c.Lanes.Put(t.Context(), keys[i], schema.LaneRecord{}))
	}

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for range 8 {
		writers.Go(func() {
			for ctx.Err() == nil {
				_ = c.Lanes.Put(ctx, keys[rand.N(len(keys))], schema.LaneRecord{})
			}
		})
	}
	for round := range 100 {
		entries, err := c.Lanes.List(ctx, All)
		require.NoError(t, err)
		var listed []string
		for _, entry := range entries {
			listed = append(listed, entry.Key)
		}
		require.ElementsMatch(t, keys, listed, "round %d", round)
	}
}
