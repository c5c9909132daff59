package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/client"
	"millrace/internal/store"
)

const writesPerSecond, latencyWrites = 5000, 100_000

// latency times each write from when it was due, so a stalled writer hides nothing,
// to its handler. Date.now drops the fraction of a millisecond, so the handler rounds up.
func latency(ctx context.Context, r *rig) (result, error) {
	count := r.scaled(latencyWrites)
	if err := steps(
		func() error { return r.save(ctx, `function OnUpdate(doc) { log(Date.now() + 1 - doc.due); }`) },
		func() error { return r.client.Deploy(ctx, functionName, client.DeployOptions{}) },
		func() error { return r.client.Wait(ctx, functionName) },
	); err != nil {
		return result{}, err
	}
	ours, err := meter(ctx, count, func() error {
		return steps(
			func() error { return writeSteadily(ctx, r, count) },
			func() error { return r.client.Wait(ctx, functionName) })
	})
	if err != nil {
		return result{}, err
	}
	milliseconds, err := r.loggedDelays(ctx, count)
	if err != nil {
		return result{}, err
	}
	return result{cost: ours, delays: summarise(milliseconds)}, nil
}

// loggedDelays reads the number on each of the function's log lines.
func (r *rig) loggedDelays(ctx context.Context, count int) ([]float64, error) {
	var log strings.Builder
	stream, err := r.client.Log(ctx, functionName, 32<<20, false)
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

func writeSteadily(ctx context.Context, r *rig, count int) error {
	documents, err := r.Store.Documents(ctx, source)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for n := 0; n < count && ctx.Err() == nil; n++ {
		due := began.Add(time.Duration(n) * time.Second / writesPerSecond)
		time.Sleep(time.Until(due))
		group.Go(func() error {
			body := fmt.Appendf(nil, `{"due":%.3f,%s`, float64(due.UnixMicro())/1000, document(n, 500)[1:])
			_, err := documents.Write(ctx, store.Write{Key: key(n), Body: body})
			return err
		})
	}
	return group.Wait()
}
