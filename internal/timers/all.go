package timers

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"millrace/internal/store"
	"millrace/schema"
)

// inFlight keeps a connection full.
const inFlight = 256

func eachRecord(ctx context.Context, s store.Store, metadata schema.Keyspace, deployment string, visit func(schema.TimerID, *schema.Change) error) error {
	return store.Dump(ctx, s, metadata, func(record *schema.Change) error {
		if owner, id, ok := schema.ParseTimerKey(record.Key); ok && string(owner) == deployment {
			return visit(id, record)
		}
		return nil
	})
}

// Each visits a deployment's timers, in no set order. It reads the whole keyspace.
func Each(ctx context.Context, s store.Store, metadata schema.Keyspace, deployment string, visit func(*schema.Timer) error) error {
	return eachRecord(ctx, s, metadata, deployment, func(_ schema.TimerID, record *schema.Change) error {
		timer, err := schema.DecodeRecord[schema.Timer](record.Body)
		if err != nil {
			return fmt.Errorf("read %s: %w", record.Key, err)
		}
		return visit(&timer)
	})
}

// RemoveAll deletes the timers of a deployment that has no workers, claimed or not.
func RemoveAll(ctx context.Context, s store.Store, metadata schema.Keyspace, deployment string) error {
	if err := s.CheckKeyspace(ctx, metadata); errors.Is(err, store.ErrNoBucket) || errors.Is(err, store.ErrNoCollection) {
		return nil
	}
	records, err := Open(ctx, s, metadata, deployment)
	if err != nil {
		return err
	}
	deletes, ctx := errgroup.WithContext(ctx)
	deletes.SetLimit(inFlight)
	err = eachRecord(ctx, s, metadata, deployment, func(id schema.TimerID, _ *schema.Change) error {
		deletes.Go(func() error { return records.Finish(ctx, id, 0, nil) })
		return nil
	})
	return errors.Join(deletes.Wait(), err)
}
