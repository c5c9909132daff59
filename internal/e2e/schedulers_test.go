package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"millrace/internal/store"
	"millrace/scheduler"
	"millrace/schema"
)

type unreachableStore struct{ store.Store }

func (unreachableStore) Source(context.Context, schema.Keyspace) (store.Source, error) {
	return nil, store.ErrUnavailable
}

func TestTimersMoveFromASchedulerThatCannotReadThem(t *testing.T) {
	t.Parallel()
	w := start(t)
	ctx, stop := context.WithCancel(w.Ctx)
	var cutOff sync.WaitGroup
	defer cutOff.Wait()
	defer stop()
	s := scheduler.Scheduler{JetStream: w.JetStream, Catalog: w.Catalog, Store: unreachableStore{}, Logger: slog.New(slog.DiscardHandler)}
	cutOff.Go(func() { s.Run(ctx) })
	// Each falls to either scheduler by chance.
	names := []string{"f", "g", "h"}
	for _, name := range names {
		w.deploy(name, ringCode)
	}
	w.put("k", fmt.Sprint(time.Now().UnixMilli()))
	for _, name := range names {
		w.Until("the timer has fired", func() bool { return len(w.Logged(name)) > 0 })
	}
}
