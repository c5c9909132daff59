package engine

import (
	"slices"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/wire"
)

// FilterKind says how a Filter chooses.
type FilterKind uint8

// The kinds of filter.
const (
	AllCollections FilterKind = iota
	ByScope
	ByCollections
	// Legacy serves a client that does not know collections: the default
	// collection, with no system events and no seqno-advanced.
	Legacy
)

// Filter chooses a stream's items.
type Filter struct {
	Kind        FilterKind
	Scope       uint32
	Collections []uint32 // without duplicates
}

func (f *Filter) check(manifest *Manifest) error {
	if f.Kind == ByScope && !manifest.HasScope(f.Scope) {
		return wire.UnknownScope
	}
	if slices.ContainsFunc(f.Collections, func(id uint32) bool { return manifest.Collection(id) == nil }) {
		return wire.UnknownCollection
	}
	return nil
}

func (f *Filter) wantsCollection(id uint32, manifest *Manifest) bool {
	switch f.Kind {
	case ByScope:
		collection := manifest.Collection(id)
		return collection != nil && collection.ScopeID == f.Scope
	case ByCollections:
		return slices.Contains(f.Collections, id)
	case Legacy:
		return id == DefaultCollection
	}
	return true
}

func (f *Filter) wantsEvent(event *Item) bool {
	switch f.Kind {
	case ByScope:
		return event.eventScope() == f.Scope
	case ByCollections:
		id, ok := event.eventCollection()
		return ok && slices.Contains(f.Collections, id)
	}
	return f.Kind == AllCollections
}

func (f *Filter) wants(item *Item, manifest *Manifest) bool {
	if item.Kind == Event {
		return f.wantsEvent(item)
	}
	return f.wantsCollection(item.Collection, manifest)
}

// emptiedBy reports whether nothing more can match once the filter's stream has
// seen the given number of drops of each kind.
func (f *Filter) emptiedBy(drops dropCounts) bool {
	return f.Kind == ByScope && drops.scopes > 0 || f.Kind == ByCollections && drops.collections == len(f.Collections)
}

type dropCounts struct{ scopes, collections int }

func (d *dropCounts) count(event *Item) {
	switch event.EventCode() {
	case memd.StreamEventScopeDelete:
		d.scopes++
	case memd.StreamEventCollectionDelete:
		d.collections++
	}
}
