package postgres_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/internal/store/postgres"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

// bound is a table through a store of its own, as one worker has it.
type bound struct {
	store.Documents
	t     testing.TB
	store store.Store
}

func bindTable(t testing.TB, db *pgtest.Database, name string) bound {
	s := postgres.Open(postgres.Connection{Name: "pg", URL: db.URL})
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	documents, err := s.Documents(t.Context(), schema.NewKeyspace("pg", "public", name))
	require.NoError(t, err)
	return bound{documents, t, s}
}

func (b bound) try(op store.WriteOp, key, body string) error {
	_, err := b.Write(b.t.Context(), store.Write{Op: op, Key: []byte(key), Body: []byte(body)})
	return err
}

func (b bound) put(key, body string) {
	b.t.Helper()
	require.NoError(b.t, b.try(store.Upsert, key, body))
}

// get returns "" for a missing row.
func (b bound) get(key string) string {
	b.t.Helper()
	found, err := b.Get(b.t.Context(), []byte(key))
	if !errors.Is(err, store.ErrNotFound) {
		require.NoError(b.t, err)
	}
	return string(found.Body)
}

func assertRefusal(t testing.TB, err error, reason string) {
	t.Helper()
	assert.ErrorAs(t, err, new(*store.Refusal))
	assert.NotErrorIs(t, err, store.ErrUnavailable)
	assert.ErrorContains(t, err, reason)
}
