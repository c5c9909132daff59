package couchbase

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
	"millrace/internal/sandbox/kv"
	"millrace/internal/store"
	"millrace/schema"
)

const patienceOfTests = time.Minute

var orders = schema.NewKeyspace("shop", "app", "orders")

// shop is a sandbox with two vBuckets, and a feed of all of its bucket.
type shop struct {
	*testing.T
	server *sandbox.Server
	store  store.Store
	source store.Source
	feed   store.Feed
}

func openShop(t *testing.T) *shop {
	t.Parallel()
	server, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), User: "admin", Password: "secret", Partitions: 2})
	require.NoError(t, err)
	s := &shop{T: t, server: server, store: Open([]Cluster{{URL: "couchbase://" + server.KVAddr(), User: "admin", Password: "secret"}})}
	t.Cleanup(func() { assert.NoError(t, errors.Join(s.store.Close(), server.Close())) })
	require.NoError(t, server.CreateKeyspace(orders))
	s.source, err = s.store.Source(t.Context(), schema.NewKeyspace(orders.Bucket, schema.Wildcard, schema.Wildcard))
	require.NoError(t, err)
	s.feed, err = s.source.OpenFeed(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.feed.Close()) })
	return s
}

// put writes a key of the partition, and returns that.
func (s *shop) put(keyspace schema.Keyspace, partition uint16, prefix string) string {
	key := prefix
	for uint16(crc32.ChecksumIEEE([]byte(key))>>16)%2 != partition {
		key += "+"
	}
	documents, err := s.store.Documents(s.Context(), keyspace)
	require.NoError(s, err)
	require.Eventually(s, func() bool {
		_, err := documents.Write(s.Context(), store.Write{Key: []byte(key), Body: []byte("1")})
		return err == nil
	}, patienceOfTests, time.Millisecond)
	return keyspace.Collection + "/" + key
}

// follow streams a partition until the test ends.
func (s *shop) follow(partition uint16, from schema.Position) keys {
	sink := make(keys, 16)
	var streaming sync.WaitGroup
	streaming.Go(func() {
		assert.ErrorIs(s, s.feed.Stream(s.Context(), partition, from, store.Endless, sink), context.Canceled)
	})
	s.Cleanup(streaming.Wait)
	return sink
}

func (s *shop) expect(sink keys, want string) {
	s.Helper()
	select {
	case got := <-sink:
		require.Equal(s, want, got)
	case <-time.After(patienceOfTests):
		s.Fatal("gave up waiting for", want)
	}
}

type keys chan string

func (k keys) Change(change *schema.Change, _ schema.Position) {
	k <- fmt.Sprintf("%s/%s", change.Collection.Collection, change.Key)
}
func (keys) Advance(schema.Position, bool) {}
func (keys) Branch(schema.Position)        {}
func (keys) Purged()                       {}
func (keys) Retrying(error)                {}

// Catch-ups share a feed, so one can begin long after the feed did.
func TestAStreamThatStartsPastANewCollectionGetsItsChanges(t *testing.T) {
	s := openShop(t)
	newer := schema.NewKeyspace(orders.Bucket, "later", "returns")
	require.NoError(t, s.server.CreateKeyspace(newer))
	logs, err := s.source.FailoverLogs(t.Context(), []uint16{0})
	require.NoError(t, err)
	highs, err := s.source.HighSeqs(t.Context())
	require.NoError(t, err)
	s.expect(s.follow(0, schema.PositionAt(logs[0].Current(), highs[0])), s.put(newer, 0, "k"))
}

func TestABoundedStreamThatEndsInsideASnapshotAsksForTheRest(t *testing.T) {
	s := openShop(t)
	for _, key := range []string{"a", "b", "c"} {
		s.put(orders, 0, key)
	}
	highs, err := s.source.HighSeqs(t.Context())
	require.NoError(t, err)
	finishEarly := sync.OnceFunc(func() { s.server.EndStreams(orders.Bucket, 0) })
	s.server.Script(func(m kv.Message) kv.Fault {
		if m.Kind == kv.Streamed {
			finishEarly()
		}
		return kv.NoFault
	})
	sink := make(keys, 16)
	require.NoError(t, s.feed.Stream(t.Context(), 0, schema.Position{}, highs[0], sink))
	assert.Len(t, sink, 3)
}

