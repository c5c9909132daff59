package consumer

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"millrace/internal/store"
	"millrace/schema"
)

// entryOverhead is about what the cache spends on an entry, besides its key and body.
const entryOverhead = 320

// documentCache holds the results of cached reads for all of a worker's runtimes.
// A write evicts its key once the store has answered.
type documentCache struct {
	settings schema.Settings
	// entries is nil until the first cached read, so that other functions' writes cost nothing.
	entries atomic.Pointer[otter.Cache[cacheKey, *cacheEntry]]
	create  sync.Once
}

type cacheKey struct {
	keyspace schema.Keyspace
	key      string
}

// cacheEntry is a document, or else keeps its place while it is read. It never changes.
type cacheEntry struct {
	document store.Document
	filled   bool
}

func (c *documentCache) open() *otter.Cache[cacheKey, *cacheEntry] {
	c.create.Do(func() {
		age := time.Duration(c.settings.Int("bucket_cache_age")) * time.Millisecond
		c.entries.Store(otter.Must(&otter.Options[cacheKey, *cacheEntry]{
			MaximumWeight:    uint64(c.settings.Int("bucket_cache_size")),
			ExpiryCalculator: otter.ExpiryWriting[cacheKey, *cacheEntry](age),
			Weigher: func(at cacheKey, entry *cacheEntry) uint32 {
				return uint32(entryOverhead + len(at.key) + len(entry.document.Body))
			},
		}))
	})
	return c.entries.Load()
}

func (c *documentCache) get(keyspace schema.Keyspace, key string) (doc store.Document, hit bool) {
	if entry, ok := c.open().GetIfPresent(cacheKey{keyspace, key}); ok {
		return entry.document, entry.filled
	}
	return doc, false
}

// fill keeps what read returns, unless the key was evicted meanwhile: it may then be older than a write.
func (c *documentCache) fill(keyspace schema.Keyspace, key string, read func() (store.Document, error)) (store.Document, error) {
	// The handler's string may be a small part of a large document.
	entries, at := c.open(), cacheKey{keyspace, strings.Clone(key)}
	place, _ := entries.SetIfAbsent(at, &cacheEntry{})
	doc, err := read()
	entries.ComputeIfPresent(at, func(present *cacheEntry) (*cacheEntry, otter.ComputeOp) {
		switch {
		case present != place:
			return nil, otter.CancelOp
		case err != nil:
			return nil, otter.InvalidateOp
		}
		return &cacheEntry{doc, true}, otter.WriteOp
	})
	return doc, err
}

func (c *documentCache) evict(keyspace schema.Keyspace, key []byte) {
	if entries := c.entries.Load(); entries != nil {
		entries.Invalidate(cacheKey{keyspace, string(key)})
	}
}
