package postgres

import (
	"context"

	"millrace/internal/store"
	"millrace/schema"
)

// Documents implements store.Store.
func (s *Store) Documents(context.Context, schema.Keyspace) (store.Documents, error) {
	return nil, refusal(unsupported, "tables cannot be bound yet")
}
