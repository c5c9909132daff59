package timers

import (
	"context"
	"fmt"
	"maps"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"millrace/internal/sandbox"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/internal/store/postgres"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

var table = schema.Keyspace{Bucket: "pg", Scope: "Our-Own", Collection: "timers"}

func openPostgres(t *testing.T, db *pgtest.Database) store.Store {
	s := postgres.Open(postgres.Connection{Name: table.Bucket, URL: db.URL})
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func inEachStore(t *testing.T, test func(*testing.T, store.Store, schema.Keyspace)) {
	t.Run("couchbase", func(t *testing.T) {
		server, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), User: "u", Password: "p", Partitions: 64})
		require.NoError(t, err)
		defer server.Close() //nolint:errcheck
		s, keyspace := couchbase.Open([]couchbase.Cluster{{URL: "couchbase://" + server.KVAddr(), User: "u", Password: "p"}}), schema.NewKeyspace("b", "", "")
		defer s.Close() //nolint:errcheck
		require.NoError(t, server.CreateKeyspace(keyspace))
		test(t, s, keyspace)
	})
	t.Run("postgres", func(t *testing.T) {
		s := openPostgres(t, pgtest.New(t))
		require.NoError(t, store.TimersIn(s, table).Prepare(t.Context()))
		test(t, s, table)
	})
}

// heard is a store.TimerSink.
type heard struct {
	mu     sync.Mutex
	timers map[string]string
	loaded bool
	ended  chan error
}

func follow(t *testing.T, s store.Store, keyspace schema.Keyspace) *heard {
	h := &heard{timers: map[string]string{}, ended: make(chan error, 1)}
	go func() { h.ended <- store.TimersIn(s, keyspace).Follow(t.Context(), h) }()
	return h
}

