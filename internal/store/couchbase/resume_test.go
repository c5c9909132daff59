package couchbase

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/internal/store/couchbase/cbtest"
	"millrace/schema"
)

// bench is vBucket 0 of a collection, and of another that the first one's streams are not shown.
type bench struct {
	*testing.T
	server        *cbtest.Server
	store         store.Store
	source        store.Source
	shown, hidden schema.Keyspace
}

func openBench(t *testing.T) *bench {
	b := &bench{T: t, server: cbtest.Open(t)}
	scope := b.server.NewScope()
	b.store, b.shown, b.hidden = openOn(t, b.server), scope.Create("shown"), scope.Create("hidden")
	var err error
	b.source, err = b.store.Source(t.Context(), b.shown)
	require.NoError(t, err)
	return b
}

// write takes a key of one letter, which it lengthens to one of vBucket 0.
func (b *bench) write(keyspace schema.Keyspace, letter string, w store.Write) {
	b.Helper()
	for n := 0; n == 0 || int(crc32.ChecksumIEEE(w.Key)>>16&0x7fff)%b.source.Partitions() != 0; n++ {
		w.Key = fmt.Append(nil, letter, n)
	}
	documents, err := b.store.Documents(b.Context(), keyspace)
	require.NoError(b, err)
	_, err = documents.Write(b.Context(), w)
	require.NoError(b, err)
	if w.Expiry != 0 {
		_, err = documents.Get(b.Context(), w.Key)
		require.ErrorIs(b, err, store.ErrNotFound)
	}
}

func (b *bench) put(keyspace schema.Keyspace, letters ...string) {
	b.Helper()
	for _, letter := range letters {
		b.write(keyspace, letter, store.Write{Body: []byte("1")})
	}
}

// present waits for a server that has been away.
func (b *bench) present() (at schema.Position) {
	require.EventuallyWithT(b, func(c *assert.CollectT) {
		logs, err := b.source.FailoverLogs(b.Context(), []uint16{0})
		require.NoError(c, err)
		highs, err := b.source.HighSeqs(b.Context())
		require.NoError(c, err)
		_, err = b.source.LastChanges(b.Context())
		require.NoError(c, err)
		at = schema.PositionAt(logs[0].Current(), highs[0])
	}, patienceOfTests, 10*time.Millisecond)
	return at
}

// read streams up to end, or with store.Endless until the position is complete.
func (b *bench) read(from schema.Position, end uint64) *diary {
	b.Helper()
	ctx, stop := context.WithTimeout(b.Context(), patienceOfTests/3)
	defer stop()
	feed, err := b.source.OpenFeed(ctx)
	require.NoError(b, err)
	defer func() { assert.NoError(b, feed.Close()) }()
	sink := &diary{at: from, completed: func() {}}
	if end == store.Endless {
		sink.completed = stop
	}
	if err := feed.Stream(ctx, 0, from, end, sink); end != store.Endless {
		require.NoError(b, err)
	}
	return sink
}

// diary notes what a stream says.
type diary struct {
	events    []string
	at        schema.Position
	completed func()
}

func (d *diary) Change(change *schema.Change, at schema.Position) {
	d.events = append(d.events, string(change.Key[:1])+map[schema.Op]string{schema.Deletion: " deleted", schema.Expiration: " expired"}[change.Op])
	d.Advance(at, false)
}

func (d *diary) Advance(to schema.Position, _ bool) {
	if d.at = to; to.Complete() {
		d.completed()
	}
}

func (d *diary) Branch(to schema.Position) { d.events, d.at = append(d.events, "branch"), to }
func (d *diary) Purged()                   { d.events = append(d.events, "purged") }

func TestABoundedStreamEndsAtASeqnoThatItIsNotShown(t *testing.T) {
	b := openBench(t)
	start := b.present()
	b.put(b.shown, "a")
	b.write(b.shown, "b", store.Write{Body: []byte("1"), Durability: store.Majority})
	middle := b.present()
	b.put(b.hidden, "x", "y")
	end := b.present()
	for from, want := range map[schema.Position][]string{start: {"a", "b"}, middle: nil} {
		got := b.read(from, end.Seq)
		assert.Equal(t, want, got.events)
		assert.GreaterOrEqual(t, got.at.SnapStart, end.Seq)
	}
}

func TestAStreamCompletesASnapshotWhoseEndItIsNotShown(t *testing.T) {
	b := openBench(t)
	inside := b.present()
	b.put(b.shown, "a")
	inside.Seq = b.present().Seq
	b.put(b.shown, "b")
	b.put(b.hidden, "x")
	inside.SnapEnd = b.present().Seq
	for _, end := range []uint64{inside.SnapEnd, store.Endless} {
		got := b.read(inside, end)
		assert.Equal(t, []string{"b"}, got.events)
		assert.GreaterOrEqual(t, got.at.SnapStart, inside.SnapEnd)
	}
}

