package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"time"

	"millrace/internal/client"
	"millrace/internal/tasks"
	"millrace/schema"
)

const scaleOutCount, scaleOutSize, endpointDelay = 4000, 300, 20 * time.Millisecond

// scaleOut has four consumers, and then one, work off a backlog with a handler that waits.
func scaleOut(ctx context.Context, r *rig) (result, error) {
	four, err := r.drainSlowly(ctx, 4)
	if err != nil {
		return result{}, err
	}
	one, err := r.drainSlowly(ctx, 1)
	return against(four, one), err
}

// drainSlowly's time includes starting the workers and sharing out the lanes.
func (r *rig) drainSlowly(ctx context.Context, consumers int) (cost, error) {
	count := r.scaled(scaleOutCount)
	arrivals := make(slowEndpoint, count)
	server := httptest.NewServer(arrivals)
	defer server.Close()
	fn := define(`function OnUpdate(doc, meta) {
		if (curl("POST", endpoint, {path: "/" + doc.id, body: doc}).status !== 200) throw "refused";
	}`)
	fn.Config.URLs = []schema.URLBinding{{Alias: "endpoint", URL: server.URL}}

	return r.separately(ctx, consumers, func(s separate) (measured cost, err error) {
		work := func() error {
			return steps(
				func() error { return s.Client.Resume(ctx, functionName) },
				func() error { return s.Client.Wait(ctx, functionName) })
		}
		err = steps(
			func() error { return s.Client.Import(ctx, fn) },
			func() error { return s.Client.Deploy(ctx, functionName, client.DeployOptions{Boundary: "from_now"}) },
			func() error { return s.awaitWorkers(ctx, consumers) },
			func() error { return s.Client.Pause(ctx, functionName) },
			func() error { return r.load(ctx, source, count, scaleOutSize) },
			func() (err error) { measured, err = s.meter(ctx, count, work); return err },
			// A repeat that was still to come would arrive before the pause ends.
			func() error { return s.Client.Pause(ctx, functionName) },
			arrivals.checkOnceEach)
		return measured, err
	})
}

func (s separate) awaitWorkers(ctx context.Context, count int) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err := tasks.Poll(ctx, func() (bool, error) {
		stats, err := s.Client.Stats(ctx, functionName)
		return len(stats.WorkerPIDs) == count, err
	})
	if err != nil {
		return fmt.Errorf("wait for %d workers: %w", count, err)
	}
	return nil
}

// slowEndpoint counts the requests for each document, by its number.
type slowEndpoint []atomic.Int32

func (e slowEndpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n, err := strconv.Atoi(r.URL.Path[1:])
	if err != nil || n < 0 || n >= len(e) {
		http.NotFound(w, r)
		return
	}
	e[n].Add(1)
	time.Sleep(endpointDelay)
}

func (e slowEndpoint) checkOnceEach() error {
	for n := range e {
		if times := e[n].Load(); times != 1 {
			return fmt.Errorf("%s arrived %d times", key(n), times)
		}
	}
	return nil
}