// standing keeps where its stream is.
type standing struct {
	keys
	at schema.Position
}

func (s *standing) Advance(to schema.Position, _ bool) { s.at = to }

func TestAStreamStopsAtTheDropOfItsCollection(t *testing.T) {
	for name, c := range map[string]struct {
		source schema.Keyspace
		path   string
		events uint64
	}{
		"collection": {orders, "/scopes/app/collections/orders", 2},
		"scope":      {schema.NewKeyspace(orders.Bucket, orders.Scope, schema.Wildcard), "/scopes/app", 4},
	} {
		t.Run(name, func(t *testing.T) {
			s := openShop(t)
			source, err := s.store.Source(t.Context(), c.source)
			require.NoError(t, err)
			feed, err := source.OpenFeed(t.Context())
			require.NoError(t, err)
			defer feed.Close() //nolint:errcheck // Its stream has ended.
			s.put(orders, 0, "old")
			highs, err := source.HighSeqs(t.Context())
			require.NoError(t, err)

			// While the old document is on its way, the next snapshot gets the drop, the creation and a new document.
			sending, goOn := make(chan struct{}), make(chan struct{})
			release := sync.OnceFunc(func() { close(goOn) })
			defer release()
			s.server.Script(func(m kv.Message) kv.Fault {
				if m.Kind == kv.Streamed {
					close(sending)
					<-goOn
				}
				return kv.NoFault
			})
			newSeq, sink, ended := highs[0]+c.events+1, &standing{keys: make(keys, 1)}, make(chan error, 1)
			go func() { ended <- feed.Stream(t.Context(), 0, schema.Position{}, newSeq, sink) }()
			<-sending
			s.server.Script(nil)
			drop, err := http.NewRequest(http.MethodDelete, "http://"+s.server.MgmtAddr()+bucketsPath+"/"+orders.Bucket+c.path, nil)
			require.NoError(t, err)
			drop.SetBasicAuth("admin", "secret")
			answer, err := http.DefaultClient.Do(drop)
			require.NoError(t, err)
			require.NoError(t, errors.Join(answer.Body.Close(), s.server.CreateKeyspace(orders)))
			s.put(orders, 0, "new")
			release()

			assert.ErrorIs(t, <-ended, store.ErrNoCollection)
			assert.Less(t, sink.at.Seq, newSeq, "the next feed must still get the new document")
		})
	}
}

func TestOnlyTheStreamsOfANodeInTroubleAreReopened(t *testing.T) {
	for name, fault := range map[string]func(*sandbox.Node){
		"silent": func(n *sandbox.Node) { n.SilenceDCP(orders.Bucket) },
		"away": func(n *sandbox.Node) {
			n.Kill()
			time.AfterFunc(opTimeout+time.Second, n.Revive)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := openShop(t)
			second, err := s.server.AddNode()
			require.NoError(t, err)
			second.Rebalance(func(vb uint16) bool { return vb == 1 })
			var requests atomic.Int32
			s.server.Script(func(m kv.Message) kv.Fault {
				if m.Kind == kv.StreamRequest && m.VB == 0 {
					requests.Add(1)
				}
				return kv.NoFault
			})
			healthy, troubled := s.follow(0, schema.Position{}), s.follow(1, schema.Position{})
			s.expect(healthy, s.put(orders, 0, "before"))
			s.expect(troubled, s.put(orders, 1, "before"))

			fault(second)
			s.expect(healthy, s.put(orders, 0, "during"))
			s.expect(troubled, s.put(orders, 1, "after"))
			s.expect(healthy, s.put(orders, 0, "after"))
			assert.EqualValues(t, 1, requests.Load())
		})
	}
}
