package simulation

import (
	"millrace/internal/store"
	"millrace/schema"
)

// handler is a function's code, with what its author expects of it.
type handler struct {
	name                        string
	onDelete, deletesFromSource bool
	run                         func(*invocation)
	// check runs at rest, for a key whose newest surviving edit the function had to handle.
	check func(w *world, key string, newest *version)
}

func (h *handler) handles(change *schema.Change) bool {
	return change.Op == schema.Mutation || h.onDelete
}

var (
	mirror      = &handler{name: "mirror", onDelete: true, run: copyOut, check: checkMirror}
	enrich      = enriching("enrich", 1, func(*invocation) {})
	enrichTwice = enriching("enrich twice", 2, func(*invocation) {})
	visit       = enriching("visit and enrich", 1, visitB)
	archive     = &handler{name: "archive", deletesFromSource: true, check: checkArchive, run: func(inv *invocation) {
		copyOut(inv)
		inv.writeBack(store.Delete, nil)
	}}

	handlers = []*handler{mirror, enrich, enrichTwice, visit, archive}
)

// copyOut writes the event to another keyspace, or deletes its copy there.
func copyOut(inv *invocation) {
	inv.roundTrip()
	inv.copies[inv.key] = inv.saw
}

func isDocument(v *version) bool { return v != nil && v.Op == schema.Mutation }

func checkMirror(w *world, key string, newest *version) {
	copied := w.copies[key]
	if copied != newest && (isDocument(copied) || isDocument(newest)) && !w.beyondRepair(key) {
		w.fail("the mirror of %s holds %v, and the source %v", key, copied, newest)
	}
}

func checkArchive(w *world, key string, newest *version) {
	if !isDocument(newest) {
		return
	}
	copied, current := w.copies[key], w.source.current(key)
	// Once the document is deleted, nothing is left to put over an undone version's copy.
	irreversible := copied != nil && copied.undone && copied.CAS > newest.CAS
	if copied != newest && !irreversible || isDocument(current) {
		w.fail("the archive holds %v for %v, and the source %v", copied, newest, current)
	}
}

// enriching handlers write back whatever they are given, so only the guard stops a loop.
func enriching(name string, stages byte, first func(*invocation)) *handler {
	return &handler{name: name,
		run: func(inv *invocation) {
			first(inv)
			content := bodyOf(inv.event)
			for content.stage = 1; content.stage <= stages; content.stage++ {
				inv.writeBack(store.Upsert, content.bytes())
			}
		},
		check: func(w *world, key string, newest *version) {
			current := w.source.current(key)
			if !isDocument(newest) || newest.hidden || newest.outrun {
				return
			}
			needed := stages
			if newest.repeated && w.rewinds > 0 {
				// A needless repeat that a fault cuts short after its first write-back may not come again.
				needed = 1
			}
			if !isDocument(current) || bodyOf(&current.Change).edit != bodyOf(&newest.Change).edit || bodyOf(&current.Change).stage < needed {
				w.fail("%v is not enriched from %v", current, newest)
			}
		}}
}

// visitB changes B on behalf of A, as a loop with a CAS of its own would.
func visitB(inv *invocation) {
	if inv.key != "A" {
		return
	}
	inv.roundTrip()
	if b := inv.source.live("B"); b != nil {
		content := bodyOf(&b.Change)
		content.visits++
		inv.tracef("%v visits %v", inv, inv.source.write(byVisit, "B", content.bytes(), &schema.Mark{Instance: instance}))
	}
}
