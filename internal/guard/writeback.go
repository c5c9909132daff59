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
	// Absent is a delete of a document that is already gone.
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
	unseen         *schema.Change
}

// Begin starts an invocation on event, with the origin that Admit gave. If event is
// what Unseen returned, that origin is ignored: the body may come from a later version.
func (g *WriteBack) Begin(instance string, event *schema.Change, origin schema.Origin) {
	if event == g.unseen {
		origin = untraced(event)
	}
	// An insert cannot name the tombstone that it replaces, so OnDelete looks first.
	*g = WriteBack{event: event, mark: schema.Mark{Instance: instance, Origin: origin}, expected: event.Op == schema.Mutation, cas: event.CAS}
}

// Unseen returns the version that made a write be dropped, if no event will bring
// it: the function wrote it while handling another document. The caller runs it
// in the event's place, so that neither write is lost.
func (g *WriteBack) Unseen() *schema.Change { return g.unseen }

// Write stores body (op is store.Upsert) or deletes the document (store.Delete).
// After an error it can be repeated: a write that did land is recognised as ours.
func (g *WriteBack) Write(ctx context.Context, docs Documents, op store.WriteOp, body []byte) (Outcome, error) {
	for {
		if !g.expected {
			if ours, err := g.look(ctx, docs); err != nil || !ours {
				return Dropped, err
			}
		}
		if g.gone && op == store.Delete {
			return Absent, nil
		}
		write, _ := g.Expected(op, body)
		cas, err := docs.Write(ctx, write)
		g.expected, g.gone, g.cas = err == nil, op == store.Delete, cas
		if !errors.Is(err, store.ErrConflict) && !errors.Is(err, store.ErrNotFound) {
			return Written, err
		}
	}
}

// Expected returns the request that Write would try first, unless it would have to look.
// An invocation's last write may be tried that way, and made with Write only if it fails.
func (g *WriteBack) Expected(op store.WriteOp, body []byte) (write store.Write, known bool) {
	write = store.Write{Op: op, Key: g.event.Key, Body: body, CAS: g.cas, Mark: &g.mark}
	if g.gone {
		write.Op, write.CAS = store.Insert, 0
	}
	return write, g.expected
}

// look reports whether the document's present state may be replaced.
func (g *WriteBack) look(ctx context.Context, docs Documents) (bool, error) {
	fromDelete := g.event.Op != schema.Mutation
	current, err := docs.Current(ctx, g.event.Key)
	if errors.Is(err, store.ErrNotFound) {
		g.expected, g.gone = fromDelete, true
		return fromDelete, nil
	} else if err != nil {
		return false, err
	}
	g.cas, g.gone = current.CAS, current.Op != schema.Mutation
	switch relate(g.event, g.mark, current) {
	case same:
		g.expected = true
	case ownUnrelated:
		// A live document may hold a later version of the application's, so OnDelete only inserts.
		g.expected = fromDelete && g.gone
		if !fromDelete && !g.gone {
			current.Collection, current.Partition = g.event.Collection, g.event.Partition
			g.unseen = current
		}
	case newer:
	}
	return g.expected, nil
}

// Superseded reports whether a document's current state derives from another of
// the application's versions than the event does.
func Superseded(instance string, event *schema.Change, origin schema.Origin, current *schema.Change) bool {
	return relate(event, schema.Mark{Instance: instance, Origin: origin}, current) == newer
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
	case own && current.CAS > event.CAS && !traced(v.mark.Origin):
		return ownUnrelated
	}
	return newer
}
