package consumer

import (
	"maps"

	"millrace/internal/position"
	"millrace/schema"
)

// progress is the finished prefix of a window.
type progress struct {
	positions []schema.Position
	// read is the last message before the oldest unfinished frame.
	read  schema.Place
	tally tally
}

// settle moves a partition's position over the tasks that are done. A task is
// counted here, and not when it runs, so that counters and positions always agree.
func (w *window) settle(number int) {
	s := &w.slots[number]
	for s.frames.len() > 0 {
		work := s.frames.first()
		for ; work.settled < len(work.tasks); work.settled++ {
			t := &work.tasks[work.settled]
			if !t.done {
				return
			}
			s.finished = position.After(s.finished, t.change)
			w.tally.add(t)
			w.moved.Raise()
		}
		s.finished = work.to
		s.frames.pop()
		w.size, w.settledSize = w.size-work.size, w.settledSize+work.size
		w.changed.Raise()
		w.moved.Raise()
	}
}

func (w *window) progress() progress {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := progress{positions: make([]schema.Position, len(w.slots)), read: w.last.Place, tally: w.tally}
	p.tally.counted = maps.Clone(w.tally.counted)
	oldest := w.admitted + 1
	for i := range w.slots {
		s := &w.slots[i]
		p.positions[i] = s.finished
		if s.frames.len() > 0 && s.frames.first().order < oldest {
			oldest, p.read = s.frames.first().order, s.frames.first().before
		}
	}
	w.settledSize = 0
	return p
}

// state returns how much has been settled since the last call of progress, and
// whether that is all that the stream holds.
func (w *window) state() (settledSize int, idle bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.settledSize, w.size == 0 && w.last.Seq >= w.last.Horizon
}
