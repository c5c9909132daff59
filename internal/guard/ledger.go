package guard

import (
	"sync"

	"millrace/schema"
)

// A RowLedger remembers at least so many of the last writes with and without an origin, and at most twice as many.
// A write-back matters until its event is checkpointed, and any other write until its row's event has run.
const keptWriteBacks, keptOtherWrites = 1 << 14, 1 << 17

// RowLedger remembers the marks of one function's writes to tables. A row has no room for
// a marker, so the ledger puts it back on what the guard reads, and the same rules apply.
type RowLedger struct {
	mu       sync.Mutex
	instance string
	// The keys are a row's CAS, which covers its key.
	origins generations[schema.Origin]
	others  generations[struct{}]
}

// generations is a map that forgets its older half.
type generations[V any] struct{ recent, older map[uint64]V }

func (g *generations[V]) put(key uint64, value V, keep int) {
	if g.recent == nil || len(g.recent) >= keep {
		g.recent, g.older = map[uint64]V{}, g.recent
	}
	g.recent[key] = value
}

func (g *generations[V]) get(key uint64) (value V, found bool) {
	if value, found = g.recent[key]; !found {
		value, found = g.older[key]
	}
	return value, found
}

func (g *generations[V]) forget(key uint64) {
	delete(g.recent, key)
	delete(g.older, key)
}

func (l *RowLedger) note(version uint64, mark schema.Mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.instance = mark.Instance; mark.Origin != (schema.Origin{}) {
		l.origins.put(version, mark.Origin, keptWriteBacks)
	} else {
		l.origins.forget(version)
		l.others.put(version, struct{}{}, keptOtherWrites)
	}
}

// Learn takes in a change of the log, and reports whether the function with this instance id made it.
func (l *RowLedger) Learn(instance string, change *schema.Change) (own bool) {
	mark := versionOf(change).mark
	if own = mark.Instance == instance; own && change.Op == schema.Mutation {
		l.note(change.CAS, mark)
	}
	return own
}

// Find returns the zero Mark for a version that is not known to be the function's.
func (l *RowLedger) Find(version uint64) schema.Mark {
	l.mu.Lock()
	defer l.mu.Unlock()
	origin, found := l.origins.get(version)
	if _, other := l.others.get(version); !found && !other {
		return schema.Mark{}
	}
	return schema.Mark{Instance: l.instance, Origin: origin}
}
