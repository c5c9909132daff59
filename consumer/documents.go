package consumer

import (
	"bytes"
	"context"
	"encoding/json"
	"unicode/utf8"

	"millrace/internal/guard"
	"millrace/internal/script"
	"millrace/internal/store"
	"millrace/schema"
)

// Read implements script.Host.
func (inv *invocation) Read(at script.Address, r script.Read) (doc store.Document, err error) {
	key, cache := inv.storedKey(at.Key), &inv.bindings[at.Binding].cache
	if r.Cached && !inv.putOff.isTo(at.Keyspace, key) {
		if doc, hit := cache.get(at.Keyspace, key); hit {
			return doc, nil
		}
	}
	if err := inv.makePutOffWrite(); err != nil {
		return doc, err
	}
	b, err := inv.bindingAt(&at)
	if err != nil {
		return doc, inv.asKVError(err)
	}
	rawKey := []byte(key)
	read := func() (doc store.Document, err error) {
		err = inv.reach(b, func() (err error) {
			if r.BodyOnly {
				doc, err = b.documents.Get(inv.alive, rawKey)
			} else {
				doc, err = b.documents.Lookup(inv.alive, rawKey, r.Paths)
			}
			return err
		})
		return doc, inv.asKVError(err)
	}
	if r.Cached {
		inv.count(schema.CacheMisses)
		return cache.fill(b.keyspace, key, read)
	}
	if r.BodyOnly || r.Paths != nil {
		// On Couchbase these reads evict too, so a cached read after one is never older.
		cache.evict(b.keyspace, rawKey)
	}
	return read()
}

// Write implements script.Host.
func (inv *invocation) Write(at script.Address, w script.Write) (uint64, error) {
	if err := inv.makePutOffWrite(); err != nil {
		return 0, err
	}
	b, err := inv.bindingAt(&at)
	if err != nil {
		return 0, inv.asKVError(err)
	}
	key, write := inv.storedKey(at.Key), w.Write
	write.Durability = b.durability
	if b.inSource && !w.SelfRecursion {
		write.Mark = &b.mark
	}
	if b.isTable && inv.task != nil {
		write.Unknown = missingFields(inv.task.change)
	}
	if w.Unheeded && inv.putOffUpsert(b, key, &write) {
		return 0, nil
	}
	// A request that timed out may still be sent, after the runtime has reused its buffer.
	write.Key, write.Body = []byte(key), bytes.Clone(write.Body)
	cas, err := inv.write(b, &write)
	return cas, inv.asKVError(err)
}

// missingFields are those that a row had, and its event lacks.
func missingFields(change *schema.Change) []string {
	list := change.Xattrs.Get(schema.MissingXattr)
	if list == nil {
		return nil
	}
	var names []string
	_ = json.Unmarshal(list, &names) // The feed encoded it.
	return names
}

// Tally implements script.Host.
func (inv *invocation) Tally(counter schema.Counter) { inv.count(counter) }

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

func (inv *invocation) write(b *binding, w *store.Write) (cas uint64, err error) {
	defer b.cache.evict(b.keyspace, w.Key)
	outcome, own := guard.Written, inv.guards(b, w.Key)
	documents := b.documents
	if own && b.isTable {
		documents = guard.Recalling(documents, func(ctx context.Context, cas uint64) (schema.Mark, error) {
			return inv.recall(ctx, b.bindingState, cas)
		})
	}
	err = inv.reach(b, func() (err error) {
		if own {
			cas, outcome, err = inv.writeBack.Write(inv.alive, documents, *w)
			if err == nil && outcome == guard.Dropped && b.isTable && inv.writeBack.Gone() {
				err = inv.secureDelete(inv.alive)
			}
		} else {
			cas, err = documents.Write(inv.alive, *w)
		}
		return err
	})
	if err == nil && outcome == guard.Dropped {
		inv.count(schema.GuardDropped)
	} else if err == nil && outcome == guard.Absent {
		err = store.ErrNotFound
	}
	return cas, err
}

// asKVError makes a store's refusal catchable, unless the worker has died.
func (inv *invocation) asKVError(err error) error {
	if err == nil || inv.alive.Err() != nil {
		return err
	}
	return script.NewKVError(err)
}
