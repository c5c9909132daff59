package holdback

import (
	"context"
	"errors"

	"millrace/internal/store"
	"millrace/schema"
)

// Watched is a Store that tells in detail what one handler at a time does with it.
type Watched struct {
	*Store
	// Wrote is given the versions around each write to a document. before may be nil, and either a tombstone.
	Wrote func(before, after *schema.Change)
	// Queried is given each query, whether it is run or not.
	Queried func(*store.Query)
	// NoTimers spares the database the reading of timers, for which it may not be ready.
	NoTimers bool
}

// Imagine makes a version the current one, with its own CAS.
func (s *Store) Imagine(version *schema.Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent[address{version.Collection.Keyspace, string(version.Key)}] = version
}

// Documents implements store.Store.
func (w *Watched) Documents(ctx context.Context, keyspace schema.Keyspace) (store.Documents, error) {
	stored, err := w.database.Documents(ctx, keyspace)
	return watchedDocuments{&documents{w.Store, keyspace, stored}, w}, err
}

type watchedDocuments struct {
	*documents
	watched *Watched
}

func (d watchedDocuments) Write(ctx context.Context, w store.Write) (uint64, error) {
	before, err := d.Current(ctx, w.Key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return 0, err
	}
	cas, err := d.store.write(address{d.keyspace, string(w.Key)}, before, &w)
	if err == nil {
		d.watched.Wrote(before, d.held(w.Key))
	}
	return cas, err
}

// Queries implements store.Store.
func (w *Watched) Queries(ctx context.Context, keyspace schema.Keyspace) (store.Queries, error) {
	queries, err := w.Store.Queries(ctx, keyspace)
	return watchedQueries{queries, w}, err
}

type watchedQueries struct {
	store.Queries
	watched *Watched
}

func (w watchedQueries) Query(ctx context.Context, q *store.Query) (store.Rows, error) {
	w.watched.Queried(q)
	return w.Queries.Query(ctx, q)
}

// Timers implements store.TimerKeeper.
func (w *Watched) Timers(metadata schema.Keyspace) store.Timers {
	if w.NoTimers {
		return heldTimers{noTimers{}, w.Store, metadata}
	}
	return w.Store.Timers(metadata)
}

// noTimers serves only what a documents asks of the records behind it.
type noTimers struct{ store.Timers }

func (noTimers) Records(context.Context) (store.Documents, error) { return noDocuments{}, nil }

type noDocuments struct{ store.Documents }

func (noDocuments) Get(context.Context, []byte) (store.Document, error) {
	return store.Document{}, store.ErrNotFound
}

func (noDocuments) Lookup(context.Context, []byte, []store.Path) (store.Document, error) {
	return store.Document{}, store.ErrNotFound
}

func (noDocuments) Current(context.Context, []byte) (*schema.Change, error) {
	return nil, store.ErrNotFound
}
