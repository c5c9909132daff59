package postgres

import (
	"context"

	"millrace/internal/store"
	"millrace/schema"
)

const queryConnections = 16

// Queries implements store.Store.
func (s *Store) Queries(context.Context, schema.Keyspace) (store.Queries, error) { return s, nil }

// Offers implements store.Queries.
func (s *Store) Offers(store.QueryService) bool { return false }

// Query implements store.Queries.
func (s *Store) Query(context.Context, *store.Query) (store.Rows, error) {
	return nil, &store.QueryError{Message: "queries do not run on PostgreSQL yet"}
}
