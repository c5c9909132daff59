package consumer

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"millrace/internal/eventlog"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// windowBytes is how much a lane holds before it stops reading.
	windowBytes = 1 << 20
	// stretchedBytes takes its place while an event waits for a retry, since that keeps later frames unsettled.
	stretchedBytes = 8 * windowBytes
	// overheadBytes is charged for each task and each frame, beyond its documents.
	overheadBytes = 200
)

// window holds the frames that a lane has read and not finished. It runs each
// document's changes in order, and tracks how far each partition is finished.
type window struct {
	// offer asks for a call of take. At most one is outstanding.
	offer func(*window)
	// changed wakes the lane, and moved its checkpoints.
	changed, moved tasks.Signal
	// everyChange keeps a later version from replacing one that has yet to run.
	everyChange bool

	mu      sync.Mutex
	offered bool
	slots   []slot
	// newest is each document's last unfinished task, by hash. Documents that
	// share a hash merely take turns.
	newest map[uint64]*task
	ready  fifo[*task]
	// size counts the unsettled frames.
	size     int
	running  int
	admitted uint64
	// last is the last message admitted.
	last  eventlog.Delivery
	tally tally
	// settledSize is what has been settled since the last call of progress.
	settledSize int
	// Once stopping, tasks wait in parked, and run only to complete a prefix.
	stopping bool
	parked   []*task
	// waiting are the tasks between two attempts.
	waiting map[*task]*time.Timer
	// errand is the latest, which may be finished.
	errand *errand
}

// slot is one partition.
type slot struct {
	// finished has every task at or below it done.
	finished schema.Position
	// ran is the position after the last change whose handler has run. It has only Seq and Ordinal.
	ran    schema.Position
	frames fifo[*frameWork]
}

type frameWork struct {
	slot  int
	to    schema.Position
	tasks []task
	// settled counts the tasks that the slot's position has passed.
	settled int
	size    int
	order   uint64
	before  schema.Place
	// errand is set if the tasks are not from the stream, and move no position.
	errand *errand
}

func newWindow(positions []schema.Position, read schema.Place, offer func(*window)) *window {
	w := &window{offer: offer, changed: tasks.NewSignal(), moved: tasks.NewSignal(), last: eventlog.Delivery{Place: read},
		slots: make([]slot, len(positions)), newest: map[uint64]*task{}}
	for i, at := range positions {
		w.slots[i].finished = at
	}
	return w
}

// admit takes the next message of the stream. work is nil if it brought nothing new;
// its tasks that have an outcome already do not run.
func (w *window) admit(delivery eventlog.Delivery, work *frameWork) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.last.Place
	w.last, w.last.Frame = delivery, nil
	size := overheadBytes
	if delivery.Frame != nil {
		for i := range delivery.Frame.Changes {
			size += delivery.Frame.Changes[i].Size() + overheadBytes
		}
	}
	if work == nil {
		w.settledSize += size
		w.moved.Raise()
	} else {
		w.admitted++
		work.size, work.order, work.before = size, w.admitted, before
		w.size += size
		w.slots[work.slot].frames.push(work)
		for i := range work.tasks {
			w.link(&work.tasks[i], work)
		}
		w.settle(work.slot)
	}
	w.carryOn()
}

// link puts a task behind its document's earlier ones.
func (w *window) link(t *task, work *frameWork) {
	t.frame = work
	if t.done = t.outcome != pending; t.done {
		return
	}
	t.hash = documentHash(t.change)
	if earlier := w.newest[t.hash]; earlier != nil {
		earlier.next = t
		earlier.replaced = !w.everyChange && !earlier.repeat && !t.repeat && earlier.change.Collection.ID == t.change.Collection.ID && bytes.Equal(earlier.change.Key, t.change.Key)
	} else {
		w.makeReady(t)
	}
	w.newest[t.hash] = t
}

func (w *window) makeReady(t *task) {
	switch e := t.frame.errand; {
	case e != nil && !e.released:
		e.held = append(e.held, t)
	case e == nil && w.stopping:
		w.parked = append(w.parked, t)
	default:
		w.ready.push(t)
	}
}

// take fills batch, up to its capacity, with tasks that may run now.
func (w *window) take(batch []*task) []*task {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.offered = false
	for len(batch) < cap(batch) && w.ready.len() > 0 {
		switch t := w.ready.pop(); {
		case t.frame.errand != nil && (w.stopping || t.outcome != pending):
			w.complete(t)
		case t.replaced && t.setback == nil:
			t.outcome = superseded
			w.complete(t)
		default:
			t.followed = t.next != nil && !t.next.repeat
			batch = append(batch, t)
		}
	}
	w.running += len(batch)
	w.carryOn()
	return batch
}

// finish takes back a batch. Tasks that are still pending go back to the front.
func (w *window) finish(batch []*task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range slices.Backward(batch) {
		switch {
		case t.setback != nil && w.detain(t):
		case t.outcome == pending && w.stopping:
			w.makeReady(t)
		case t.outcome == pending:
			w.ready.putBack(t)
		case t.frame.errand != nil:
			w.tally.add(t)
			w.moved.Raise()
			w.complete(t)
		default:
			if ran := &w.slots[t.frame.slot].ran; ran.Lacks(t.change) {
				ran.Seq, ran.Ordinal = t.change.Seq-min(t.change.Ordinal, 1), t.change.Ordinal
			}
			w.complete(t)
		}
	}
	w.running -= len(batch)
	w.carryOn()
}

func (w *window) complete(t *task) {
	t.done = true
	if next := t.next; next == nil {
		delete(w.newest, t.hash)
	} else {
		t.next = nil
		w.makeReady(next)
	}
	if e := t.frame.errand; e == nil {
		w.settle(t.frame.slot)
	} else if e.left--; e.left == 0 {
		e.finished.Raise()
	}
}

// carryOn offers ready tasks. In a stop, it first finds the tasks that lie below
// one that ran: the checkpoint can then cover all that did, and nothing runs twice.
func (w *window) carryOn() {
	if w.stopping && w.running == 0 && w.ready.len() == 0 {
		stay := w.parked[:0]
		for _, t := range w.parked {
			if !w.slots[t.frame.slot].ran.Lacks(t.change) {
				w.ready.push(t)
			} else {
				stay = append(stay, t)
			}
		}
		w.parked = stay
		w.changed.Raise()
	}
	if w.ready.len() > 0 && !w.offered {
		w.offered = true
		w.offer(w)
	}
}

func (w *window) await(ctx context.Context, reached func() bool) error {
	for {
		w.mu.Lock()
		ok := reached()
		w.mu.Unlock()
		if ok {
			return nil
		}
		if err := w.changed.Wait(ctx); err != nil {
			return err
		}
	}
}

// awaitRoom returns once another frame may be admitted.
func (w *window) awaitRoom(ctx context.Context) error {
	return w.await(ctx, func() bool { return w.size < windowBytes || len(w.waiting) > 0 && w.size < stretchedBytes })
}

// runOut waits for every task, for a stream that has ended.
func (w *window) runOut(ctx context.Context) error {
	return w.await(ctx, func() bool { return w.size == 0 })
}

// stop runs as few more tasks as it can, and waits for them. The others are left for a later window.
func (w *window) stop(ctx context.Context) error {
	w.mu.Lock()
	w.stopping = true
	for range w.ready.len() {
		w.makeReady(w.ready.pop())
	}
	w.stopWaiting()
	w.releaseErrand()
	w.carryOn()
	w.mu.Unlock()
	return w.await(ctx, func() bool { return w.running == 0 && w.ready.len() == 0 })
}
