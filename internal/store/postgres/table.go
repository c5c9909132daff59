package postgres

import (
	"context"
	"slices"

	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/schema"
)

var (
	errNoExpiry = refusal(unsupported, "a table's rows do not expire: leave out expiry_date, and delete the row from a timer")
	errNoXattrs = refusal(unsupported, "a table's rows have no xattrs: use a column")
)

// table is a store.Table. Concurrent calls share statements.
type table struct {
	store         *Store
	keyspace      schema.Keyspace
	description   description
	reads, writes queue
	copies        copyRecord
}

// Documents implements store.Store.
func (s *Store) Documents(_ context.Context, keyspace schema.Keyspace) (store.Documents, error) {
	t := &table{store: s, keyspace: keyspace}
	t.reads.run = func(batch []*request) { t.serve(batch, (*round).read) }
	t.writes.run, t.writes.distinct = func(batch []*request) { t.serve(batch, (*round).write) }, true
	known, _ := s.tables.LoadOrStore(keyspace, t)
	return known.(*table), nil
}

func (t *table) Check(ctx context.Context) error {
	_, err := t.describe(ctx, 0)
	return err
}

func (t *table) Get(ctx context.Context, key []byte) (store.Document, error) {
	return t.reads.await(ctx, store.Write{Key: key})
}

func (t *table) Current(ctx context.Context, key []byte) (*schema.Change, error) {
	return t.reads.current(ctx, key)
}

func (t *table) Lookup(ctx context.Context, key []byte, paths []store.Path) (store.Document, error) {
	if slices.ContainsFunc(paths, func(path store.Path) bool { return path.Xattr }) {
		return store.Document{}, errNoXattrs
	}
	current, err := t.Current(ctx, key)
	if err != nil {
		return store.Document{}, err
	}
	return couchbase.ImitateLookup(current, paths)
}

func (t *table) Write(ctx context.Context, w store.Write) (uint64, error) {
	if err := checkWrite(&w); err != nil {
		return 0, err
	}
	written, err := t.writes.await(ctx, w)
	return written.CAS, err
}

func (t *table) Send(w store.Write, done func(uint64, error)) {
	if err := checkWrite(&w); err != nil {
		done(0, err)
		return
	}
	t.writes.add(&request{Write: w, wantsCAS: w.Mark != nil || w.Op != store.Upsert || w.CAS != 0, done: done})
}

func checkWrite(w *store.Write) error {
	switch {
	case w.Expiry != 0 || w.Op == store.Touch:
		return errNoExpiry
	case slices.ContainsFunc(w.Edits, func(edit store.Edit) bool { return edit.Path.Xattr }):
		return errNoXattrs
	case len(w.Body) > store.MaxBody:
		return store.ErrTooLarge
	}
	return nil
}