// accepting also says when the server has accepted a request.
type accepting struct{ keys }

func (a accepting) Retrying(err error) {
	if err == nil {
		a.keys <- "accepted"
	}
}

// The sandbox reads from disk here, and so would complete the snapshot for an endless request too.
func TestAStreamAsksForTheRestOfItsSnapshotAndThenGoesOn(t *testing.T) {
	b := openBench(t)
	inside := b.present()
	b.put(b.shown, "a")
	inside.Seq = b.present().Seq
	b.put(b.hidden, "x")
	inside.SnapEnd = b.present().Seq
	feed, err := b.source.OpenFeed(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, feed.Close()) })
	sink := accepting{make(keys, 16)}
	var streaming sync.WaitGroup
	streaming.Go(func() { assert.ErrorIs(t, feed.Stream(t.Context(), 0, inside, store.Endless, sink), context.Canceled) })
	t.Cleanup(streaming.Wait)
	require.Eventually(t, func() bool { return len(sink.keys) == 2 }, patienceOfTests/3, time.Millisecond, "two requests")
	b.put(b.shown, "b")
	require.Eventually(t, func() bool { return len(sink.keys) == 3 }, patienceOfTests/3, time.Millisecond, "a live change")
	assert.Regexp(t, `^accepted accepted shown/b\d+$`, <-sink.keys+" "+<-sink.keys+" "+<-sink.keys)
}

func TestABoundedStreamOn70AsksForEverythingAndLeavesOutTheRest(t *testing.T) {
	b := openBench(t)
	b.source.(*source).about.Store(&bucketInfo{Nodes: []nodeInfo{{Version: "7.1.0-0-community"}, {Version: "7.0.2-0-community"}}})
	filter, err := (&stream{feed: &feed{source: b.source.(*source), filter: &gocbcore.OpenStreamFilterOptions{}}}).filter(t.Context())
	require.NoError(t, err)
	assert.Nil(t, filter)

	start := b.present()
	b.put(b.hidden, "x")
	b.put(b.shown, "a")
	b.put(b.hidden, "y")
	b.put(b.server.NewScope().Create("shown"), "z")
	assert.Equal(t, []string{"a"}, b.read(start, b.present().Seq).events)
}

func TestAnExpiryIsToldFromADeletion(t *testing.T) {
	b := openBench(t)
	start := b.present()
	b.put(b.shown, "a")
	b.write(b.shown, "a", store.Write{Op: store.Delete})
	b.write(b.shown, "b", store.Write{Body: []byte("1"), Expiry: 1e9})
	isOld := func(event string) bool { return event == "a" || event == "b" }
	assert.Equal(t, []string{"a deleted", "b expired"}, slices.DeleteFunc(b.read(start, b.present().Seq).events, isOld))
}

func TestAStreamResumesAfterAServersTroubles(t *testing.T) {
	b := openBench(t)
	b.server.NeedFaults()
	b.put(b.shown, "a")
	at := b.present()
	expect := func(want ...string) {
		t.Helper()
		end := b.present()
		got := b.read(at, max(end.Seq, at.Seq+1))
		require.Equal(t, want, got.events)
		require.Equal(t, end, got.at)
		at = end
	}

	b.put(b.shown, "b")
	b.server.Cause(cbtest.Restart)
	expect("b")

	// The lost seqnos are used again.
	b.server.Cause(cbtest.Hold)
	b.put(b.shown, "l", "m")
	expect("l", "m")
	b.server.Cause(cbtest.Crash)
	b.present()
	b.put(b.shown, "c", "d", "e")
	got := b.read(at, b.present().Seq)
	assert.Equal(t, []string{"branch", "c", "d", "e"}, slices.Compact(got.events))
	at = got.at

	b.write(b.shown, "a", store.Write{Op: store.Delete})
	b.put(b.shown, "f")
	b.server.Cause(cbtest.Purge)
	expect("purged", "f")

	// Another collection's purged deletions are nothing to this one, if its stream is filtered.
	about, err := b.source.(*source).describe(t.Context())
	if require.NoError(t, err); about.runs("7.0.") {
		return
	}
	b.put(b.hidden, "x")
	b.write(b.hidden, "x", store.Write{Op: store.Delete})
	b.put(b.hidden, "y")
	b.server.Cause(cbtest.Purge)
	expect()
}
