package deadletter

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker/brokertest"
	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/schema"
)

var collection = &schema.Collection{Keyspace: schema.NewKeyspace("b", "s", "c"), ID: 8}

func newStore(t *testing.T) *Store {
	js := brokertest.New(t)
	return Open(js, "f")
}

func letter(n, size int, message string) *Letter {
	change := schema.Change{Key: fmt.Append(nil, "doc", n), Body: bytes.Repeat([]byte{byte(n)}, size), Collection: collection,
		Partition: uint16(n % 2), Seq: uint64(n + 1), CAS: uint64(n + 1)}
	return &Letter{DeadLetter: schema.DeadLetter{Error: message, Change: change, Origin: schema.Origin{CAS: change.CAS, Seq: change.Seq}}}
}

func list(t *testing.T, s *Store, selector Selector) (refs []schema.LetterRef) {
	t.Helper()
	require.NoError(t, s.Each(t.Context(), selector, func(l *Letter) error {
		require.Empty(t, l.Change.Body)
		refs = append(refs, l.Ref)
		return nil
	}))
	return refs
}

func state(t *testing.T, s *Store) jetstream.StreamState {
	stream, err := s.stream(t.Context())
	require.NoError(t, err)
	return stream.CachedInfo().State
}

func TestRemovingAnySubsetLeavesTheRest(t *testing.T) {
	s, ctx, random := newStore(t), t.Context(), rand.New(rand.NewPCG(1, 0))
	var stored []*Letter
	for round := range 12 {
		for n := range 200 {
			stored = append(stored, letter(round*200+n, 10, []string{"this", "that"}[random.IntN(2)]))
		}
		require.NoError(t, s.Add(ctx, stored))
		var doomed, kept []schema.LetterRef
		spare := []int{1 << 30, 60, 3}[round%3]
		stored = slices.DeleteFunc(stored, func(l *Letter) bool {
			if random.IntN(spare) == 0 {
				kept = append(kept, l.Ref)
				return false
			}
			doomed = append(doomed, l.Ref)
			return true
		})
		require.NoError(t, s.Remove(ctx, doomed))
		require.NoError(t, s.Remove(ctx, doomed[:40]), "again")
		require.Equal(t, kept, list(t, s, Selector{}))
		loaded, err := s.Load(ctx, append(doomed, kept...))
		require.NoError(t, err)
		require.Len(t, loaded, len(stored))
		for i, l := range loaded {
			require.Equal(t, stored[i].Change.Body, l.Change.Body)
		}
	}
}

func TestAnEventHasOneLetter(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	awkward := strings.Repeat("<", 10_000)
	large, again := letter(1, 2<<20, awkward), letter(1, 2<<20, "again")
	large.Stack, large.SourceLine = awkward, awkward
	require.NoError(t, s.Add(ctx, []*Letter{large, letter(2, 1, "other"), again}))
	assert.Len(t, list(t, s, Selector{}), 2, "the copy that a crash left is not listed")

	index := NewIndex(s)
	require.NoError(t, index.Refresh(ctx))
	require.NoError(t, index.Sweep(ctx))
	count, err := s.Count(ctx)
	require.NoError(t, err)
	assert.Equal(t, 2, count)
	loaded, err := s.Load(ctx, list(t, s, Selector{IDs: []string{large.ID}}))
	require.NoError(t, err)
	require.Len(t, loaded, 1)
	assert.Equal(t, "again", loaded[0].Error)
	assert.True(t, bytes.Equal(large.Change.Body, loaded[0].Change.Body))

	assert.True(t, index.Has(&large.Change, large.Origin))
	index.Settle(&large.Change, large.Origin)
	require.NoError(t, index.Sweep(ctx))
	assert.False(t, index.Has(&large.Change, large.Origin))
	assert.EqualValues(t, 1, state(t, s).Msgs, "its parts have gone with it")
}

