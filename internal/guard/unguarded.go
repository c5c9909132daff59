package guard

import (
	"context"

	"millrace/internal/store"
	"millrace/schema"
)

// maxRaces bounds how often a write is overtaken between the look and the store.
const maxRaces = 8

// writeOverAny makes a write that Couchbase's rules let land on whichever version is there.
// Its marker carries the origin of that version: the function's event for a newer one is then
// not lost behind the write, and this invocation's guarded writes still find it newer.
func (g *WriteBack) writeOverAny(ctx context.Context, docs Documents, w store.Write) (uint64, error) {
	for range maxRaces {
		mark := &g.mark
		if !g.expected || g.objection(&w) != nil {
			current, err := g.look(ctx, docs)
			if err == nil {
				err = g.objection(&w)
			}
			if err != nil {
				return 0, err
			}
			if !g.expected {
				mark = g.markOver(current)
			}
		}
		if cas, err := g.send(ctx, docs, g.pinned(w, mark)); !overtaken(err) || w.CAS != 0 {
			return cas, err
		}
	}
	// The document changes faster than it can be read. A write without a marker hides nothing.
	w.Mark = nil
	return docs.Write(ctx, w)
}

// objection is what the store would say to w, if the document is as it was last seen.
func (g *WriteBack) objection(w *store.Write) error {
	switch {
	case g.gone && w.Op != store.Insert && !w.Op.Counts():
		return store.ErrNotFound
	case !g.gone && (w.Op == store.Insert || w.CAS != 0 && w.CAS != g.cas):
		return store.ErrConflict
	}
	return nil
}

// markOver returns the mark for a write over a version that is not the event's.
func (g *WriteBack) markOver(current *schema.Change) *schema.Mark {
	mark := &schema.Mark{Instance: g.mark.Instance}
	if current != nil {
		mark.Origin, _ = Admit(mark.Instance, current, 0)
	}
	return mark
}

// refreshUnseen follows a write on top of the unseen version: a rerun on that version would be dropped too.
func (g *WriteBack) refreshUnseen(ctx context.Context, docs Documents) {
	if current, err := g.look(ctx, docs); err == nil {
		g.unseen = nil
		g.noteUnseen(current)
	}
}
