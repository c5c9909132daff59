package store

import (
	"context"
	"time"

	"millrace/schema"
)

// Dump calls visit, one at a time and in no set order, with each live document of
// a keyspace. The change is valid only during the call.
func Dump(ctx context.Context, s Store, keyspace schema.Keyspace, visit func(*schema.Change) error) error {
	documents, err := s.Documents(ctx, keyspace)
	if err != nil {
		return err
	}
	if table, ok := documents.(Table); ok {
		return table.Dump(ctx, visit)
	}
	feed, ends, err := openFeedOf(ctx, s, keyspace)
	if err != nil {
		return err
	}
	defer feed.Close() //nolint:errcheck // Every stream has ended.

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	sink := liveDocuments(func(change *schema.Change) {
		if ctx.Err() != nil {
			return
		}
		if err := visit(change); err != nil {
			cancel(err)
		}
	})
	for partition, end := range ends {
		if err := feed.Stream(ctx, uint16(partition), schema.Position{}, end, sink); err != nil {
			cancel(err)
			break
		}
	}
	return context.Cause(ctx)
}

// openFeedOf also returns how far each partition must be read for every change made so far.
func openFeedOf(ctx context.Context, s Store, keyspace schema.Keyspace) (feed Feed, ends []uint64, err error) {
	source, err := s.Source(ctx, keyspace)
	if err == nil {
		ends, err = source.LastChanges(ctx)
	}
	if err == nil {
		feed, err = source.OpenFeed(ctx)
	}
	return feed, ends, err
}

type liveDocuments func(*schema.Change)

func (visit liveDocuments) Change(change *schema.Change, _ schema.Position) {
	expired := change.Expiry != 0 && int64(change.Expiry) <= time.Now().Unix()
	if change.Op == schema.Mutation && !expired {
		visit(change)
	}
}

func (liveDocuments) Advance(schema.Position, bool) {}
func (liveDocuments) Branch(schema.Position)        {}
func (liveDocuments) Purged()                       {}
