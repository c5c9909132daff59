package store

import (
	"context"
	"fmt"

	"millrace/schema"
)

// ErrUnclaimed is the ErrNoBucket of a name that the config gives to no store.
var ErrUnclaimed = fmt.Errorf("%w: the config names it under neither clusters nor postgres", ErrNoBucket)

// unclaimed is the Store of such names.
type unclaimed struct{}

func (unclaimed) Keyspaces(context.Context) ([]schema.Keyspace, error) { return nil, nil }
func (unclaimed) Close() error                                         { return nil }

func (unclaimed) CheckKeyspace(_ context.Context, keyspace schema.Keyspace) error {
	return fmt.Errorf("%s: %w", keyspace.Bucket, ErrUnclaimed)
}

func (u unclaimed) CreateKeyspace(ctx context.Context, keyspace schema.Keyspace) error {
	return u.CheckKeyspace(ctx, keyspace)
}

func (u unclaimed) Documents(ctx context.Context, keyspace schema.Keyspace) (Documents, error) {
	return nil, u.CheckKeyspace(ctx, keyspace)
}

func (u unclaimed) Source(ctx context.Context, keyspace schema.Keyspace) (Source, error) {
	return nil, u.CheckKeyspace(ctx, keyspace)
}

func (u unclaimed) Queries(ctx context.Context, keyspace schema.Keyspace) (Queries, error) {
	return nil, u.CheckKeyspace(ctx, keyspace)
}
