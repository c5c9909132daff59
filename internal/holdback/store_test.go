package holdback

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/guard"
	"millrace/internal/sandbox"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/schema"
)

var keyspace, twin = schema.NewKeyspace("b", "s", "held"), schema.NewKeyspace("b", "s", "real")

func open(t *testing.T) store.Store {
	server, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), User: "admin", Password: "secret", Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	require.NoError(t, server.CreateKeyspace(keyspace))
	require.NoError(t, server.CreateKeyspace(twin))
	database := couchbase.Open([]couchbase.Cluster{{URL: "couchbase://" + server.KVAddr(), User: "admin", Password: "secret"}})
	t.Cleanup(func() { assert.NoError(t, database.Close()) })
	return database
}

func reach(t *testing.T, s store.Store, keyspace schema.Keyspace) store.Documents {
	documents, err := s.Documents(t.Context(), keyspace)
	require.NoError(t, err)
	return documents
}

func TestHeldWritesAnswerAsRealOnesAndChangeNothing(t *testing.T) {
	database, ctx := open(t), t.Context()
	untouched, held, written := reach(t, database, keyspace), reach(t, NewStore(database), keyspace), reach(t, database, twin)
	const keys, seeded = 40, 20
	for n := range seeded {
		for _, documents := range []store.Documents{untouched, written} {
			_, err := documents.Write(ctx, store.Write{Key: fmt.Append(nil, n), Body: []byte(`{"a":[1],"count":7}`)})
			require.NoError(t, err)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	paths := []store.Path{{Text: "a"}, {Text: "a[0]"}, {Text: "b.c"}, {Text: "count"}, {Text: "x", Xattr: true}}
	for step := range 2000 {
		w := store.Write{Op: store.WriteOp(random.IntN(int(store.Decrement) + 1)), Key: fmt.Append(nil, random.IntN(keys))}
		if w.Op <= store.Replace {
			w.Body = fmt.Appendf(nil, `{"a":[%d]}`, step)
		} else if w.Op == store.Mutate {
			w.Edits = []store.Edit{{Op: store.EditOp(1 + random.IntN(4)), Path: paths[random.IntN(len(paths))], Value: []byte("2"), CreatePath: true}}
		}
		if random.IntN(3) == 0 {
			w.Mark = &schema.Mark{Instance: "f"}
		}
		var answers [2]string
		for i, documents := range []store.Documents{held, written} {
			w.Count = new(int64)
			_, err := documents.Write(ctx, w)
			whole, _ := documents.Get(ctx, w.Key)
			found, _ := documents.Lookup(ctx, w.Key, paths)
			answers[i] = fmt.Sprintf("%t %d %s %s", err == nil, *w.Count, whole.Body, found.Values)
			// A server makes no new version for a touch that changes nothing.
			if current, _ := documents.Current(ctx, w.Key); err == nil && w.Op != store.Touch {
				require.Equal(t, w.Mark != nil, guard.Marked(current), "step %d", step)
			}
		}
		require.Equal(t, answers[1], answers[0], "step %d: %+v", step, w)
	}
	for n := range keys {
		found, err := untouched.Get(ctx, fmt.Append(nil, n))
		if n < seeded {
			assert.Equal(t, `{"a":[1],"count":7}`, string(found.Body))
		} else {
			assert.ErrorIs(t, err, store.ErrNotFound)
		}
	}
}

func TestOldWritesAreForgotten(t *testing.T) {
	held := reach(t, NewStore(open(t)), keyspace)
	for n := range 70 {
		_, err := held.Write(t.Context(), store.Write{Key: fmt.Append(nil, n), Body: make([]byte, 1<<20)})
		require.NoError(t, err)
	}
	_, err := held.Get(t.Context(), []byte("0"))
	assert.ErrorIs(t, err, store.ErrNotFound)
	_, err = held.Get(t.Context(), []byte("40"))
	assert.NoError(t, err)
}
