package consumer

import (
	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/schema"
)

// inherit is for whatever the guard will read through.
func (w *worker) inherit(documents store.Documents) store.Documents {
	if w.predecessor == nil {
		return documents
	}
	return guard.Inheriting(documents, w.predecessor, w.Deployment)
}

func (w *worker) byPredecessor(change *schema.Change) bool {
	return w.predecessor != nil && guard.WrittenBy(w.predecessor, change)
}

// skipInherited must see every change of a partition. A predecessor's write that may hide a version
// runs in its place, since the predecessor may have stopped before it. A deletion has no body to run.
func (r *reading) skipInherited(slot int, t *task, whole uint64) {
	mayHide := r.holes[slot].Pass(t.change, whole) && t.change.Op == schema.Mutation
	if !mayHide && r.byPredecessor(t.change) {
		t.outcome = suppressed
	}
}
