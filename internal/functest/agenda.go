package functest

import (
	"slices"
	"sort"
	"time"

	"millrace/schema"
)

// appointment is a timer's firing, or else a document's expiry. It holds while its version is the present one.
type appointment struct {
	due   time.Time
	at    address
	seq   uint64
	timer *schema.Timer
}

func isTimer(key []byte) bool {
	_, _, ok := schema.ParseTimerKey(key)
	return ok
}

// schedule keeps the agenda in order of time, and then of writing.
func (w *world) schedule(at address, version *schema.Change) {
	a := appointment{due: time.Unix(int64(version.Expiry), 0), at: at, seq: version.Seq}
	if version.Op != schema.Mutation {
		return
	} else if isTimer(version.Key) {
		timer, _ := schema.DecodeRecord[schema.Timer](version.Body) // If it is no record, its firing says so.
		a.due, a.timer = time.UnixMilli(timer.Due), &timer
	} else if version.Expiry == 0 {
		return
	}
	w.agenda = slices.Insert(w.agenda, sort.Search(len(w.agenda), func(i int) bool { return w.agenda[i].due.After(a.due) }), a)
}

func (w *world) holds(a appointment) bool { return w.versions[a.at].Seq == a.seq }

// advance moves the clock to the next appointment, or to end if none is due by then.
func (w *world) advance(end time.Time) (next appointment, due bool) {
	for len(w.agenda) > 0 && !w.agenda[0].due.After(end) {
		if next, w.agenda = w.agenda[0], w.agenda[1:]; w.holds(next) {
			if next.due.After(w.now) {
				w.now = next.due
			}
			return next, true
		}
	}
	w.now = end
	return next, false
}

func (w *world) pendingTimers() (shown []any) {
	for _, a := range w.agenda {
		if a.timer != nil && w.holds(a) {
			shown = append(shown, map[string]any{"callback": a.timer.Callback, "reference": a.timer.Reference,
				"due": formatTime(a.due), "context": decoded(a.timer.Context)})
		}
	}
	return shown
}
