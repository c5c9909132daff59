package store

import (
	"context"
	"errors"

	"millrace/schema"
)

var (
	// ErrUnusable is a source that cannot be followed until someone changes the database. The error says how.
	ErrUnusable = errors.New("cannot be a source")
	// ErrTablesChanged ends the following of a journal with nothing wrong: it must be kept and followed anew.
	ErrTablesChanged = errors.New("a table's definition has changed")
)

// Journaled is a Source whose changes come from a journal, and not from a Feed.
// A seqno is a place in the journal, and the same in every partition.
type Journaled interface {
	Source
	Traits() schema.Traits
	// KeepJournal makes the journal of the source's database take the changes of just the wanted
	// keyspaces. With none, it removes what it has made there. Calls take turns, in any process.
	KeepJournal(ctx context.Context, reader JournalReader) (Journal, error)
	// Snapshot returns the documents as they are at one seqno, above any that has been seen.
	Snapshot(ctx context.Context) (Snapshot, error)
}

// TraitsOf returns what a log of the source must know of it.
func TraitsOf(source Source) schema.Traits {
	if journaled, ok := source.(Journaled); ok {
		return journaled.Traits()
	}
	return schema.Traits{}
}

// JournalReader is who a journal is kept for.
type JournalReader interface {
	// Name tells it from other readers of the database.
	Name() string
	Wanted(ctx context.Context) ([]schema.Keyspace, error)
	// Missed comes before the journal starts to take a keyspace's changes: it lacks the earlier ones.
	Missed(ctx context.Context, keyspace schema.Keyspace, identity string) error
}

// Journal is a database's journal as KeepJournal left it.
type Journal interface {
	// Start is the seqno after which it had every change.
	Start() uint64
	// Identity is that of a wanted keyspace's Source, or why the journal does not take its changes.
	Identity(keyspace schema.Keyspace) (string, error)
	// Follow sends each sink its changes, in order and once reads can see them, until something fails. It may be called once.
	// It passes to reached each seqno up to which all have been sent.
	Follow(ctx context.Context, sinks map[schema.Keyspace]JournalSink, reached func(seq uint64)) error
	// Release lets the database forget the changes up to a seqno. Any goroutine may call it.
	Release(seq uint64)
	// Unread is about how many bytes Follow has yet to read, and how many a blocked sink may let that come to.
	Unread() (size, limit uint64)
}

// JournalSink takes one keyspace's changes, one call at a time. It may block.
type JournalSink interface {
	// From is the seqno after which it needs them.
	From() uint64
	// Change delivers a change, of which only the slices may be kept.
	Change(change *schema.Change)
	// Truncated says that a transaction has removed every document, with no change for any.
	Truncated(seq uint64) error
	// Unreadable stands for a change that cannot be delivered.
	Unreadable(seq uint64, cause error) error
	// Delayed says what keeps the next change back, and then nil once nothing does.
	Delayed(cause error)
	// Notice tells of something that the operator should know.
	Notice(text string)
}

// Snapshot is for one goroutine.
type Snapshot interface {
	Seq() uint64
	// Order returns the indexes of the keys, in the keys' order. Equal keys keep theirs.
	Order(ctx context.Context, keys [][]byte) ([]int, error)
	// Copy visits in key order the documents after one mark, up to and including another. A mark
	// with no key is no bound. The changes have no seqno, and only their slices may be kept.
	Copy(ctx context.Context, after, upTo schema.CopyMark, visit func(*schema.Change)) error
	Close()
}
