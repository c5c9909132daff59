// Package producer publishes a source's changes as frames: into its log, and into
// the catch-up queues of functions that the log cannot serve. It also trims logs.
package producer

import (
	"context"
	"log/slog"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/broker"
	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/internal/trouble"
	"millrace/schema"
)

// Producer is the service.
type Producer struct {
	JetStream jetstream.JetStream
	Catalog   *catalog.Catalog
	Store     store.Store
	Retention Retention
	// AwaitSync returns once what JetStream has acknowledged so far would survive a power cut.
	AwaitSync func(context.Context) error
	Logger    *slog.Logger
}

// Run serves every log and catch-up in the catalog until ctx ends. Changes that
// were not yet stored are read from the source again by the next run.
func (p *Producer) Run(ctx context.Context) {
	var services sync.WaitGroup
	board := trouble.NewBoard(p.Catalog, schema.Producer)
	services.Go(func() { board.Run(ctx) })
	services.Go(func() {
		p.keepTrying(ctx, "watching logs", func(ctx context.Context) error { return p.feedLogs(ctx, board) })
	})
	services.Go(func() {
		p.keepTrying(ctx, "watching catch-ups", func(ctx context.Context) error { return p.serveCatchUps(ctx, board) })
	})
	services.Wait()
}

// keepTrying starts work over after each failure, and after each reconnect to NATS.
func (p *Producer) keepTrying(ctx context.Context, what string, work func(context.Context) error) {
	_ = tasks.Retry(ctx, tasks.Warn(p.Logger, what), func() error {
		ctx, stop := broker.UntilReconnect(ctx, p.JetStream.Conn())
		defer stop()
		return work(ctx)
	})
}

func (p *Producer) feedLogs(ctx context.Context, board *trouble.Board) error {
	var feeds tasks.Set[string]
	defer feeds.Stop()
	var journals groups[schema.Log]
	defer journals.Stop()
	return p.Catalog.Logs.Watch(ctx, catalog.All, func(entry *catalog.Entry[schema.LogRecord]) {
		if entry == nil {
			return
		}
		log, read := entry.Value.Log, entry.Value.Ready && len(entry.Value.Deployments) > 0
		var shared member[schema.Log]
		if read && log.Journaled {
			shared = member[schema.Log]{log.Source.Bucket, log.ID, log}
		}
		journals.set(ctx, entry.Key, shared, func(ctx context.Context, logs []schema.Log) { p.feedJournal(ctx, logs, board) })
		if !read || log.Journaled {
			feeds.Cancel(entry.Key)
			return
		}
		feeds.Ensure(ctx, entry.Key, log.ID, func(ctx context.Context) {
			job := board.Job(log.ID, "the producer cannot feed the log")
			defer job.End()
			p.keepTrying(ctx, "feeding the log of "+log.Source.String(), func(ctx context.Context) error {
				return showFailure(job, p.feedLog(ctx, log, job))
			})
		})
	})
}

// warnPurged records against a log or a deployment that deletions may have been missed.
func (p *Producer) warnPurged(ctx context.Context, id string, source schema.Keyspace) error {
	text := "the source " + source.String() + " purged tombstones that had not been read: OnDelete may have missed some deletions"
	p.Logger.Warn(text)
	return p.Catalog.Warn(ctx, id, "purged", text)
}
