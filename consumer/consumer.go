// Package consumer runs functions. The service keeps one worker process per
// deployed function; a worker reads its share of the lanes and runs the handlers.
package consumer

import (
	"context"
	"log/slog"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/internal/trouble"
	"millrace/schema"
)

// Consumer is the service that supervises workers.
type Consumer struct {
	JetStream jetstream.JetStream
	Catalog   *catalog.Catalog
	// Connections is handed, through JSON, to the connect function of RunWorkerIfAsked.
	Connections any
	Logger      *slog.Logger
}

// Run follows the catalog until ctx ends. It then lets every worker finish the
// events that it has begun, and checkpoint.
func (c *Consumer) Run(ctx context.Context) {
	var dryRuns sync.WaitGroup
	defer dryRuns.Wait()
	dryRuns.Go(func() { c.serveRehearsals(ctx) })
	defer trouble.Announce(ctx, c.Catalog, schema.Consumer)()
	var workers tasks.Set[string]
	defer workers.Stop()
	_ = tasks.Retry(ctx, tasks.Warn(c.Logger, "watching functions"), func() error {
		return c.Catalog.Functions.Watch(ctx, catalog.All, func(entry *catalog.Entry[schema.FunctionRecord]) {
			if entry == nil {
				return
			}
			record := entry.Value
			if !record.WantsWorkers() {
				workers.Cancel(entry.Key)
				return
			}
			version := record.Deployment.ID + "/" + strconv.Itoa(record.Deployment.Run)
			workers.Ensure(ctx, entry.Key, version, func(wanted context.Context) {
				s := supervisor{Consumer: c, serving: ctx, key: entry.Key, record: record}
				s.run(wanted)
			})
		})
	})
}
