package store

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/schema"
)

// dumpStreams is how many partitions are read at once, so that the wait for each to open overlaps the others.
const dumpStreams = 8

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
	var visiting sync.Mutex
	sink := liveDocuments(func(change *schema.Change) {
		visiting.Lock()
		defer visiting.Unlock()
		if ctx.Err() != nil {
			return
		}
		if err := visit(change); err != nil {
			cancel(err)
		}
	})
	var streams errgroup.Group
	streams.SetLimit(dumpStreams)
	for partition, end := range ends {
		if ctx.Err() != nil {
			break
		}
		streams.Go(func() error {
			if err := feed.Stream(ctx, uint16(partition), schema.Position{}, end, sink); err != nil {
				cancel(err)
			}
			return nil
		})
	}
	_ = streams.Wait() // The first failure is the cause.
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
