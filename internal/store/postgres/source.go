package postgres

import (
	"context"
	"errors"

	"millrace/internal/store"
	"millrace/schema"
)

// Source implements store.Store.
func (s *Store) Source(context.Context, schema.Keyspace) (store.Source, error) {
	return nil, errors.ErrUnsupported
}
