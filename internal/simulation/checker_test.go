package simulation

import (
	"slices"

	"millrace/schema"
)

// evidence is all that the checker knows besides the source's versions: which
// faults there were, and what handlers saw and wrote. It knows no position.
type evidence struct {
	// ran lists the invocations as they began, and finished the edits whose handler ended.
	ran      []*invocation
	finished []*version
	// copies is the other keyspace, as the event last written to it.
	copies map[string]*version
	// With from_now, the first versions must not run, and those up to the second count need not.
	writtenBeforeDeploy, writtenUntilDeployed int
	// rewinds counts the faults after which the unconfirmed tail runs again, and
	// breaks those that can only cut a snapshot short.
	rewinds, breaks int
	repaired        map[string]bool
	stepsBack       map[string]int
	// writtenUntilDisaster counts the versions before the last failover that lost replicated ones.
	writtenUntilDisaster int
	disasters            int
}

func (w *world) began(inv *invocation) {
	w.tracef("run %v, repair: %t", inv, inv.repair)
	if inv.repair {
		w.repaired[inv.key] = true
	}
	if inv.saw != nil && !inv.rerun {
		w.checkOrder(inv)
		if inv.saw.author == byWriteBack && !inv.repair && slices.Contains(w.finished, inv.saw.edit) {
			inv.saw.edit.repeated = true
		}
		if int(inv.saw.edit.CAS) <= w.writtenBeforeDeploy && !w.repaired[inv.key] && w.disasters == 0 {
			w.fail("%v runs, and is from before the deployment", inv)
		}
	}
	w.ran = append(w.ran, inv)
}

// checkOrder lets each fault take a key back once.
func (w *world) checkOrder(inv *invocation) {
	for _, before := range slices.Backward(w.ran) {
		if before.key != inv.key || before.saw == nil || before.rerun {
			continue
		}
		if inv.saw.edit.CAS < before.saw.edit.CAS {
			if w.stepsBack[inv.key]++; w.stepsBack[inv.key] > w.rewinds {
				w.fail("%v runs after %v", inv, before)
			}
		}
		standsIn := inv.saw.author == byWriteBack && w.breaks > 0
		if inv.saw.edit == before.saw.edit && w.rewinds == 0 && !standsIn {
			w.fail("%v repeats %v without a fault", inv, before)
		}
		return
	}
}

func (w *world) ended(inv *invocation) {
	if inv.saw != nil {
		w.finished = append(w.finished, inv.saw.edit)
	}
}

func (w *world) wroteBack(inv *invocation, written *version) {
	w.tracef("%v writes %v", inv, written)
	if written.edit != inv.saw.edit {
		w.fail("the write-back of %v replaces %v", inv, written.edit)
	}
	// A deletion is a handler's last step, and leaves nothing to run again.
	if written.Op == schema.Deletion {
		w.ended(inv)
	}
}

func (w *world) warnedOfRewind() {
	if w.disasters == 0 {
		w.fail("status reports that replicated changes were lost, and none were")
	}
}

// beyondRepair is the edge where a key's last run was of an undone version whose frame was erased.
func (w *world) beyondRepair(key string) bool {
	last := w.copies[key]
	return last != nil && last.undone && last.erased
}

// checkAtRest needs a world in which nothing is left to do.
func (w *world) checkAtRest() {
	for _, key := range keys {
		var newest *version
		var written int
		if current := w.source.current(key); current != nil {
			newest, written = current.edit, int(current.edit.CAS)
		}
		switch {
		case w.disasters > 0 && written <= w.writtenUntilDisaster:
		case written > w.writtenUntilDeployed:
			w.checkHandled(newest)
			w.handler.check(w, key, newest)
		case w.handler == mirror && w.copies[key] != nil:
			checkMirror(w, key, newest)
		}
	}
}

func (w *world) checkHandled(newest *version) {
	if w.handler.handles(&newest.Change) && !newest.hidden && !slices.Contains(w.finished, newest) {
		w.fail("%v was never handled", newest)
	}
}
