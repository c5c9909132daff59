package consumer

import "millrace/internal/store"

// maxPutOffBody is the largest body whose write may be put off.
const maxPutOffBody = 32 << 10

// putOffWrite is a write that a store has no reason to refuse, so the handler need
// not wait to hear of it. It is made before the handler's next call to the outside,
// or else sent when the handler returns, while the runtime goes on to the next event.
// Either way the event is finished only once the store has it.
type putOffWrite struct {
	// binding is nil if there is none.
	binding   *binding
	key, body []byte
	// failure is set if the store refused it after all. That fails the event.
	failure error
	// givenUp means that a request may yet read key and body, which must not be reused.
	givenUp bool
}

// putOffSet reports false for a write that must be made at once.
func (inv *invocation) putOffSet(b *binding, key string, body []byte) bool {
	if inv.task == nil || inv.putOff.givenUp || len(body) > maxPutOffBody || len(key) == 0 || len(key) > store.SafeKeySize {
		return false
	}
	w := &inv.putOff
	w.binding, w.key, w.body = b, append(w.key[:0], key...), append(w.body[:0], body...)
	return true
}

// makePutOffWrite waits for the write, if there is one.
func (inv *invocation) makePutOffWrite() error {
	w := &inv.putOff
	if b := w.binding; b != nil {
		w.binding = nil
		w.failure = inv.write(b, store.Write{Op: store.Upsert, Key: w.key, Body: w.body})
	}
	return w.failure
}

// sendPutOffWrite makes one attempt at the write, without waiting. If that fails,
// the write stays put off, for makePutOffWrite to deal with.
func (inv *invocation) sendPutOffWrite() bool {
	w, b := &inv.putOff, inv.putOff.binding
	if b == nil || !inv.leased() {
		return false
	}
	write, known := inv.marked(b, store.Write{Op: store.Upsert, Key: w.key, Body: w.body}), true
	if inv.guards(b, w.key) {
		write, known = inv.writeBack.Expected(store.Upsert, w.body)
	}
	if !known {
		return false
	}
	inv.unanswered.Add(1)
	b.documents.Send(write, func(_ uint64, err error) {
		if w.givenUp = err != nil; err == nil {
			w.binding = nil
		}
		inv.unanswered.Done()
	})
	return true
}
