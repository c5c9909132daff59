package engine

import (
	"encoding/json"
	"slices"
	"strconv"

	"millrace/schema"
)

const (
	// DefaultCollection is the id of _default._default.
	DefaultCollection = 0
	// eventCollection is a reserved id under which system events are stored.
	eventCollection = 1
	firstUserID     = 8
)

// Manifest lists a bucket's scopes and collections.
type Manifest struct {
	UID    uint64   `json:"uid"`
	Scopes []*Scope `json:"scopes"`
	// Ids are never reused.
	NextScopeID      uint32 `json:"next_scope_id"`
	NextCollectionID uint32 `json:"next_collection_id"`

	collections map[uint32]*Collection
	replaced    chan struct{}
}

// Scope is a named group of collections.
type Scope struct {
	ID          uint32        `json:"id"`
	Name        string        `json:"name"`
	Collections []*Collection `json:"collections"`
}

// Collection is a named set of documents.
type Collection struct {
	ID      uint32 `json:"id"`
	ScopeID uint32 `json:"scope_id"`
	Name    string `json:"name"`
	// MaxTTL, if positive, caps its documents' lifetime in seconds.
	MaxTTL int32 `json:"max_ttl"`
}

func defaultManifest() *Manifest {
	return &Manifest{
		Scopes:      []*Scope{{Name: schema.DefaultName, Collections: []*Collection{{Name: schema.DefaultName}}}},
		NextScopeID: firstUserID, NextCollectionID: firstUserID,
	}
}

func (m *Manifest) indexed() *Manifest {
	m.collections, m.replaced = map[uint32]*Collection{}, make(chan struct{})
	for _, scope := range m.Scopes {
		for _, collection := range scope.Collections {
			m.collections[collection.ID] = collection
		}
	}
	return m
}

// successor returns a copy to edit, with the next uid. Collections are shared.
func (m *Manifest) successor() *Manifest {
	next := *m
	next.UID++
	next.Scopes = make([]*Scope, len(m.Scopes))
	for i, scope := range m.Scopes {
		next.Scopes[i] = &Scope{scope.ID, scope.Name, slices.Clone(scope.Collections)}
	}
	return &next
}

// Replaced is closed once the bucket has a newer manifest.
func (m *Manifest) Replaced() <-chan struct{} { return m.replaced }

// Collection returns nil for an unknown id.
func (m *Manifest) Collection(id uint32) *Collection { return m.collections[id] }

// HasScope reports whether a scope has this id.
func (m *Manifest) HasScope(id uint32) bool {
	return slices.ContainsFunc(m.Scopes, func(s *Scope) bool { return s.ID == id })
}

// Scope returns nil for an unknown name.
func (m *Manifest) Scope(name string) *Scope {
	for _, scope := range m.Scopes {
		if scope.Name == name {
			return scope
		}
	}
	return nil
}

// Collection returns nil for an unknown name.
func (s *Scope) Collection(name string) *Collection {
	for _, collection := range s.Collections {
		if collection.Name == name {
			return collection
		}
	}
	return nil
}

// Hex formats a manifest's uid, or a scope's or collection's id, for clients.
func Hex[T uint32 | uint64](id T) string { return strconv.FormatUint(uint64(id), 16) }

// ClientJSON is the manifest as Couchbase sends it.
func (m *Manifest) ClientJSON() ([]byte, error) {
	type object = map[string]any
	scopes := []object{}
	for _, s := range m.Scopes {
		collections := []object{}
		for _, c := range s.Collections {
			collections = append(collections, object{"name": c.Name, "uid": Hex(c.ID), "maxTTL": c.MaxTTL, "history": false})
		}
		scopes = append(scopes, object{"name": s.Name, "uid": Hex(s.ID), "collections": collections})
	}
	return json.Marshal(object{"uid": Hex(m.UID), "scopes": scopes})
}
