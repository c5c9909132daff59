package consumer

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"millrace/internal/eventlog"
	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/schema"
)

// next waits for the first change from now on that a handler would be given. No worker knows of it.
func (tr *trial) next(ctx context.Context) (*schema.Change, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var caught atomic.Pointer[schema.Change]
	follow := tr.followSource
	if tr.Next.Log != nil {
		follow = tr.followLog
	}
	err := follow(ctx, func(change schema.Change) {
		if tr.wanted(&change) && caught.CompareAndSwap(nil, &change) {
			stop()
		}
	})
	if change := caught.Load(); change != nil {
		return change, nil
	}
	return nil, err
}

func (tr *trial) wanted(change *schema.Change) bool {
	_, run := guard.Admit(tr.worker.Deployment, change, change.Seq)
	return run && !tr.skips.include(change) && tr.program.Handles(change) && bytes.HasPrefix(change.Key, []byte(tr.Next.KeyPrefix))
}

// followLog offers each new change, on any goroutine, until something fails or ctx ends.
func (tr *trial) followLog(ctx context.Context, offer func(schema.Change)) error {
	log := *tr.Next.Log
	readers := make([]*eventlog.Reader, log.Lanes)
	for number := range readers {
		lane := eventlog.Lane(tr.js, log, number)
		end, err := lane.End(ctx)
		if err == nil {
			readers[number], err = lane.Read(ctx, "trial-"+tr.Worker, end)
		}
		if err != nil {
			return err
		}
		defer readers[number].Close()
	}
	tr.tellProgress(schema.TrialNews{Waiting: true})
	group, ctx := errgroup.WithContext(ctx)
	for _, reader := range readers {
		group.Go(func() error {
			return reader.Each(ctx, func(delivery eventlog.Delivery) error {
				for i := 0; delivery.Frame != nil && i < len(delivery.Frame.Changes); i++ {
					offer(delivery.Frame.Changes[i])
				}
				return reader.Ack(delivery.Seq)
			})
		})
	}
	return group.Wait()
}

// followSource is followLog for a source that has no log.
func (tr *trial) followSource(ctx context.Context, offer func(schema.Change)) error {
	source, err := tr.store.Source(ctx, tr.Function.Config.Source())
	if err != nil {
		return err
	}
	partitions := make([]uint16, source.Partitions())
	for i := range partitions {
		partitions[i] = uint16(i)
	}
	histories, err := source.FailoverLogs(ctx, partitions)
	if err != nil {
		return err
	}
	highs, err := source.HighSeqs(ctx)
	if err != nil {
		return err
	}
	feed, err := source.OpenFeed(ctx)
	if err != nil {
		return err
	}
	defer feed.Close() //nolint:errcheck // Every stream has ended.
	tr.tellProgress(schema.TrialNews{Waiting: true})
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	sink := rehearsalSink{fail: fail, change: func(change schema.Change, _ schema.Position) { offer(change) }}
	var streams sync.WaitGroup
	for _, p := range partitions {
		streams.Go(func() {
			fail(feed.Stream(ctx, p, schema.PositionAt(histories[p].Current(), highs[p]), store.Endless, sink))
		})
	}
	streams.Wait()
	return context.Cause(ctx)
}
