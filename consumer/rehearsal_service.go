package consumer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"millrace/internal/holdback"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// maxDryRuns bounds one consumer's runs of a kind, each of which may use its function's memory limit.
	maxDryRuns = 4
	// totalsEvery is also how soon a run finds that its caller has gone.
	totalsEvery = 500 * time.Millisecond
	// listenerPatience is how long a caller may take over one piece of news.
	listenerPatience = time.Minute
)

type dryRunOrder struct {
	schema.DryRun
	Record schema.FunctionRecord
}

var dryRun = newJob("dry-run", runDryRun)

// serveRehearsals shares the requests with other consumers, until ctx ends. Each kind has its own room.
func (c *Consumer) serveRehearsals(ctx context.Context) {
	var kinds sync.WaitGroup
	defer kinds.Wait()
	trialInbox := func(request schema.Trial) string { return request.Inbox }
	for _, serve := range []func() error{
		func() error {
			return serveRuns(ctx, c, schema.DryRunSubject, "dry runs", c.dryRun, func(request schema.DryRun) string { return request.Inbox })
		},
		func() error { return serveRuns(ctx, c, schema.TrySubject, "tries", c.trial, trialInbox) },
		func() error { return serveRuns(ctx, c, schema.DebugSubject, "debugger sessions", c.trial, trialInbox) },
	} {
		kinds.Go(func() { _ = tasks.Retry(ctx, tasks.Warn(c.Logger, "taking dry runs"), serve) })
	}
}

func serveRuns[R any](ctx context.Context, c *Consumer, subject, what string, run func(context.Context, R) error, inbox func(R) string) error {
	conn := c.JetStream.Conn()
	subscription, err := conn.QueueSubscribeSync(subject, "consumers")
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer subscription.Unsubscribe() //nolint:errcheck // It fails only with the connection.
	room := make(chan struct{}, maxDryRuns)
	for {
		message, err := subscription.NextMsgWithContext(ctx)
		if err != nil {
			return err
		}
		// A caller who gets no answer gives up.
		request, err := schema.DecodeRecord[R](message.Data)
		if err == nil && len(room) == cap(room) {
			err = fmt.Errorf("%d %s are under way already: try again once one has ended", maxDryRuns, what)
		}
		if err != nil {
			_ = message.Respond([]byte(err.Error()))
			continue
		}
		_ = message.Respond(nil)
		room <- struct{}{}
		running.Go(func() {
			last := schema.RehearsalNews{Last: true}
			if err := run(ctx, request); ctx.Err() != nil {
				last.Error = "the consumer was stopped"
			} else if err != nil {
				last.Error = err.Error()
			}
			<-room
			encoded, _ := json.Marshal(last) // Text always encodes.
			_ = conn.Publish(inbox(request), encoded)
		})
	}
}

func (c *Consumer) dryRun(ctx context.Context, request schema.DryRun) error {
	entry, err := c.Catalog.Functions.Get(ctx, request.FunctionKey)
	if err != nil {
		return err
	}
	if deployment := entry.Value.Deployment; deployment == nil || deployment.Log == nil {
		return errors.New("the function was undeployed meanwhile")
	}
	return dryRun.run(ctx, c, &entry.Value.Function, dryRunOrder{request, entry.Value})
}

// runDryRun is the job's process.
func runDryRun(ctx context.Context, p *child, order dryRunOrder) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	rh := &rehearsal{limit: order.Limit, seen: map[holdback.Kind]uint64{},
		tell: func(news schema.RehearsalNews) error { return tellNews(ctx, p.js.Conn(), order.Inbox, news) }}
	ended := make(chan error, 1)
	go func() {
		var err error
		if rh.worker, err = p.detachedWorker(ctx, &order.Record, holdback.NewStore(p.store)); err == nil {
			err = rh.replay(ctx, &order.Replay)
		}
		ended <- err
	}()
	for {
		select {
		case err := <-ended:
			return cmp.Or(context.Cause(ctx), err, rh.tellTotals())
		case <-time.After(totalsEvery):
		}
		// A handler that spins does not keep the process, which has had time to close its readers.
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := rh.tellTotals(); err != nil {
			stop(fmt.Errorf("its caller has stopped listening: %w", err))
		}
	}
}

func tellNews(ctx context.Context, conn *nats.Conn, inbox string, news schema.RehearsalNews) error {
	ctx, cancel := context.WithTimeout(ctx, listenerPatience)
	defer cancel()
	encoded, err := json.Marshal(news)
	if err == nil {
		_, err = conn.RequestWithContext(ctx, inbox, encoded)
	}
	return err
}
