package feed

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize"

	"millrace/schema"
)

type slotFacts struct {
	Name string
	// Here means that it belongs to this database.
	Here, Active, Lost bool
	// Retained is the bytes of WAL that it makes the server keep.
	Retained int64
}

var madeByMillrace = regexp.MustCompile(`^millrace_[0-9a-f]{16}$`)

const adviceRecopy = "millrace function resume NAME --from everything, for each function that is held"

func (e *examination) ownSlot() *slotFacts {
	if i := slices.IndexFunc(e.Slots, func(slot slotFacts) bool { return slot.Name == e.slot }); i >= 0 {
		return &e.Slots[i]
	}
	return nil
}

func (e *examination) checkSlots() {
	_, limit := e.Unread()
	switch own := e.ownSlot(); {
	case own != nil:
		e.checkOwnSlot(own, int64(limit))
	case e.Slot != "":
	case len(e.Slots) >= e.MaxSlots:
		e.lacks(fmt.Sprintf("no replication slot is free: max_replication_slots is %d", e.MaxSlots),
			"ALTER SYSTEM SET max_replication_slots = %d; and restart the server, or drop a slot that is unused", e.MaxSlots+10)
	case e.kept:
		e.find(schema.Notice, "the slot "+e.slot+" is missing",
			"a deploy makes it once the transactions that are writing have ended; if it was dropped, the producer makes another, and then: "+adviceRecopy)
	}
	for _, slot := range e.Slots {
		if slot.Name == e.slot || !slot.Here || slot.Active || !madeByMillrace.MatchString(slot.Name) {
			continue
		}
		severity := schema.Notice
		if slot.Retained > int64(limit) {
			severity = schema.Failed
		}
		e.find(severity, slot.keeps()+", and nothing reads it: it is left from a millrace whose data was wiped, or belongs to one that is stopped",
			"unless that one is to be started or restored: SELECT pg_drop_replication_slot('%s'); DROP PUBLICATION IF EXISTS %[1]s;", slot.Name)
	}
}

func (e *examination) checkOwnSlot(own *slotFacts, limit int64) {
	const catchUp = "see millrace function list for one that lags or is paused, and pg_stat_activity for a long transaction"
	switch {
	case own.Lost:
		e.find(schema.Failed, "the server has invalidated the slot "+own.Name+", and changes are lost",
			"raise max_slot_wal_keep_size; once there is a new slot: "+adviceRecopy)
	case !own.Active && e.kept:
		e.find(schema.Notice, own.keeps()+", and nothing reads it", "start the producer; its output says why it has stopped")
	case !own.Active:
		e.find(schema.Notice, own.keeps()+", and no function is deployed to read it", "deploy one, or SELECT pg_drop_replication_slot('%s');", own.Name)
	case e.KeepLimit >= 0 && own.Retained > e.KeepLimit/2:
		e.find(schema.Notice, fmt.Sprintf("%s, and the server invalidates it at %s", own.keeps(), humanize.IBytes(uint64(e.KeepLimit))),
			"raise max_slot_wal_keep_size; "+catchUp)
	case own.Retained > limit/2:
		e.find(schema.Notice, fmt.Sprintf("%s, and max_retained_wal is %s", own.keeps(), humanize.IBytes(uint64(limit))), catchUp)
	}
}

func (s *slotFacts) keeps() string {
	return fmt.Sprintf("the slot %s keeps %s of WAL", s.Name, humanize.IBytes(uint64(max(s.Retained, 0))))
}
