package store

import (
	"context"
	"errors"
	"fmt"

	"millrace/schema"
)

// ErrUnclaimed is a bucket that the config gives to no store.
var ErrUnclaimed = errors.New("the config names it under neither clusters nor postgres")

// unclaimed is the Store of such buckets. To whoever uses one it is unavailable rather than
// missing, so that a process with an outdated config holds events instead of failing them.
type unclaimed struct{}

func refuse(keyspace schema.Keyspace, as error) error {
	return fmt.Errorf("%q: %w: %w", keyspace.Bucket, as, ErrUnclaimed)
}

func (unclaimed) Keyspaces(context.Context) ([]schema.Keyspace, error) { return nil, nil }

func (unclaimed) CheckKeyspace(_ context.Context, keyspace schema.Keyspace) error {
	return refuse(keyspace, ErrNoBucket)
}

func (unclaimed) CreateKeyspace(_ context.Context, keyspace schema.Keyspace) error {
	return refuse(keyspace, ErrNoBucket)
}

func (unclaimed) Documents(_ context.Context, keyspace schema.Keyspace) (Documents, error) {
	return nil, refuse(keyspace, ErrUnavailable)
}

func (unclaimed) Source(_ context.Context, keyspace schema.Keyspace) (Source, error) {
	return nil, refuse(keyspace, ErrUnavailable)
}

func (unclaimed) Queries(_ context.Context, keyspace schema.Keyspace) (Queries, error) {
	return nil, refuse(keyspace, ErrUnavailable)
}

func (unclaimed) Close() error { return nil }
