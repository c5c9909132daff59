package catalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/tasks"
	"millrace/schema"
)

var (
	// ErrNotFound is a key that has no record.
	ErrNotFound = errors.New("no such record")
	// ErrConflict is a record that someone else wrote first.
	ErrConflict = errors.New("record was changed meanwhile")
	// Unchanged, returned from an edit, ends Modify with no write and no error.
	Unchanged = errors.New("record needs no change") //nolint:staticcheck // A signal like fs.SkipDir.
)

// Table is the records of one type, under one key prefix.
type Table[T any] struct {
	kv     bucket
	prefix string
}

// Entry is a record with the revision that a write must name.
type Entry[T any] struct {
	Key      string
	Value    T
	Revision uint64
	// Deleted is only ever set by Watch.
	Deleted bool
}

// Get returns ErrNotFound for a missing key.
func (t Table[T]) Get(ctx context.Context, key string) (Entry[T], error) {
	stored, err := t.kv.Get(ctx, t.prefix+key)
	if err != nil {
		return Entry[T]{}, t.explain("read", key, err)
	}
	return t.decode(stored)
}

// Swap writes value only over the given revision; 0 means that the key is new.
// It returns the new revision, or ErrConflict.
func (t Table[T]) Swap(ctx context.Context, key string, value T, revision uint64) (uint64, error) {
	data, err := schema.EncodeRecord(value)
	if err == nil && revision == 0 {
		revision, err = t.kv.Create(ctx, t.prefix+key, data)
	} else if err == nil {
		revision, err = t.kv.Update(ctx, t.prefix+key, data, revision)
	}
	return revision, t.explain("write", key, err)
}

// Put writes value whatever the key holds.
func (t Table[T]) Put(ctx context.Context, key string, value T) error {
	data, err := schema.EncodeRecord(value)
	if err == nil {
		_, err = t.kv.Put(ctx, t.prefix+key, data)
	}
	return t.explain("write", key, err)
}

// Modify applies edit to the current record, or to a zero one if exists is false,
// and stores the result. It starts over when it loses a race.
func (t Table[T]) Modify(ctx context.Context, key string, edit func(value *T, exists bool) error) (Entry[T], error) {
	for lost := time.Duration(0); ; lost++ {
		entry, err := t.Get(ctx, key)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return entry, err
		}
		entry.Key = key
		if err := edit(&entry.Value, entry.Revision != 0); errors.Is(err, Unchanged) {
			return entry, nil
		} else if err != nil {
			return entry, err
		}
		entry.Revision, err = t.Swap(ctx, key, entry.Value, entry.Revision)
		if !errors.Is(err, ErrConflict) {
			return entry, err
		}
		// The winner's write shows only once it is replicated, which can take a whole election.
		if err := tasks.Sleep(ctx, min(lost, 100)*time.Millisecond); err != nil {
			return entry, err
		}
	}
}

// Delete removes the given revision, or with 0 whatever the key holds.
func (t Table[T]) Delete(ctx context.Context, key string, revision uint64) error {
	return t.explain("delete", key, t.kv.Delete(ctx, t.prefix+key, jetstream.LastRevision(revision)))
}

// DeleteAll removes the records whose keys match pattern.
func (t Table[T]) DeleteAll(ctx context.Context, pattern string) error {
	entries, err := t.List(ctx, pattern)
	for _, entry := range entries {
		err = errors.Join(err, t.Delete(ctx, entry.Key, 0))
	}
	return err
}

func (t Table[T]) decode(stored jetstream.KeyValueEntry) (Entry[T], error) {
	entry := Entry[T]{
		Key:      stored.Key()[len(t.prefix):],
		Revision: stored.Revision(),
		Deleted:  stored.Operation() != jetstream.KeyValuePut,
	}
	var err error
	if !entry.Deleted {
		if entry.Value, err = schema.DecodeRecord[T](stored.Value()); err != nil {
			err = undecodable{err}
		}
	}
	return entry, t.explain("decode", entry.Key, err)
}

// undecodable is a failure that no retry mends.
type undecodable struct{ error }

func (u undecodable) Unwrap() error { return u.error }

func (t Table[T]) explain(step, key string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jetstream.ErrKeyNotFound):
		err = ErrNotFound
	// A replicated bucket gives the second while another write of the key is on its way.
	case errors.Is(err, jetstream.ErrKeyExists), errors.Is(err, jetstream.ErrKeyRevisionMismatch):
		err = ErrConflict
	}
	return fmt.Errorf("%s catalog record %s%s: %w", step, t.prefix, key, err)
}
