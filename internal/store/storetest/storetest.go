// Package storetest is the behaviour that every store must have.
package storetest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/schema"
)

// Subject is a store that has the bucket, and no collection in the scope.
type Subject struct {
	Store  store.Store
	Bucket string
	Scope  string
	// Widen, unless nil, lets a keyspace that the store has made hold an integer field, count.
	Widen func(schema.Keyspace)
}

// Run tests the subject.
func Run(t *testing.T, subject Subject) {
	for name, test := range map[string]func(collection){
		"Keyspaces": keyspaces, "Writes": writes, "CAS": versions, "Paths": paths,
		"Counters": counters, "RacingWriters": racingWriters, "SendAndDump": sendAndDump,
	} {
		t.Run(name, func(t *testing.T) {
			c := collection{T: t, store: subject.Store, keyspace: schema.NewKeyspace(subject.Bucket, subject.Scope, name)}
			require.ErrorIs(t, c.store.CheckKeyspace(t.Context(), c.keyspace), store.ErrNoCollection)
			require.NoError(t, c.store.CreateKeyspace(t.Context(), c.keyspace))
			if subject.Widen != nil {
				subject.Widen(c.keyspace)
			}
			var err error
			c.documents, err = c.store.Documents(t.Context(), c.keyspace)
			require.NoError(t, err)
			test(c)
		})
	}
}

type collection struct {
	*testing.T
	store     store.Store
	keyspace  schema.Keyspace
	documents store.Documents
}

// body has every field, so that a table gives it back as it is.
func body(key, doc string, count int) []byte {
	return fmt.Appendf(nil, `{"id":%q,"doc":%s,"count":%d}`, key, doc, count)
}

func (c collection) write(op store.WriteOp, key, doc string, cas uint64) (uint64, error) {
	w := store.Write{Op: op, Key: []byte(key), CAS: cas}
	if doc != "" {
		w.Body = body(key, doc, 0)
	}
	return c.documents.Write(c.Context(), w)
}

func (c collection) must(op store.WriteOp, key, doc string, cas uint64) uint64 {
	c.Helper()
	cas, err := c.write(op, key, doc, cas)
	require.NoError(c, err)
	return cas
}

func (c collection) refuses(want error, op store.WriteOp, key, doc string, cas uint64) {
	c.Helper()
	_, err := c.write(op, key, doc, cas)
	assert.ErrorIs(c, err, want)
}

func (c collection) holds(key, doc string, count int) store.Document {
	c.Helper()
	found, err := c.documents.Get(c.Context(), []byte(key))
	require.NoError(c, err)
	assert.JSONEq(c, string(body(key, doc, count)), string(found.Body))
	assert.True(c, found.JSON)
	return found
}

func keyspaces(c collection) {
	c.must(store.Upsert, "kept", "1", 0)
	require.NoError(c, c.store.CreateKeyspace(c.Context(), c.keyspace))
	c.holds("kept", "1", 0)
	all, err := c.store.Keyspaces(c.Context())
	require.NoError(c, err)
	assert.Contains(c, all, c.keyspace)
	check := func(scope, name string) error {
		return c.store.CheckKeyspace(c.Context(), schema.NewKeyspace(c.keyspace.Bucket, scope, name))
	}
	assert.NoError(c, check(c.keyspace.Scope, c.keyspace.Collection))
	assert.NoError(c, check(c.keyspace.Scope, "*"))
	assert.NoError(c, check("*", "*"))
	assert.ErrorIs(c, check("absent", "*"), store.ErrNoCollection)
}

func writes(c collection) {
	const key = `a "key", it's {odd}; \ é`
	c.refuses(store.ErrNotFound, store.Replace, key, "1", 0)
	c.refuses(store.ErrNotFound, store.Delete, key, "", 0)
	c.must(store.Insert, key, "1", 0)
	c.refuses(store.ErrConflict, store.Insert, key, "2", 0)
	c.holds(key, "1", 0)
	c.must(store.Replace, key, `"two"`, 0)
	c.holds(key, `"two"`, 0)
	c.must(store.Upsert, key, `{"n":9007199254740993}`, 0)
	assert.Contains(c, string(c.holds(key, `{"n":9007199254740993}`, 0).Body), "9007199254740993")
	c.must(store.Delete, key, "", 0)
	_, err := c.documents.Get(c.Context(), []byte(key))
	assert.ErrorIs(c, err, store.ErrNotFound)
	c.must(store.Insert, key, "3", 0)
	c.refuses(store.ErrTooLarge, store.Upsert, key, strings.Repeat("1", 20<<20), 0)
}

