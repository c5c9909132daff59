package guard_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/schema"
)

var mutateIn = store.Write{Op: store.Mutate, Body: []byte("mutated"), Mark: &schema.Mark{}}

func (inv *invocation) apply(w store.Write) {
	inv.t.Helper()
	cas, outcome, err := inv.Write(inv.t.Context(), inv.doc, w)
	require.NoError(inv.t, err)
	require.Equal(inv.t, guard.Written, outcome)
	require.Equal(inv.t, inv.doc.CAS, cas)
}

func TestAnUnguardedWriteTakesTheOriginOfTheVersionBelowIt(t *testing.T) {
	for name, c := range map[string]struct {
		overtake func(*document) *schema.Change
		write    store.Write
	}{
		"a mutateIn":                {func(d *document) *schema.Change { return d.put("v2") }, mutateIn},
		"a replace with its CAS":    {func(d *document) *schema.Change { return d.put("v2") }, store.Write{Op: store.Replace, Body: []byte("x"), CAS: 102, Mark: &schema.Mark{}}},
		"an insert":                 {(*document).remove, store.Write{Op: store.Insert, Body: []byte("x"), Mark: &schema.Mark{}}},
		"a counter that creates it": {(*document).remove, store.Write{Op: store.Increment, Body: []byte("x"), Mark: &schema.Mark{}}},
	} {
		t.Run(name, func(t *testing.T) {
			var doc document
			event := doc.put("v1")
			inv := begin(t, &doc, event)
			newer := c.overtake(&doc)
			inv.apply(c.write)
			inv.apply(mutateIn)
			inv.write("v1 enriched", guard.Dropped)

			origin, run := guard.Admit(us, &doc.Change, event.Seq)
			require.True(t, run, "it stands in for the version that it hides")
			require.Equal(t, schema.Origin{CAS: newer.CAS, Seq: newer.Seq}, origin)
			_, run = guard.Admit(us, &doc.Change, newer.Seq)
			require.False(t, run, "it is skipped once that version has come")
			begin(t, &doc, newer).write("v2 enriched", guard.Written)
		})
	}
}

func TestAnUnguardedWriteThatAlwaysLosesTheRaceIsNotMarked(t *testing.T) {
	var doc document
	inv := begin(t, &doc, doc.put("v1"))
	doc.beforeWrite = func() { doc.put("newer") }
	inv.apply(mutateIn)
	require.Equal(t, "mutated", string(doc.Body))
	require.False(t, guard.Marked(&doc.Change))
	inv.write("v1 enriched", guard.Dropped)
}

func TestARerunIsOnTheLastUnguardedWrite(t *testing.T) {
	var doc document
	inv := begin(t, &doc, doc.put("v1"))
	doc.visit("visited")
	inv.write("v1 enriched", guard.Dropped)
	inv.apply(mutateIn)
	inv.Begin(us, inv.Unseen(), schema.Origin{})
	inv.write("enriched", guard.Written)
}

func TestAWriteAfterOneWithoutAMarkerDerivesFromIt(t *testing.T) {
	var doc document
	event := doc.put("v1")
	inv := begin(t, &doc, event)
	inv.apply(store.Write{Op: store.Upsert, Body: []byte("again")})
	shown := doc.Change
	inv.write("marked", guard.Written)
	_, run := guard.Admit(us, &doc.Change, event.Seq)
	require.True(t, run)
	begin(t, &doc, &shown).write("enriched", guard.Written)
}
