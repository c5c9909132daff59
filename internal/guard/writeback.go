package guard

import (
	"bytes"
	"context"
	"errors"

	"millrace/internal/store"
	"millrace/schema"
)

// Documents is the part of a store.Documents that the guard needs.
type Documents interface {
	Write(ctx context.Context, w store.Write) (cas uint64, err error)
	Current(ctx context.Context, key []byte) (*schema.Change, error)
}

// Outcome is what became of a guarded write.
type Outcome uint8

// The outcomes.
const (
	Written Outcome = iota
	// Absent is a delete or a replace of a document that is already gone.
	Absent
	// Dropped is a write that would have replaced a newer version.
	Dropped
)

// WriteBack guards one invocation's writes to the document that triggered it.
type WriteBack struct {
	event *schema.Change
	mark  schema.Mark
	// While expected is set, the document is taken to be at cas, or gone. The store checks that.
	expected, gone bool
	cas            uint64
	// unmarked means that the origin is our own write without a marker, whose seqno is not known yet.
	unmarked bool
	unseen   *schema.Change
	// base is the body that the handler was given, or has last written to a row.
	base []byte
}

// Begin starts an invocation on event, with the origin that Admit gave. If event is
// what Unseen returned, that origin is ignored: the body may come from a later version.
func (g *WriteBack) Begin(instance string, event *schema.Change, origin schema.Origin) {
	if event == g.unseen {
		origin = untraced(event)
	}
	// An insert cannot name the tombstone that it replaces, so OnDelete looks first.
	*g = WriteBack{event: event, mark: schema.Mark{Instance: instance, Origin: origin}, expected: event.Op == schema.Mutation, cas: event.CAS}
	if g.expected {
		g.base = event.Body
	}
}

// Unseen returns the version that made a write be dropped, if no event will bring
// it: the function wrote it while handling another document. The caller runs it
// in the event's place, so that neither write is lost.
func (g *WriteBack) Unseen() *schema.Change { return g.unseen }

// Gone reports whether the document was missing when it was last seen.
func (g *WriteBack) Gone() bool { return g.gone }

// Write makes a write to the event's document. If w has a Mark, the guard's own takes
// its place. A dropped write returns the event's CAS, which no later write can match.
// After an error it can be repeated: a marked write that did land is recognised as ours.
func (g *WriteBack) Write(ctx context.Context, docs Documents, w store.Write) (cas uint64, outcome Outcome, err error) {
	if !guarded(&w) {
		if cas, err = g.writeOverAny(ctx, docs, w); err == nil && g.unseen != nil {
			g.refreshUnseen(ctx, docs)
		}
		return cas, Written, err
	}
	for {
		if !g.expected {
			current, err := g.look(ctx, docs)
			if err != nil {
				return 0, Dropped, err
			}
			if !g.expected && (w.Op == store.Delete || !g.adoptRow(current, w.Body)) {
				g.noteUnseen(current)
				return g.event.CAS, Dropped, nil
			}
		}
		if g.gone && w.Op != store.Upsert {
			return 0, Absent, nil
		}
		write, _ := g.Expected(w)
		if cas, err = g.send(ctx, docs, write); !overtaken(err) {
			return cas, Written, err
		}
	}
}

// guarded reports whether a write replaces the whole document without saying which version.
func guarded(w *store.Write) bool {
	return w.CAS == 0 && (w.Op == store.Upsert || w.Op == store.Replace || w.Op == store.Delete)
}

func overtaken(err error) bool {
	return errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrNotFound)
}

// Expected returns the request that Write would try first for an upsert, unless it would have
// to look. An invocation's last write may be tried that way, and made with Write only if it fails.
func (g *WriteBack) Expected(w store.Write) (write store.Write, known bool) {
	return g.pinned(w, &g.mark), g.expected
}

// pinned makes a write fail unless the document is still as it was last seen.
func (g *WriteBack) pinned(w store.Write, mark *schema.Mark) store.Write {
	if w.Mark != nil {
		w.Mark = mark
	}
	switch {
	case !g.gone:
		if w.CAS = g.cas; g.expected {
			w.Base = g.base
		}
	case w.Op.Counts():
		w.MustCreate = true
	default:
		w.Op = store.Insert
	}
	return w
}

// send makes a pinned write, and notes what it leaves behind.
func (g *WriteBack) send(ctx context.Context, docs Documents, w store.Write) (uint64, error) {
	ours := g.expected
	cas, err := docs.Write(ctx, w)
	g.expected, g.gone, g.cas = ours && err == nil, w.Op == store.Delete, cas
	if _, isRow := docs.(*rows); isRow && g.expected && w.Body != nil {
		g.base = bytes.Clone(w.Body)
	}
	if g.expected && w.Mark == nil {
		// The function will run on this version, so later writes derive from it.
		g.mark.Origin, g.unmarked, g.expected = schema.Origin{CAS: cas}, true, false
	}
	return cas, err
}

// look sets expected if the document's present state may be replaced. It returns nil if there is not even a tombstone.
func (g *WriteBack) look(ctx context.Context, docs Documents) (*schema.Change, error) {
	fromDelete := g.event.Op != schema.Mutation
	current, err := docs.Current(ctx, g.event.Key)
	if errors.Is(err, store.ErrNotFound) {
		g.expected, g.gone = fromDelete, true
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	g.cas, g.gone = current.CAS, current.Op != schema.Mutation
	relation := relate(g.event, g.mark, current)
	// A live document may hold a later version of the application's, so OnDelete only inserts.
	g.expected = relation == same || relation == ownUnrelated && fromDelete && g.gone
	if relation == same && g.unmarked {
		g.mark.Origin, _ = Admit(g.mark.Instance, current, 0)
		g.unmarked = false
	}
	if !g.expected {
		g.adoptRow(current, g.event.Body)
	}
	return current, nil
}

func (g *WriteBack) noteUnseen(current *schema.Change) {
	if !g.gone && g.event.Op == schema.Mutation && relate(g.event, g.mark, current) == ownUnrelated {
		current.Collection, current.Partition = g.event.Collection, g.event.Partition
		if current.Seq == rowSeq {
			current.Seq = g.event.Seq
		}
		g.unseen = current
	}
}

// Superseded reports whether a document's current state derives from another of
// the application's versions than the event does.
func Superseded(instance string, event *schema.Change, origin schema.Origin, current *schema.Change) bool {
	return relate(event, schema.Mark{Instance: instance, Origin: origin}, current) == newer && !rowHas(current, event, event.Body)
}

type relation uint8

const (
	// same is the event's version, or our own write from the same origin.
	same relation = iota
	// ownUnrelated is our own later write with an untraced origin. It will be skipped.
	ownUnrelated
	// newer is any other version. Its own event, or its origin's, runs.
	newer
)

func relate(event *schema.Change, mark schema.Mark, current *schema.Change) relation {
	v, origin := versionOf(current), mark.Origin
	own := v.mark.Instance == mark.Instance
	// Locking gives a document a new CAS and sends no event. Seqnos alone prove nothing after a failover.
	relocked := current.Seq == event.Seq && (current.Op == schema.Mutation) == (event.Op == schema.Mutation) &&
		bytes.Equal(current.Body, event.Body)
	switch {
	case current.CAS == event.CAS, v.root == origin.CAS, relocked, own && v.mark.Origin.CAS == origin.CAS && v.mark.Origin.CAS != 0:
		return same
	case own && (current.CAS > event.CAS || current.Seq == rowSeq) && !traced(v.mark.Origin):
		return ownUnrelated
	}
	return newer
}
