package engine

import (
	"errors"
	"slices"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/schema"
)

// CreateScope adds an empty scope. Like every change below, it returns the new manifest's uid.
func (b *Bucket) CreateScope(name string) (uint64, error) {
	return b.editManifest(func(m *Manifest) ([]Item, error) {
		if err := checkNewName("scope", name, m.Scope(name) != nil); err != nil {
			return nil, err
		}
		scope := &Scope{ID: m.NextScopeID, Name: name}
		m.NextScopeID++
		m.Scopes = append(m.Scopes, scope)
		return []Item{newEvent(memd.StreamEventScopeCreate, name, m.UID, scope.ID)}, nil
	})
}

// DropScope removes a scope with its collections.
func (b *Bucket) DropScope(name string) (uint64, error) {
	return b.editScope(name, func(m *Manifest, scope *Scope) (events []Item, err error) {
		if name == schema.DefaultName {
			return nil, &NameError{"scope", name, errPermanent}
		}
		m.Scopes = slices.DeleteFunc(m.Scopes, func(s *Scope) bool { return s == scope })
		for _, collection := range scope.Collections {
			events = append(events, newEvent(memd.StreamEventCollectionDelete, "", m.UID, scope.ID, collection.ID))
		}
		return append(events, newEvent(memd.StreamEventScopeDelete, "", m.UID, scope.ID)), nil
	})
}

// CreateCollection adds a collection to a scope.
func (b *Bucket) CreateCollection(scopeName, name string, maxTTL int32) (uint64, error) {
	return b.editScope(scopeName, func(m *Manifest, scope *Scope) ([]Item, error) {
		if err := checkNewName("collection", name, scope.Collection(name) != nil); err != nil {
			return nil, err
		}
		collection := &Collection{m.NextCollectionID, scope.ID, name, maxTTL}
		scope.Collections = append(scope.Collections, collection)
		m.NextCollectionID++
		return []Item{collection.creation(m.UID)}, nil
	})
}

// SetMaxTTL changes the cap on a collection's future writes.
func (b *Bucket) SetMaxTTL(scopeName, name string, maxTTL int32) (uint64, error) {
	return b.editCollection(scopeName, name, func(_ *Manifest, scope *Scope, i int) []Item {
		scope.Collections[i] = &Collection{scope.Collections[i].ID, scope.ID, name, maxTTL}
		return nil
	})
}

// DropCollection removes a collection. Its documents leave no tombstones.
func (b *Bucket) DropCollection(scopeName, name string) (uint64, error) {
	return b.editCollection(scopeName, name, func(m *Manifest, scope *Scope, i int) []Item {
		event := newEvent(memd.StreamEventCollectionDelete, "", m.UID, scope.ID, scope.Collections[i].ID)
		scope.Collections = slices.Delete(scope.Collections, i, i+1)
		return []Item{event}
	})
}

func checkNewName(kind, name string, exists bool) error {
	if exists {
		return &NameError{kind, name, ErrExists}
	}
	if !isChildName(name) {
		return &NameError{kind, name, errChildName}
	}
	return nil
}

func (b *Bucket) editCollection(scopeName, name string, edit func(*Manifest, *Scope, int) []Item) (uint64, error) {
	return b.editScope(scopeName, func(m *Manifest, scope *Scope) ([]Item, error) {
		i := slices.Index(scope.Collections, scope.Collection(name))
		if i < 0 {
			return nil, &NameError{"collection", name, ErrNotFound}
		}
		return edit(m, scope, i), nil
	})
}

func (b *Bucket) editScope(name string, edit func(*Manifest, *Scope) ([]Item, error)) (uint64, error) {
	return b.editManifest(func(m *Manifest) ([]Item, error) {
		scope := m.Scope(name)
		if scope == nil {
			return nil, &NameError{"scope", name, ErrNotFound}
		}
		return edit(m, scope)
	})
}

// editManifest stores the edited manifest, and the edit's events in every vBucket, as one batch.
func (b *Bucket) editManifest(edit func(*Manifest) ([]Item, error)) (uid uint64, err error) {
	err = b.update(func(t *Txn) error {
		next := b.Manifest().successor()
		events, err := edit(next)
		if err != nil {
			return err
		}
		if err := t.saveBucket(next); err != nil {
			return err
		}
		for _, event := range events {
			err = errors.Join(err, t.applyEvent(event))
		}
		if err := errors.Join(err, t.flush()); err != nil {
			return err
		}
		close(b.manifest.Swap(next.indexed()).replaced)
		uid = next.UID
		return nil
	})
	return uid, err
}

func (t *Txn) applyEvent(event Item) error {
	b := t.bucket
	for vb := range b.vbuckets {
		event.VB = uint16(vb)
		t.append(&Item{}, &event)
	}
	if event.EventCode() != memd.StreamEventCollectionDelete {
		return nil
	}
	id, _ := event.eventCollection()
	return t.writeBatch().DeleteRange(b.collectionKey(nil, id), b.collectionKey(nil, id+1), nil)
}
