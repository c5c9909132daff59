package consumer

import (
	"bytes"
	"errors"

	"millrace/internal/guard"
	"millrace/internal/script"
	"millrace/internal/store"
	"millrace/schema"
)

// Get implements script.Host.
func (inv *invoker) Get(number int, key string) (body []byte, isJSON, found bool, err error) {
	err = inv.reachStore(func() (err error) {
		body, isJSON, err = inv.bindings[number].documents.Get(inv.alive, []byte(key))
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, false, false, nil
	}
	return body, isJSON, err == nil, inv.asKVError(err)
}

// Set implements script.Host.
func (inv *invoker) Set(number int, key string, body []byte, _ bool) error {
	// A request that timed out may still be sent, after the runtime has reused its buffer.
	return inv.asKVError(inv.write(&inv.bindings[number], store.Write{Op: store.Upsert, Key: []byte(key), Body: bytes.Clone(body)}))
}

// Delete implements script.Host.
func (inv *invoker) Delete(number int, key string) (found bool, err error) {
	err = inv.write(&inv.bindings[number], store.Write{Op: store.Delete, Key: []byte(key)})
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, inv.asKVError(err)
}

// write marks a write to the source, and guards it if it is to the event's own document.
func (inv *invoker) write(b *binding, w store.Write) error {
	if t := inv.task; t != nil && b.inSource && b.keyspace == t.change.Collection.Keyspace && bytes.Equal(w.Key, t.change.Key) {
		return inv.reachStore(func() error {
			outcome, err := inv.writeBack.Write(inv.alive, b.documents, w.Op, w.Body)
			if err == nil && outcome == guard.Dropped {
				t.dropped++
			} else if err == nil && outcome == guard.Absent {
				err = store.ErrNotFound
			}
			return err
		})
	}
	if b.inSource {
		w.Mark = &schema.Mark{Instance: inv.Deployment}
	}
	return inv.reachStore(func() error {
		_, err := b.documents.Write(inv.alive, w)
		return err
	})
}

// reachStore makes the event wait, with its clock stopped, while the store is unavailable.
func (inv *invoker) reachStore(operation func() error) (err error) {
	attempt := func() error {
		if !inv.beat.leased(inv.beat.now()) {
			inv.die(errLeaseLapsed)
			err = errLeaseLapsed
		} else if err = operation(); errors.Is(err, store.ErrUnavailable) {
			return err
		}
		return nil
	}
	if attempt() == nil {
		return err
	}
	if inv.runtime != nil {
		defer inv.runtime.SuspendTimeout()()
	}
	_ = inv.keepTrying(inv.alive, "reaching a binding", attempt)
	return err
}

// asKVError names a store's refusal as libcouchbase does. Once the worker has
// died, it returns an error that no handler can catch.
func (inv *invoker) asKVError(err error) error {
	if err == nil || inv.alive.Err() != nil {
		return err
	}
	if inv.task != nil {
		inv.task.refused++
	}
	// The codes are libcouchbase's masks of error categories.
	const input, fromServer = 0x1, 0x100
	switch {
	case errors.Is(err, store.ErrTooLarge):
		return &script.KVError{Code: input | fromServer, Name: "LCB_ERR_VALUE_TOO_LARGE", Desc: err.Error()}
	case errors.Is(err, store.ErrBadKey):
		return &script.KVError{Code: input, Name: "LCB_ERR_INVALID_ARGUMENT", Desc: err.Error()}
	}
	return &script.KVError{Code: fromServer, Name: "LCB_ERR_GENERIC", Desc: err.Error()}
}
