package producer

import (
	"context"
	"sync"
	"sync/atomic"

	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/internal/trouble"
	"millrace/schema"
)

// serveCatchUps fills the queue of every lane record that names one.
func (p *Producer) serveCatchUps(ctx context.Context, board *trouble.Board) error {
	feeds := &catchUpFeeds{producer: p, open: map[string]*sharedFeed{}}
	var serving tasks.Set[string]
	defer serving.Stop()
	var copies groups[schema.LaneRecord]
	defer copies.Stop()
	return p.Catalog.Lanes.Watch(ctx, catalog.All, func(entry *catalog.Entry[schema.LaneRecord]) {
		if entry == nil {
			return
		}
		record := entry.Value
		var shared member[schema.LaneRecord]
		if record.CatchUp != nil && record.Log.Journaled {
			shared = member[schema.LaneRecord]{record.Deployment, record.CatchUp.ID, record}
		}
		copies.set(ctx, entry.Key, shared, func(ctx context.Context, requests []schema.LaneRecord) { p.serveCopy(ctx, requests, board) })
		if record.CatchUp == nil || record.Log.Journaled {
			serving.Cancel(entry.Key)
			return
		}
		serving.Ensure(ctx, entry.Key, record.CatchUp.ID, func(ctx context.Context) {
			job := board.Job(record.Deployment, "the producer cannot serve a catch-up", record.Lane)
			defer job.End()
			_ = tasks.Retry(ctx, tasks.Warn(p.Logger, "catching up on "+record.Log.Source.String()), func() error {
				feed := feeds.join(record)
				defer feeds.leave(record.Deployment, feed)
				return showFailure(job, p.catchUp(ctx, record, &catchUpFeed{feed, job, record.Lane}))
			})
		})
	})
}

// catchUpFeeds gives the lanes of one deployment one connection to the source between them.
type catchUpFeeds struct {
	producer *Producer
	mu       sync.Mutex
	open     map[string]*sharedFeed
}

// sharedFeed dials on first use. Once a stream has been cut off, the lanes that
// are using it carry on, and it takes no others.
type sharedFeed struct {
	dial func(context.Context) (store.Feed, error)
	// users is guarded by catchUpFeeds.mu.
	users   int
	spoiled atomic.Bool

	mu   sync.Mutex
	feed store.Feed
}

func (f *catchUpFeeds) join(record schema.LaneRecord) *sharedFeed {
	f.mu.Lock()
	defer f.mu.Unlock()
	feed := f.open[record.Deployment]
	if feed == nil || feed.spoiled.Load() {
		feed = &sharedFeed{dial: func(ctx context.Context) (store.Feed, error) { return f.producer.openFeed(ctx, record.Log) }}
		f.open[record.Deployment] = feed
	}
	feed.users++
	return feed
}

func (f *catchUpFeeds) leave(deployment string, feed *sharedFeed) {
	f.mu.Lock()
	feed.users--
	last := feed.users == 0
	if last && f.open[deployment] == feed {
		delete(f.open, deployment)
	}
	f.mu.Unlock()
	if last && feed.feed != nil {
		_ = feed.feed.Close() // Every stream has ended.
	}
}

// catchUpFeed is one lane's use of a shared feed.
type catchUpFeed struct {
	*sharedFeed
	job  *trouble.Job
	lane int
}

func (f *catchUpFeed) stream(ctx context.Context, partition uint16, from schema.Position, end uint64, sink store.Sink) (err error) {
	f.mu.Lock()
	if f.feed == nil {
		f.feed, err = f.dial(ctx)
	}
	feed := f.feed
	f.mu.Unlock()
	if err == nil {
		f.job.Working()
		err = feed.Stream(ctx, partition, from, end, shownSink{sink, f.job, partition, f.lane})
	}
	if err != nil {
		f.spoiled.Store(true)
	}
	return err
}
