package timers

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"millrace/internal/store"
	"millrace/schema"
)

// inFlight keeps a connection full.
const inFlight = 256

// Each visits a deployment's timers, in no set order.
func Each(ctx context.Context, s store.Store, metadata schema.Keyspace, deployment string, visit func(*schema.Timer) error) error {
	return store.TimersIn(s, metadata).Each(ctx, deployment, func(id schema.TimerID, record []byte) error {
		timer, err := schema.DecodeRecord[schema.Timer](record)
		if err != nil {
			return fmt.Errorf("read %s: %w", id.Key(deployment), err)
		}
		return visit(&timer)
	})
}

// RemoveAll deletes the timers of a deployment that has no workers, claimed or not.
func RemoveAll(ctx context.Context, s store.Store, metadata schema.Keyspace, deployment string) error {
	open := sync.OnceValues(func() (Records, error) { return Open(ctx, s, metadata, deployment) })
	deletes, ctx := errgroup.WithContext(ctx)
	deletes.SetLimit(inFlight)
	err := store.TimersIn(s, metadata).Each(ctx, deployment, func(id schema.TimerID, _ []byte) error {
		records, err := open()
		if err != nil {
			return err
		}
		deletes.Go(func() error { return records.Finish(ctx, id, 0, nil) })
		return nil
	})
	return errors.Join(deletes.Wait(), err)
}
