package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/store"
)

const latencySeconds = 20

// latencyCase is steady writes to a source that so many functions listen to. Its event is one call of a handler.
type latencyCase struct{ functions, writesPerSecond int }

// run times each write from when it was due, so a stalled writer hides nothing,
// to its handlers. Date.now drops the fraction of a millisecond, so they round up.
func (c latencyCase) run(ctx context.Context, r *rig) (result, error) {
	count := r.scaled(latencySeconds * c.writesPerSecond)
	functions := defineMany(`function OnUpdate(doc) { log(Date.now() + 1 - doc.due); }`, c.functions)
	if err := r.deployAll(ctx, functions); err != nil {
		return result{}, err
	}
	ours, err := meter(ctx, count*c.functions, func() error {
		return steps(
			func() error { return writeSteadily(ctx, r, count, c.writesPerSecond) },
			func() error { return inTurn(ctx, functions, r.client.Wait) })
	})
	if err != nil {
		return result{}, err
	}
	var milliseconds []float64
	for _, fn := range functions {
		logged, err := r.loggedDelays(ctx, fn.Name, count)
		if err != nil {
			return result{}, err
		}
		milliseconds = append(milliseconds, logged...)
	}
	return result{cost: ours, delays: summarise(milliseconds)}, nil
}

// loggedDelays reads the number on each of a function's log lines.
func (r *rig) loggedDelays(ctx context.Context, name string, count int) ([]float64, error) {
	var log strings.Builder
	stream, err := r.client.Log(ctx, name, 32<<20, false)
	if err == nil {
		err = stream.CopyTo(&log)
	}
	if err != nil {
		return nil, err
	}
	var milliseconds []float64
	for line := range strings.Lines(log.String()) {
		_, text, _ := strings.Cut(line, "[INFO]")
		delay, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return nil, err
		}
		milliseconds = append(milliseconds, delay)
	}
	if len(milliseconds) != count {
		return nil, fmt.Errorf("%d of %d delays were logged", len(milliseconds), count)
	}
	return milliseconds, nil
}

func writeSteadily(ctx context.Context, r *rig, count, perSecond int) error {
	documents, err := r.Store.Documents(ctx, source)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for n := 0; n < count && ctx.Err() == nil; n++ {
		due := began.Add(time.Duration(n) * time.Second / time.Duration(perSecond))
		time.Sleep(time.Until(due))
		group.Go(func() error {
			body := fmt.Appendf(nil, `{"due":%.3f,%s`, float64(due.UnixMicro())/1000, document(n, 500)[1:])
			_, err := documents.Write(ctx, store.Write{Key: key(n), Body: body})
			return err
		})
	}
	return group.Wait()
}
