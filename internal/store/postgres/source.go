package postgres

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/feed"
	"millrace/schema"
)

// Source implements store.Store.
func (s *Store) Source(ctx context.Context, keyspace schema.Keyspace) (store.Source, error) {
	return s.database().Source(ctx, keyspace)
}

func (s *Store) database() *feed.Database {
	c := s.connection
	return &feed.Database{Slot: c.Slot, Publication: c.Publication, MaxRetainedWAL: c.MaxRetainedWAL, Lend: s.withConn, Unavailable: s.unavailable,
		Config: func() (*pgconn.Config, error) {
			config, err := s.poolConfig()
			if err != nil {
				return nil, err
			}
			return &config.ConnConfig.Config, nil
		}}
}
