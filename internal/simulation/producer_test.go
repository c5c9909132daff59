package simulation

import (
	"millrace/internal/position"
	"millrace/internal/store"
	"millrace/schema"
)

// writer mirrors producer/writer.go: one frame is in flight while the next grows.
type writer struct {
	*world
	// catchUp is 0 for the log.
	catchUp   int
	next      position.Builder
	due, busy bool
	stored    head
}

func (w *world) newWriter(r role, catchUp int, at head) *writer {
	wr := &writer{world: w, catchUp: catchUp, stored: at, next: position.NewBuilder(0, at.position)}
	w.fork(r, wr.sendFrames)
	return wr
}

func (w *writer) change(change *schema.Change, at schema.Position) {
	w.next.Add(change, at)
	w.due = true
}

func (w *writer) advance(to schema.Position, urgent bool) {
	w.next.Advance(to)
	w.due = w.due || urgent
}

func (w *writer) branch(to schema.Position) {
	w.flush()
	w.next, w.due = position.NewBuilder(0, to), true
}

func (w *writer) sendAdvance() { w.due = w.due || w.next.Moved() }

func (w *writer) flush() {
	w.sendAdvance()
	w.await(func() bool { return !w.due && !w.busy })
}

func (w *writer) sendFrames() {
	for {
		w.await(func() bool { return w.due })
		frame := w.next.Seal()
		w.due, w.busy = false, true
		position.Deduplicate(&frame)
		var seq uint64
		for _, data := range frame.Encode(w.messageLimit) {
			w.roundTrip()
			seq = w.publish(message{data: data, frame: &frame})
		}
		w.traceFrame(w.catchUp, seq, &frame)
		w.stored, w.busy = head{seq, frame.To}, false
	}
}

// publish goes nowhere while the queue is missing: nobody reads that catch-up any more.
func (w *writer) publish(m message) (seq uint64) {
	if m.catchUp = w.catchUp; w.catchUp == 0 {
		return w.log.append(m)
	} else if w.queue != nil {
		return w.queue.append(m)
	}
	return 0
}

// produce mirrors producer/live.go.
func (w *world) produce() {
	at := w.log.head(0)
	if at.seq == 0 {
		at.position = w.floor.get()
	}
	w.live = w.newWriter(publishing, 0, at)
	w.fork(catchingUp, w.serveCatchUps)
	(&stream{world: w, sink: w.live, position: at.position, end: store.Endless}).follow()
}

// trim mirrors producer/trim.go. A full log drops frames that are still needed.
func (w *world) trim(upTo uint64, full bool) {
	if upTo <= w.log.trimmed {
		return
	}
	if w.roundTrip(); w.live.stored.seq <= upTo {
		w.floor.set(w.live.stored.position)
	}
	w.roundTrip()
	w.tracef("trim the log up to message %d, floor %v", upTo, w.floor.get())
	if removed := w.log.trim(upTo); full {
		w.erase(removed)
	}
}

// serveCatchUps mirrors producer/catchups.go.
func (w *world) serveCatchUps() {
	var serving *process
	for id := 0; ; {
		w.await(func() bool { return w.record.get().catchUp.id != id })
		w.kill(serving)
		request := w.record.get().catchUp
		if id = request.id; id != 0 {
			serving = w.fork(catchingUp, func() { w.catchUp(request) })
		}
	}
}

// catchUp mirrors producer/catchup.go.
func (w *world) catchUp(request catchUp) {
	// After a power cut, a worker may make the queue again and crash before it replaces the request.
	w.await(func() bool { return w.queue != nil })
	at, from := w.queue.head(request.id), request.from
	w.roundTrip()
	if stored := w.record.get().position; stored.History == from.History && stored.Seq > from.Seq {
		from = stored
	}
	w.roundTrip()
	present := w.source.high()
	if at.seq == 0 || at.position.History == from.History && at.position.Seq < from.Seq {
		at.position = from
	}
	sink := w.newWriter(catchingUp, request.id, at)
	if at.position.History == from.History {
		w.tracef("catch up from %v to %d", at.position, present)
		(&stream{world: w, sink: sink, position: at.position, end: present}).follow()
		sink.flush()
	}
	sink.publish(message{ends: true})
}
