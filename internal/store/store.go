// Package store is the seam between millrace and a database: a change feed,
// document operations and queries. Only its sub-packages talk to one.
package store

import (
	"context"
	"errors"

	"millrace/schema"
)

// Errors that callers act on. Any other error is final for that call.
var (
	ErrNoBucket     = errors.New("bucket does not exist")
	ErrNoCollection = errors.New("scope or collection does not exist")
	ErrNotFound     = errors.New("document not found")
	// ErrConflict is an insert of a key that exists, or a CAS that no longer matches.
	ErrConflict = errors.New("document exists with another version")
	ErrTooLarge = errors.New("document is larger than 20 MiB")
	ErrBadKey   = errors.New("key is empty or too long: the limit is 246 bytes, or 250 in a default collection")
	// ErrUnavailable will pass by itself. A write that returns it may have been applied.
	ErrUnavailable = errors.New("store is unavailable")
	// ErrHistoryChanged means that a failover has happened since a position was read.
	ErrHistoryChanged = errors.New("source has failed over")
)

// Store is a database. Its methods are safe for concurrent use.
type Store interface {
	// Keyspaces lists every collection.
	Keyspaces(ctx context.Context) ([]schema.Keyspace, error)
	// CreateKeyspace makes whichever of the bucket, scope and collection are missing.
	CreateKeyspace(ctx context.Context, keyspace schema.Keyspace) error
	// CheckKeyspace returns ErrNoBucket or ErrNoCollection for a missing part. Wildcards are allowed.
	CheckKeyspace(ctx context.Context, keyspace schema.Keyspace) error
	// Documents reaches one collection, which it does not check.
	Documents(ctx context.Context, keyspace schema.Keyspace) (Documents, error)
	// Source reaches the changes of a keyspace, which may have wildcards.
	Source(ctx context.Context, keyspace schema.Keyspace) (Source, error)
	// Queries reaches the query services of the store that holds a keyspace.
	Queries(ctx context.Context, keyspace schema.Keyspace) (Queries, error)
	// Close ends every connection, those of the values that it has returned too.
	Close() error
}

// Source is the changes of one keyspace. Slices that it takes and returns for
// several partitions are parallel.
type Source interface {
	Partitions() int
	// Identity tells the source from any other that has had its name. It never changes in one value.
	Identity() string
	// HighSeqs returns every partition's newest seqno, whichever collection used it.
	HighSeqs(ctx context.Context) ([]uint64, error)
	// LastChanges returns for every partition the seqno that a reader of this
	// keyspace must reach to have seen all changes made so far.
	LastChanges(ctx context.Context) ([]uint64, error)
	FailoverLogs(ctx context.Context, partitions []uint16) ([]schema.FailoverLog, error)
	// Secure returns once everything that the partitions hold now would survive a
	// failover. It returns ErrHistoryChanged if one has left the given history.
	Secure(ctx context.Context, partitions []uint16, histories []uint64) error
	// OpenFeed makes a connection for streams. A blocked Sink holds up all of them.
	OpenFeed(ctx context.Context) (Feed, error)
}

// Endless is the end of a stream that follows a partition for ever.
const Endless = ^uint64(0)

// Feed carries at most one stream per partition at a time.
type Feed interface {
	// Stream sends sink the changes after from, and returns nil once a snapshot
	// that reaches end is complete. It rides out faults that pass by themselves.
	// After it has returned an error, the partition needs a new feed.
	Stream(ctx context.Context, partition uint16, from schema.Position, end uint64, sink Sink) error
	Close() error
}

// Sink takes one partition's stream, one call at a time. It may block.
type Sink interface {
	// Change delivers the next change, of which only the slices may be kept.
	// at is the position just after it.
	Change(change *schema.Change, at schema.Position)
	// Advance moves past seqnos that hold no change. It is urgent when a reader
	// may be waiting for that position.
	Advance(to schema.Position, urgent bool)
	// Branch says that the source has failed over: the stream goes on from this
	// position of a new history, which may lie below what was delivered.
	Branch(to schema.Position)
	// Purged says that deletions after the position may be gone for good.
	Purged()
}
