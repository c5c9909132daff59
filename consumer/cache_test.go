package consumer

import (
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/schema"
)

var cached = schema.NewKeyspace("b", "", "")

func TestACachedReadIsNeverOlderThanAnAnsweredWrite(t *testing.T) {
	c := &documentCache{settings: schema.Settings{"bucket_cache_age": 3600e3}}
	var version atomic.Uint64
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 500 {
				wrote := version.Add(1)
				c.evict(cached, []byte("k"))
				doc, hit := c.get(cached, "k")
				if !hit {
					doc, _ = c.fill(cached, "k", func() (store.Document, error) {
						defer runtime.Gosched()
						return store.Document{CAS: version.Load()}, nil
					})
				}
				assert.GreaterOrEqual(t, doc.CAS, wrote)
			}
		})
	}
	group.Wait()
}

func TestAReadThatAWriteOvertookIsNotKept(t *testing.T) {
	c := &documentCache{}
	_, err := c.fill(cached, "k", func() (store.Document, error) {
		c.evict(cached, []byte("k"))
		return store.Document{}, nil
	})
	require.NoError(t, err)
	_, hit := c.get(cached, "k")
	assert.False(t, hit)
}

func TestTheCacheKeepsToItsSizeAndAge(t *testing.T) {
	held := func(c *documentCache) (hits int) {
		for i := range 100 {
			if _, hit := c.get(cached, strconv.Itoa(i)); hit {
				hits++
			}
		}
		return hits
	}
	filled := func(age float64) *documentCache {
		c := &documentCache{settings: schema.Settings{"bucket_cache_size": float64(20 << 20), "bucket_cache_age": age}}
		large := store.Document{Body: make([]byte, 1<<20)}
		for i := range 100 {
			_, _ = c.fill(cached, strconv.Itoa(i), func() (store.Document, error) { return large, nil })
		}
		c.open().CleanUp()
		return c
	}
	assert.InDelta(t, 15, held(filled(3600e3)), 5)
	brief := filled(10)
	assert.Eventually(t, func() bool { return held(brief) == 0 }, 10*time.Second, 5*time.Millisecond)
}
