package consumer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"millrace/internal/guard"
	"millrace/internal/script"
	"millrace/internal/store"
	"millrace/schema"
)

// Get implements script.Host.
func (inv *invocation) Get(number int, key string) (body []byte, isJSON, found bool, err error) {
	if err := inv.makePutOffWrite(); err != nil {
		return nil, false, false, err
	}
	key = inv.storedKey(key)
	err = inv.reachStore(inv.bindings[number].keyspace, func() (err error) {
		body, isJSON, err = inv.bindings[number].documents.Get(inv.alive, []byte(key))
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, false, false, nil
	}
	return body, isJSON, err == nil, inv.asKVError(err)
}

// Set implements script.Host.
func (inv *invocation) Set(number int, key string, body []byte, _ bool) error {
	if err := inv.makePutOffWrite(); err != nil {
		return err
	}
	b, key := &inv.bindings[number], inv.storedKey(key)
	if inv.putOffSet(b, key, body) {
		return nil
	}
	// A request that timed out may still be sent, after the runtime has reused its buffer.
	return inv.asKVError(inv.write(b, store.Write{Op: store.Upsert, Key: []byte(key), Body: bytes.Clone(body)}))
}

// Delete implements script.Host.
func (inv *invocation) Delete(number int, key string) (found bool, err error) {
	if err := inv.makePutOffWrite(); err != nil {
		return false, err
	}
	err = inv.write(&inv.bindings[number], store.Write{Op: store.Delete, Key: []byte(inv.storedKey(key))})
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, inv.asKVError(err)
}

// storedKey turns meta.id back into the event's key. They differ if that is not UTF-8.
func (inv *invocation) storedKey(key string) string {
	if t := inv.task; t != nil && !utf8.Valid(t.change.Key) && key == string(bytes.Runes(t.change.Key)) {
		return string(t.change.Key)
	}
	return key
}

// guards reports whether a write is to the event's own document.
func (inv *invocation) guards(b *binding, key []byte) bool {
	t := inv.task
	return t != nil && b.inSource && b.keyspace == t.change.Collection.Keyspace && bytes.Equal(key, t.change.Key)
}

// marked keeps a write to any other document of the source from triggering the function.
func (inv *invocation) marked(b *binding, w store.Write) store.Write {
	if b.inSource {
		w.Mark = &schema.Mark{Instance: inv.Deployment}
	}
	return w
}

func (inv *invocation) write(b *binding, w store.Write) error {
	if !inv.guards(b, w.Key) {
		return inv.reachStore(b.keyspace, func() error {
			_, err := b.documents.Write(inv.alive, inv.marked(b, w))
			return err
		})
	}
	return inv.reachStore(b.keyspace, func() error {
		outcome, err := inv.writeBack.Write(inv.alive, b.documents, w.Op, w.Body)
		if err == nil && outcome == guard.Dropped {
			inv.count(schema.GuardDropped)
		} else if err == nil && outcome == guard.Absent {
			err = store.ErrNotFound
		}
		return err
	})
}

// asKVError names a store's refusal as libcouchbase does. Once the worker has
// died, it returns an error that no handler can catch.
func (inv *invocation) asKVError(err error) error {
	if err == nil || inv.alive.Err() != nil {
		return err
	}
	inv.count(schema.BucketOpFailures)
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

type binding struct {
	keyspace schema.Keyspace
	// documents is nil for a wildcard.
	documents store.Documents
	inSource  bool
}

func (w *worker) connectBindings(ctx context.Context) (err error) {
	w.bindings = nil
	for _, b := range w.function.Config.Buckets {
		bound := binding{keyspace: b.Keyspace(), inSource: b.Keyspace().Overlaps(w.log.Source)}
		if !bound.keyspace.HasWildcard() {
			if bound.documents, err = w.store.Documents(ctx, bound.keyspace); err != nil {
				return fmt.Errorf("binding %s: %w", b.Alias, err)
			}
		}
		w.bindings = append(w.bindings, bound)
	}
	return nil
}
