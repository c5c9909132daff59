package store

import (
	"context"
	"errors"

	"millrace/schema"
)

// Router is a Store made of others, chosen by bucket name.
type Router struct {
	stores   []Store
	byBucket map[string]Store
	fallback Store
}

// Add routes the buckets to s. With none, s serves every bucket that is not
// named elsewhere, unless an earlier store already does.
func (r *Router) Add(s Store, buckets []string) {
	if r.byBucket == nil {
		r.byBucket = map[string]Store{}
	}
	r.stores = append(r.stores, s)
	for _, bucket := range buckets {
		r.byBucket[bucket] = s
	}
	if len(buckets) == 0 && r.fallback == nil {
		r.fallback = s
	}
}

func (r *Router) route(keyspace schema.Keyspace) Store {
	if s, ok := r.byBucket[keyspace.Bucket]; ok {
		return s
	}
	if r.fallback == nil {
		return unclaimed{}
	}
	return r.fallback
}

// Keyspaces lists the collections that the router would reach.
func (r *Router) Keyspaces(ctx context.Context) ([]schema.Keyspace, error) {
	var all []schema.Keyspace
	for _, s := range r.stores {
		keyspaces, err := s.Keyspaces(ctx)
		if err != nil {
			return nil, err
		}
		for _, keyspace := range keyspaces {
			if r.route(keyspace) == s {
				all = append(all, keyspace)
			}
		}
	}
	return all, nil
}

// CreateKeyspace implements Store.
func (r *Router) CreateKeyspace(ctx context.Context, keyspace schema.Keyspace) error {
	return r.route(keyspace).CreateKeyspace(ctx, keyspace)
}

// CheckKeyspace implements Store.
func (r *Router) CheckKeyspace(ctx context.Context, keyspace schema.Keyspace) error {
	return r.route(keyspace).CheckKeyspace(ctx, keyspace)
}

// Documents implements Store.
func (r *Router) Documents(ctx context.Context, keyspace schema.Keyspace) (Documents, error) {
	return r.route(keyspace).Documents(ctx, keyspace)
}

// Source implements Store.
func (r *Router) Source(ctx context.Context, keyspace schema.Keyspace) (Source, error) {
	return r.route(keyspace).Source(ctx, keyspace)
}

// Queries implements Store.
func (r *Router) Queries(ctx context.Context, keyspace schema.Keyspace) (Queries, error) {
	return r.route(keyspace).Queries(ctx, keyspace)
}

// Close closes every store.
func (r *Router) Close() error {
	var err error
	for _, s := range r.stores {
		err = errors.Join(err, s.Close())
	}
	return err
}