func TestAFullStoreRefusesLettersUntilSomeGo(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	s.limit = 100 << 10
	c, err := catalog.Open(ctx, s.js)
	require.NoError(t, err)
	warnings := func() int {
		_, err := s.Review(ctx, c, "d")
		require.NoError(t, err)
		all, err := c.Warnings.List(ctx, catalog.Under("d"))
		require.NoError(t, err)
		return len(all)
	}
	for n, want := range []int{0, 1, 1} {
		require.NoError(t, s.Add(ctx, []*Letter{letter(n, 40<<10, "no")}))
		assert.Equal(t, want, warnings())
	}
	late := []*Letter{letter(3, 10, "no")}
	require.ErrorIs(t, s.Add(ctx, late), ErrFull)
	require.NoError(t, NewIndex(s).Replace(ctx, []*Letter{letter(0, 40<<10, "no")}))

	dropped, err := s.Drop(ctx, Selector{})
	require.NoError(t, err)
	assert.Equal(t, 3, dropped)
	assert.Zero(t, state(t, s).Bytes)
	require.NoError(t, s.Add(ctx, late))
	assert.Zero(t, warnings())
}

func TestDroppingAllLeavesNothingBehind(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	index := NewIndex(s)
	s.slowestAdd, index.slack = 0, 0
	dropped, later := letter(1, 2<<20, "no"), letter(2, 1, "no")
	require.NoError(t, index.Add(ctx, []*Letter{dropped, letter(3, 1, "no"), letter(4, 1, "no")}))
	_, err := s.prepare(ctx, "cut", letter(5, 2<<20, "never completed"))
	require.NoError(t, err)
	_, err = s.Drop(ctx, Selector{})
	require.NoError(t, err)
	assert.Zero(t, state(t, s).Msgs)

	require.NoError(t, index.Add(ctx, []*Letter{later}))
	require.NoError(t, index.Sweep(ctx))
	assert.False(t, index.Has(&dropped.Change, dropped.Origin))
	assert.True(t, index.Has(&later.Change, later.Origin))
}

func TestLettersOfTheFirstFormatAreUpgraded(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	_, err := s.js.CreateStream(ctx, jetstream.StreamConfig{Name: "millrace_dead_f", Subjects: []string{"millrace.dead.f.*"}, AllowRollup: true})
	require.NoError(t, err)
	old := []*Letter{letter(1, 2<<20, ""), letter(2, 5, "")}
	for n, l := range old {
		l.Change.SnapStart, l.Change.SnapEnd = l.Change.Seq, l.Change.Seq
		frame := schema.Frame{Span: schema.Span{Partition: l.Change.Partition}, Changes: []schema.Change{l.Change}}
		parts := frame.Encode(eventlog.MessageLimit(s.js))
		for i, part := range parts {
			message := &nats.Msg{Subject: fmt.Sprintf("millrace.dead.f.%032x", n), Data: part, Header: nats.Header{}}
			if i == len(parts)-1 {
				message.Header.Set("Millrace-Dead-Letter", `{"version":1,"record":{"time":"2026-01-02T03:04:05Z","deployment":"d","error":"Error: old","line":3}}`)
			}
			_, err := s.js.PublishMsg(ctx, message)
			require.NoError(t, err)
		}
	}
	loaded, err := s.Load(ctx, list(t, s, Selector{}))
	require.NoError(t, err)
	require.Len(t, loaded, 2)
	for i, l := range loaded {
		assert.True(t, assert.ObjectsAreEqual(old[i].Change, l.Change))
		assert.Equal(t, []any{"Error: old", 3, 2026, 1, old[i].Origin}, []any{l.Error, l.Line, l.Time.Year(), l.Attempts, l.Origin})
	}
	_, err = s.Drop(ctx, Selector{})
	require.NoError(t, err)
	assert.Zero(t, state(t, s).Msgs)
}

func TestGroups(t *testing.T) {
	group := func(key, message string, line int) string {
		return groupOf(&schema.DeadLetter{Error: message, Line: line, Change: schema.Change{Key: []byte(key)}})
	}
	want := group("a", "Error: bad a, total 5", 1)
	for key, message := range map[string]string{
		"alice smith": "Error: bad alice smith, total -1.5e+21",
		"1":           "Error: bad 1, total 1.1",
		"k":           "Error: bad customer::bob, total 7c9e6679-7425-40de",
		"ünï":         "Error: bad ünï, total 0",
	} {
		assert.Equal(t, want, group(key, message, 1), message)
	}
	assert.NotEqual(t, want, group("a", "Error: bad a, total 5", 2))
	assert.NotEqual(t, want, group("a", "Error: bad a, price 5", 1))
}
