// Package holdback runs handlers without their side effects, and tells what those would have been.
//
// NewStore keeps writes from a database, and Everything and Curl wrap a handler's
// host. What lies between, such as the guard, works as it does for real.
package holdback

import (
	"context"
	"errors"
	"io"
	"sync"

	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/schema"
)

const (
	// firstVersion is above every real CAS and seqno, so a held version is the newer one.
	firstVersion = 1 << 63
	// A Store remembers at least the last generationBytes of writes, and at most twice that.
	generationBytes = 32 << 20
	versionOverhead = 300
)

// Store reads from a database and never changes it. Its own later reads see its writes.
type Store struct {
	database store.Store

	mu            sync.Mutex
	recent, older map[address]*schema.Change
	recentBytes   int
	keptBytes     int
	versions      uint64
}

type address struct {
	keyspace schema.Keyspace
	key      string
}

// NewStore takes over a database, which its Close closes.
func NewStore(database store.Store) *Store {
	return &Store{database: database, keptBytes: generationBytes, recent: map[address]*schema.Change{}}
}

// Keeping makes a new Store remember about so many bytes of writes.
func (s *Store) Keeping(bytes int) *Store {
	s.keptBytes = bytes
	return s
}

// Keyspaces implements store.Store.
func (s *Store) Keyspaces(ctx context.Context) ([]schema.Keyspace, error) {
	return s.database.Keyspaces(ctx)
}

// CreateKeyspace implements store.Store, by refusing.
func (*Store) CreateKeyspace(context.Context, schema.Keyspace) error { return errors.ErrUnsupported }

// CheckKeyspace implements store.Store.
func (s *Store) CheckKeyspace(ctx context.Context, keyspace schema.Keyspace) error {
	return s.database.CheckKeyspace(ctx, keyspace)
}

// Source implements store.Store. It shows no held write.
func (s *Store) Source(ctx context.Context, keyspace schema.Keyspace) (store.Source, error) {
	return s.database.Source(ctx, keyspace)
}

// Close implements store.Store.
func (s *Store) Close() error { return s.database.Close() }

// Timers implements store.TimerKeeper.
func (s *Store) Timers(metadata schema.Keyspace) store.Timers {
	return heldTimers{store.TimersIn(s.database, metadata), s, metadata}
}

type heldTimers struct {
	store.Timers
	held     *Store
	keyspace schema.Keyspace
}

func (t heldTimers) Records(ctx context.Context) (store.Documents, error) {
	stored, err := t.Timers.Records(ctx)
	return &documents{t.held, t.keyspace, stored}, err
}

// Documents implements store.Store.
func (s *Store) Documents(ctx context.Context, keyspace schema.Keyspace) (store.Documents, error) {
	stored, err := s.database.Documents(ctx, keyspace)
	return &documents{s, keyspace, stored}, err
}

// Queries implements store.Store. A query that may write is not run and has no rows; others see no held write.
func (s *Store) Queries(ctx context.Context, keyspace schema.Keyspace) (store.Queries, error) {
	queries, err := s.database.Queries(ctx, keyspace)
	return readingQueries{queries}, err
}

// OnPostgres serves store.OnPostgres.
func (s *Store) OnPostgres(bucket string) bool { return store.OnPostgres(s.database, bucket) }

type readingQueries struct{ store.Queries }

func (r readingQueries) Query(ctx context.Context, q *store.Query) (store.Rows, error) {
	if q.MayWrite {
		return noRows{}, nil
	}
	q.ReadOnly = true
	return r.Queries.Query(ctx, q)
}

type noRows struct{}

func (noRows) Next() ([][]byte, error) { return nil, io.EOF }
func (noRows) Close()                  {}

// held needs the lock. It returns nil for a document that has not been written, or has been forgotten.
func (s *Store) held(at address) *schema.Change {
	if version := s.recent[at]; version != nil {
		return version
	}
	return s.older[at]
}

// write makes the next version from the held one, or else from stored.
func (s *Store) write(at address, stored *schema.Change, w *store.Write) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if version := s.held(at); version != nil {
		stored = version
	}
	s.versions++
	version, err := couchbase.ImitateWrite(stored, w, firstVersion+s.versions, firstVersion+s.versions)
	if err != nil {
		return 0, err
	}
	if s.recentBytes += version.Size() + versionOverhead; s.recentBytes > s.keptBytes {
		s.recent, s.older, s.recentBytes = map[address]*schema.Change{}, s.recent, version.Size()
	}
	s.recent[at] = version
	return version.CAS, nil
}

type documents struct {
	store    *Store
	keyspace schema.Keyspace
	stored   store.Documents
}

func (d *documents) held(key []byte) *schema.Change {
	d.store.mu.Lock()
	defer d.store.mu.Unlock()
	return d.store.held(address{d.keyspace, string(key)})
}

func (d *documents) Get(ctx context.Context, key []byte) (store.Document, error) {
	if version := d.held(key); version != nil {
		return couchbase.ImitateLookup(version, nil)
	}
	return d.stored.Get(ctx, key)
}

func (d *documents) Lookup(ctx context.Context, key []byte, paths []store.Path) (store.Document, error) {
	if version := d.held(key); version != nil {
		return couchbase.ImitateLookup(version, paths)
	}
	return d.stored.Lookup(ctx, key, paths)
}

func (d *documents) Current(ctx context.Context, key []byte) (*schema.Change, error) {
	if version := d.held(key); version != nil {
		return new(*version), nil
	}
	return d.stored.Current(ctx, key)
}

func (d *documents) Write(ctx context.Context, w store.Write) (uint64, error) {
	before, err := d.Current(ctx, w.Key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return 0, err
	}
	return d.store.write(address{d.keyspace, string(w.Key)}, before, &w)
}

func (d *documents) Send(w store.Write, done func(uint64, error)) {
	go func() { done(d.Write(context.Background(), w)) }()
}