func (h *heard) locked(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (*heard) Connected() error    { return nil }
func (*heard) Retrying(int, error) {}
func (h *heard) Loaded()           { h.locked(func() { h.loaded = true }) }

func (h *heard) Set(deployment []byte, id schema.TimerID, due int64, claimed bool) {
	h.locked(func() { h.timers[string(id.Key(string(deployment)))] = fmt.Sprint(due, claimed) })
}

func (h *heard) Remove(deployment []byte, id schema.TimerID, _ bool) {
	h.locked(func() { delete(h.timers, string(id.Key(string(deployment)))) })
}

func (h *heard) await(t *testing.T, want map[string]string) {
	t.Helper()
	require.Eventually(t, func() (same bool) {
		h.locked(func() { same = h.loaded && maps.Equal(h.timers, want) })
		return same
	}, 30*time.Second, 5*time.Millisecond)
}

func create(ctx context.Context, records Records, timer *schema.Timer) error {
	write, err := records.Creation(timer)
	if err == nil {
		_, err = records.Documents.Write(ctx, write)
	}
	return err
}

func TestOnlyOneOfAClaimAndACancellationSucceeds(t *testing.T) {
	inEachStore(t, func(t *testing.T, s store.Store, keyspace schema.Keyspace) {
		ctx := t.Context()
		records, err := Open(ctx, s, keyspace, "d")
		require.NoError(t, err)
		timer := &schema.Timer{Due: 8.64e15, Callback: "ring", Reference: "'é\x00", Context: []byte(`{"n":1.0,"z":"\u0000"}`)}
		read := func() (schema.Timer, uint64) {
			stored, cas, err := records.Read(ctx, timer.ID())
			require.NoError(t, err)
			return stored, cas
		}
		cancel := func() bool {
			cancelled, err := records.Cancel(ctx, timer.ID())
			require.NoError(t, err)
			return cancelled
		}

		require.NoError(t, create(ctx, records, timer))
		stored, cas := read()
		assert.Equal(t, *timer, stored)
		require.True(t, cancel())
		require.False(t, cancel())
		_, err = records.Claim(ctx, timer.ID(), &stored, cas, "worker")
		require.True(t, Overtaken(err), "a cancelled timer is claimed: %v", err)

		require.NoError(t, create(ctx, records, timer))
		_, err = records.Claim(ctx, timer.ID(), &stored, cas, "worker")
		require.True(t, Overtaken(err), "an equal timer is another version: %v", err)
		stored, cas = read()
		claim, err := records.Claim(ctx, timer.ID(), &stored, cas, "worker")
		require.NoError(t, err)
		require.False(t, cancel())

		require.NoError(t, create(ctx, records, timer))
		require.NoError(t, records.Finish(ctx, timer.ID(), claim, nil))
		stored, _ = read()
		assert.Equal(t, *timer, stored, "the newer version stays")
	})
}

func TestAFollowerEndsUpWithWhatIsStored(t *testing.T) {
	inEachStore(t, func(t *testing.T, s store.Store, keyspace schema.Keyspace) {
		const count = 3000
		ctx, want := t.Context(), map[string]string{}
		var followers []*heard
		var writers errgroup.Group
		writers.SetLimit(600)
		for i := range count {
			if i%1000 == 0 {
				followers = append(followers, follow(t, s, keyspace))
			}
			records, err := Open(ctx, s, keyspace, fmt.Sprint("d", i%2))
			require.NoError(t, err)
			timer := &schema.Timer{Due: int64(i%5) * 1e12, Callback: "ring", Reference: fmt.Sprint(i)}
			if i%3 != 0 {
				want[string(timer.ID().Key(records.Deployment))] = fmt.Sprint(timer.Due, i%3 == 1)
			}
			writers.Go(func() error {
				if err := create(ctx, records, timer); err != nil || i%3 == 2 {
					return err
				}
				stored, cas, err := records.Read(ctx, timer.ID())
				if err == nil {
					cas, err = records.Claim(ctx, timer.ID(), &stored, cas, "worker")
				}
				if err == nil && i%3 == 0 {
					err = records.Finish(ctx, timer.ID(), cas, nil)
				}
				return err
			})
		}
		require.NoError(t, writers.Wait())
		for _, h := range append(followers, follow(t, s, keyspace)) {
			h.await(t, want)
		}

		require.NoError(t, RemoveAll(ctx, s, keyspace, "d0"))
		require.NoError(t, Each(ctx, s, keyspace, "d0", func(*schema.Timer) error { return fmt.Errorf("one is left") }))
		left := map[string]string{}
		require.NoError(t, Each(ctx, s, keyspace, "d1", func(timer *schema.Timer) error {
			left[string(timer.ID().Key("d1"))] = fmt.Sprint(timer.Due, timer.Worker != "")
			return nil
		}))
		assert.Len(t, left, len(want)/2)
		followers[0].await(t, left)
	})
}

func TestATableOfTimersIsMadeOnceAndNoOtherIsTaken(t *testing.T) {
	db, ctx := pgtest.New(t), t.Context()
	s := openPostgres(t, db)
	timers := store.TimersIn(s, table)
	require.NoError(t, timers.Check(ctx))
	require.NoError(t, RemoveAll(ctx, s, table, "d"))
	var deploys errgroup.Group
	for range 4 {
		deploys.Go(func() error { return timers.Prepare(ctx) })
	}
	require.NoError(t, deploys.Wait())

	h := follow(t, s, table)
	h.await(t, map[string]string{})
	db.Exec(`TRUNCATE "Our-Own".timers`)
	assert.ErrorContains(t, <-h.ended, "emptied")

	db.Exec(`COMMENT ON TABLE "Our-Own".timers IS 'millrace timers, format 999'`)
	assert.ErrorContains(t, timers.Prepare(ctx), "format version 999")
	assert.ErrorContains(t, <-follow(t, s, table).ended, "format version 999")

	db.Exec(`CREATE TABLE "Our-Own".orders (id int)`)
	orders := schema.Keyspace{Bucket: table.Bucket, Scope: table.Scope, Collection: "orders"}
	assert.ErrorContains(t, store.TimersIn(s, orders).Prepare(ctx), "is not a table of timers")

	db.Exec(`REVOKE CREATE ON SCHEMA "Our-Own" FROM CURRENT_USER`)
	orders.Collection = "more"
	assert.ErrorContains(t, store.TimersIn(s, orders).Prepare(ctx), `GRANT USAGE, CREATE ON SCHEMA "Our-Own"`)
}
