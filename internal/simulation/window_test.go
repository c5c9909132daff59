package simulation

import (
	"millrace/internal/position"
	"millrace/schema"
)

type task struct {
	change           *schema.Change
	origin           schema.Origin
	doubtful, repair bool
	// next is the document's next task, which is blocked until this one is done.
	next                   *task
	blocked, started, done bool
}

type frameWork struct {
	tasks  []*task
	to     schema.Position
	before schema.Place
}

// window mirrors window.go and progress.go in consumer. It holds no frame back:
// how far it looks ahead is up to the schedule.
type window struct {
	*lane
	frames   []*frameWork
	newest   map[string]*task
	finished schema.Position
	read     schema.Place
	// ran is the highest seqno whose handler has run.
	ran             uint64
	running         int
	moved, stopping bool
	invokers        [2]*process
}

func (l *lane) newWindow(at schema.Position, read schema.Place) *window {
	return &window{lane: l, finished: at, read: read, newest: map[string]*task{}, moved: true}
}

func (w *window) admit(place schema.Place, work *frameWork) {
	if work != nil {
		work.before = w.read
		w.frames = append(w.frames, work)
		for _, t := range work.tasks {
			w.link(t)
		}
	}
	w.read = place
	w.settle()
}

func (w *window) link(t *task) {
	if t.done {
		return
	}
	if earlier := w.newest[string(t.change.Key)]; earlier != nil && !earlier.done {
		earlier.next, t.blocked = t, true
	}
	w.newest[string(t.change.Key)] = t
	for i, invoker := range w.invokers {
		if invoker == nil {
			w.invokers[i] = w.fork(handling, w.runTasks)
			break
		}
	}
}

// ready lists the tasks that may start. In a stop, those are the ones below a task that ran.
func (w *window) ready(yield func(*task) bool) {
	for _, work := range w.frames {
		for _, t := range work.tasks {
			if !t.done && !t.blocked && !t.started && (!w.stopping || t.change.Seq < w.ran) && !yield(t) {
				return
			}
		}
	}
}

func (w *window) anyReady() bool {
	for range w.ready {
		return true
	}
	return false
}

func (w *window) runTasks() {
	for {
		w.await(w.anyReady)
		var t *task
		for t = range w.ready {
			if !w.oneIn(3) {
				break
			}
		}
		if t.started = true; t.next == nil {
			w.running++
			w.handle(t)
			w.running--
			w.ran = max(w.ran, t.change.Seq)
		}
		if t.done = true; t.next != nil {
			t.next.blocked = false
		}
		w.settle()
	}
}

func (w *window) settle() {
	w.moved = true
	for ; len(w.frames) > 0; w.frames = w.frames[1:] {
		work := w.frames[0]
		for ; len(work.tasks) > 0; work.tasks = work.tasks[1:] {
			if !work.tasks[0].done {
				return
			}
			w.finished = position.After(w.finished, work.tasks[0].change)
		}
		w.finished = work.to
	}
}

// readWhole is the last message before the oldest unfinished frame.
func (w *window) readWhole() schema.Place {
	if len(w.frames) > 0 {
		return w.frames[0].before
	}
	return w.read
}

func (w *window) runOut(interrupted func() bool) error {
	if w.await(func() bool { return len(w.frames) == 0 || interrupted() }); len(w.frames) > 0 {
		return errLookAgain
	}
	return nil
}

func (w *window) stop() {
	w.stopping = true
	w.await(func() bool { return w.running == 0 && !w.anyReady() })
	for _, invoker := range w.invokers {
		w.kill(invoker)
	}
}
