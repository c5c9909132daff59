package couchbase

import (
	"context"
	"sync"

	"github.com/couchbase/gocbcore/v10"

	"millrace/internal/store"
	"millrace/schema"
)

// feed is one DCP connection, with the collection names that its streams share.
type feed struct {
	source *source
	agent  *gocbcore.DCPAgent
	filter *gocbcore.OpenStreamFilterOptions
	// answering ends when a connection goes silent, or the feed is closed.
	answering context.Context
	stop      context.CancelCauseFunc

	// Names are kept after a drop, for vBuckets that lag. Ids are never reused.
	mu     sync.RWMutex
	scopes map[uint32]string
	wanted map[uint32]*schema.Collection
}

// OpenFeed dials first: a new connection is told why it is refused, where an old one only times out.
func (s *source) OpenFeed(ctx context.Context) (store.Feed, error) {
	agent, err := s.dialDCP(ctx, dcpWindow)
	if err != nil {
		return nil, err
	}
	m, err := s.manifest(ctx)
	f := &feed{source: s, agent: agent, scopes: m.scopes, wanted: map[uint32]*schema.Collection{}}
	if err == nil {
		f.filter, err = m.filter(s.keyspace)
	}
	if err != nil {
		_ = hangUp(agent)
		return nil, err
	}
	for _, collection := range m.collections {
		f.want(collection)
	}
	f.answering, f.stop = context.WithCancelCause(s.lasts)
	go func() { f.stop(f.awaitSilence(f.answering)) }()
	return f, nil
}

func (f *feed) Close() error {
	f.stop(gocbcore.ErrShutdown)
	return hangUp(f.agent)
}

func (f *feed) want(collection schema.Collection) {
	if covers(f.source.keyspace, collection.Keyspace) && f.wanted[collection.ID] == nil {
		f.wanted[collection.ID] = &collection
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

// collection returns nil for one that is outside the keyspace, or was dropped before the feed opened.
func (f *feed) collection(id uint32) *schema.Collection {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.wanted[id]
}
