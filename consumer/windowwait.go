package consumer

import (
	"time"

	"millrace/internal/tasks"
)

// detain takes a task that an executor is done with, if it has yet to wait for its
// next attempt or for the dead-letter store. Its document's later changes wait with it.
func (w *window) detain(t *task) bool {
	s := t.setback
	if store := s.store; store != nil {
		s.store = nil
		w.running++
		store(w, t)
		return true
	}
	if t.outcome != pending || !s.resting || w.stopping {
		return false
	}
	if w.waiting == nil {
		w.waiting = map[*task]*time.Timer{}
	}
	w.waiting[t] = time.AfterFunc(s.wait, func() { w.wake(t) })
	w.changed.Raise()
	return true
}

func (w *window) wake(t *task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting[t] != nil {
		delete(w.waiting, t)
		t.setback.resting = false
		w.ready.push(t)
		w.carryOn()
	}
}

func (w *window) stopWaiting() {
	for t, timer := range w.waiting {
		timer.Stop()
		w.parked = append(w.parked, t)
	}
	clear(w.waiting)
}

// errand is tasks from outside the stream, which take their turn among their documents' changes.
// A stop leaves those that have not begun pending.
type errand struct {
	frameWork
	// Until the errand is released, its tasks hold their places and do not run.
	released bool
	held     []*task
	left     int
	finished tasks.Signal
}

// reserve gives the tasks their places, unless the window is stopping. The last errand must have finished.
func (w *window) reserve(all []task) *errand {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopping {
		return nil
	}
	e := &errand{left: len(all), finished: tasks.NewSignal()}
	e.frameWork = frameWork{tasks: all, errand: e}
	w.errand = e
	for i := range all {
		w.link(&all[i], &e.frameWork)
	}
	return e
}

// release lets the errand run, but for the tasks that outcomes gives one.
func (w *window) release(outcomes []outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.errand.released {
		return
	}
	for i, outcome := range outcomes {
		w.errand.tasks[i].outcome = outcome
	}
	w.releaseErrand()
	w.carryOn()
}

func (w *window) releaseErrand() {
	if e := w.errand; e != nil && !e.released {
		e.released = true
		for _, t := range e.held {
			w.ready.push(t)
		}
	}
}

// forgetErrand lets go of an errand's documents.
func (w *window) forgetErrand() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.errand = nil
}
