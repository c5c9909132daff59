package consumer

import (
	"millrace/internal/store"
	"millrace/schema"
)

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
	// upsert points into key and body.
	upsert store.Write
	// failure is set if the store refused it after all. That fails the event.
	failure error
	// givenUp means that a request may yet read key and body, which must not be reused.
	givenUp bool
}

func (w *putOffWrite) isTo(keyspace schema.Keyspace, key string) bool {
	return w.binding != nil && string(w.key) == key && w.binding.keyspace == keyspace
}

// putOffUpsert reports false for a write that must be made at once.
func (inv *invocation) putOffUpsert(b *binding, key string, upsert *store.Write) bool {
	durable := upsert.Durability != store.NotDurable && upsert.Durability != store.Replicated
	mayBeRefused := b.chosen || durable || len(key) == 0 || len(key) > store.SafeKeySize
	// To a handler that catches nothing, a table's late refusal is as good as a prompt one.
	mayBeRefused = mayBeRefused || b.isTable && inv.program.Traits().Catches
	if inv.task == nil || inv.putOff.givenUp || len(upsert.Body) > maxPutOffBody || mayBeRefused {
		return false
	}
	w := &inv.putOff
	w.binding, w.key, w.body, w.upsert = b, append(w.key[:0], key...), append(w.body[:0], upsert.Body...), *upsert
	w.upsert.Key, w.upsert.Body = w.key, w.body
	return true
}

// makePutOffWrite waits for the write, if there is one.
func (inv *invocation) makePutOffWrite() error {
	w := &inv.putOff
	if b := w.binding; b != nil {
		w.binding = nil
		_, w.failure = inv.write(b, &w.upsert)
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
	write, known := w.upsert, true
	if inv.guards(b, w.key) {
		write, known = inv.writeBack.Expected(write)
	}
	if !known {
		return false
	}
	inv.unanswered.Add(1)
	b.documents.Send(write, func(_ uint64, err error) {
		if w.givenUp = err != nil; err == nil {
			w.binding.cache.evict(w.binding.keyspace, w.key)
			w.binding = nil
		}
		inv.unanswered.Done()
	})
	return true
}
