package producer

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/eventlog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/internal/trouble"
	"millrace/schema"
)

// quietAdvanceEvery is how often positions that only other collections' writes have
// moved are stored. Left alone, they would fall below the source's purge seqno.
const quietAdvanceEvery = time.Minute

// framesInFlight keeps JetStream busy. Under heavy traffic, more would only make each frame
// smaller, and a frame costs as much as a dozen changes in it.
const framesInFlight = 64

// feedLog follows every partition of the source over one feed, until something fails.
func (p *Producer) feedLog(ctx context.Context, log schema.Log, job *trouble.Job) error {
	out := newOutlet(ctx, log.Traits, func(ctx context.Context) error { return p.warnPurged(ctx, log.ID, log.Source) })
	defer out.close()
	out.turns = make(chan struct{}, framesInFlight)
	ctx = out.ctx
	writers, err := p.resumeWriters(out, log)
	if err != nil {
		return err
	}
	feed, err := p.openFeed(ctx, log)
	if err != nil {
		return err
	}
	defer feed.Close() //nolint:errcheck // Every stream has ended.
	job.Working()

	var running sync.WaitGroup
	for _, w := range writers {
		sink := shownSink{w, job, w.partition, log.LaneOf(w.partition)}
		running.Go(func() { out.fail(feed.Stream(ctx, w.partition, w.head().Position, store.Endless, sink)) })
	}
	running.Go(func() {
		for tasks.Sleep(ctx, quietAdvanceEvery) == nil {
			for _, w := range writers {
				w.sendAdvance()
			}
		}
	})
	running.Go(func() { p.keepTrimmed(ctx, log, writers, p.fit) })
	running.Wait()
	return context.Cause(ctx)
}

func (p *Producer) openFeed(ctx context.Context, log schema.Log) (store.Feed, error) {
	source, err := store.SourceOf(ctx, p.Store, log)
	if err != nil {
		return nil, err
	}
	return source.OpenFeed(ctx)
}

// resumeWriters returns each partition's writer, placed where the log ends.
func (p *Producer) resumeWriters(out *outlet, log schema.Log) ([]*writer, error) {
	writers := make([]*writer, log.Partitions)
	group, ctx := errgroup.WithContext(out.ctx)
	for lane := range log.Lanes {
		group.Go(func() error {
			ends, err := eventlog.Ends(ctx, p.JetStream, p.Catalog, log, lane)
			if err != nil {
				return err
			}
			for slot, partition := range log.PartitionsOf(lane) {
				writers[partition] = out.newWriter(partition, ends[slot], eventlog.Lane(p.JetStream, log, lane).Append)
			}
			return nil
		})
	}
	return writers, group.Wait()
}
