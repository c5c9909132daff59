package couchbase

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/couchbase/gocbcore/v10"

	"millrace/internal/store"
	"millrace/schema"
)

// feed is a set of DCP streams, with the collection names that they share.
type feed struct {
	source *source
	filter *gocbcore.OpenStreamFilterOptions
	// open ends when the feed is closed, or its bucket is gone.
	open context.Context
	stop context.CancelCauseFunc

	newest  shared[*line]
	lines   atomic.Int32
	running sync.WaitGroup

	// Names are kept after a drop, for vBuckets that lag. Ids are never reused.
	mu     sync.RWMutex
	scopes map[uint32]string
	// collections has nil for one that is outside the keyspace, or was dropped before its name was learnt.
	collections map[uint32]*schema.Collection
}

// OpenFeed dials first: a new connection is told why it is refused, where an old one only times out.
func (s *source) OpenFeed(ctx context.Context) (store.Feed, error) {
	f := &feed{source: s, scopes: map[uint32]string{}, collections: map[uint32]*schema.Collection{}}
	f.open, f.stop = context.WithCancelCause(s.lasts)
	defer context.AfterFunc(ctx, func() { f.stop(context.Cause(ctx)) })()
	_, err := f.newestLine()
	var m manifest
	if err == nil {
		m, err = f.learnNames()
	}
	if err == nil {
		f.filter, err = m.filter(s.keyspace)
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

func (f *feed) Close() error {
	f.stop(gocbcore.ErrShutdown)
	defer f.running.Wait()
	return f.newest.close()
}

func (f *feed) learnNames() (manifest, error) {
	m, err := f.source.manifest(f.open)
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.Copy(f.scopes, m.scopes)
	for _, collection := range m.collections {
		f.want(collection)
	}
	return m, err
}

func (f *feed) want(collection schema.Collection) {
	if !covers(f.source.keyspace, collection.Keyspace) {
		f.collections[collection.ID] = nil
	} else if f.collections[collection.ID] == nil {
		f.collections[collection.ID] = &collection
	}
}

func (f *feed) addScope(id uint32, name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.scopes[id] = name
}

func (f *feed) addCollection(scopeID, id uint32, name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if scope, ok := f.scopes[scopeID]; ok {
		f.want(schema.Collection{Keyspace: schema.NewKeyspace(f.source.keyspace.Bucket, scope, name), ID: id})
	}
}

// collection returns nil for one whose changes are not wanted. It may ask the server:
// a stream can start past the creation of a collection that is newer than the feed.
func (f *feed) collection(id uint32) (*schema.Collection, error) {
	f.mu.RLock()
	collection, known := f.collections[id]
	f.mu.RUnlock()
	if known {
		return collection, nil
	}
	if _, err := f.learnNames(); err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	collection = f.collections[id]
	f.collections[id] = collection
	return collection, nil
}