func versions(c collection) {
	first := c.must(store.Upsert, "k", "1", 0)
	assert.Equal(c, first, c.holds("k", "1", 0).CAS)
	second := c.must(store.Replace, "k", "2", first)
	assert.NotEqual(c, first, second)
	current, err := c.documents.Current(c.Context(), []byte("k"))
	require.NoError(c, err)
	assert.Equal(c, second, current.CAS)
	assert.Equal(c, schema.Mutation, current.Op)
	c.refuses(store.ErrConflict, store.Replace, "k", "3", first)
	c.refuses(store.ErrConflict, store.Upsert, "k", "3", first)
	c.refuses(store.ErrConflict, store.Delete, "k", "", first)
	c.holds("k", "2", 0)
	c.must(store.Delete, "k", "", second)
	c.refuses(store.ErrNotFound, store.Upsert, "k", "3", second)
	_, err = c.documents.Current(c.Context(), []byte("never"))
	assert.ErrorIs(c, err, store.ErrNotFound)
}

func paths(c collection) {
	mutate := func(key string, edits ...store.Edit) error {
		_, err := c.documents.Write(c.Context(), store.Write{Op: store.Mutate, Key: []byte(key), Edits: edits})
		return err
	}
	edit := func(op store.EditOp, path, value string) store.Edit {
		return store.Edit{Op: op, Path: store.Path{Text: path}, Value: []byte(value)}
	}
	c.must(store.Upsert, "k", `{"tags":["a"],"old":1}`, 0)
	require.NoError(c, mutate("k", edit(store.ArrayAppend, "doc.tags", `"b"`), edit(store.RemovePath, "doc.old", ""), edit(store.ReplacePath, "count", "7")))
	assert.ErrorIs(c, mutate("k", edit(store.UpsertPath, "count", "8"), edit(store.InsertPath, "doc.tags", "1")), store.ErrPathExists)
	assert.ErrorIs(c, mutate("k", edit(store.ReplacePath, "doc.old", "1")), store.ErrPathNotFound)
	assert.ErrorIs(c, mutate("missing", edit(store.UpsertPath, "count", "1")), store.ErrNotFound)
	c.holds("k", `{"tags":["a","b"]}`, 7)
	found, err := c.documents.Lookup(c.Context(), []byte("k"), []store.Path{{Text: "doc.tags[1]"}, {Text: "doc.old"}, {Text: "count"}})
	require.NoError(c, err)
	assert.Equal(c, [][]byte{[]byte(`"b"`), nil, []byte("7")}, found.Values)
}

func counters(c collection) {
	count := func(op store.WriteOp, key string) (n int64) {
		_, err := c.documents.Write(c.Context(), store.Write{Op: op, Key: []byte(key), Count: &n})
		assert.NoError(c, err)
		return n
	}
	var all sync.WaitGroup
	var sum atomic.Int64
	for range 20 {
		all.Go(func() { sum.Add(count(store.Increment, "new")) })
	}
	all.Wait()
	assert.EqualValues(c, 20*21/2, sum.Load(), "each saw a count of its own")
	c.must(store.Upsert, "old", `"kept"`, 0)
	assert.EqualValues(c, -1, count(store.Decrement, "old"))
	c.holds("old", `"kept"`, -1)
}

func racingWriters(c collection) {
	cas := c.must(store.Upsert, "k", "0", 0)
	var all sync.WaitGroup
	var winners, winner atomic.Int64
	for i := 1; i <= 20; i++ {
		all.Go(func() {
			if _, err := c.write(store.Replace, "k", strconv.Itoa(i), cas); err == nil {
				winners.Add(1)
				winner.Store(int64(i))
			} else {
				assert.ErrorIs(c, err, store.ErrConflict)
			}
		})
	}
	all.Wait()
	assert.EqualValues(c, 1, winners.Load())
	c.holds("k", fmt.Sprint(winner.Load()), 0)
}

func sendAndDump(c collection) {
	const documents = 300
	var all sync.WaitGroup
	for i := range documents {
		all.Add(1)
		key := strconv.Itoa(i)
		c.documents.Send(store.Write{Key: []byte(key), Body: body(key, key, 0)}, func(_ uint64, err error) {
			assert.NoError(c, err)
			all.Done()
		})
	}
	all.Wait()
	c.must(store.Delete, "0", "", 0)
	seen := map[string]bool{}
	require.NoError(c, store.Dump(c.Context(), c.store, c.keyspace, func(change *schema.Change) error {
		key := string(change.Key)
		assert.JSONEq(c, string(body(key, key, 0)), string(change.Body))
		seen[key] = true
		return nil
	}))
	assert.Len(c, seen, documents-1)
	pages := 0
	for after := ""; pages == 0 || after != ""; pages++ {
		var err error
		before := len(seen)
		after, err = store.Page(c.Context(), c.store, c.keyspace, after, 64, func(change *schema.Change) {
			assert.Contains(c, seen, string(change.Key), "each document is on one page")
			delete(seen, string(change.Key))
		})
		require.NoError(c, err)
		require.LessOrEqual(c, before-len(seen), 64)
	}
	assert.Empty(c, seen)
	_, err := store.Page(c.Context(), c.store, c.keyspace, "nonsense", 1, nil)
	assert.ErrorIs(c, err, store.ErrBadCursor)
	stop := errors.New("enough")
	assert.ErrorIs(c, store.Dump(c.Context(), c.store, c.keyspace, func(*schema.Change) error { return stop }), stop)
}
