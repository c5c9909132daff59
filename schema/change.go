package schema

import (
	"cmp"
	"crypto/sha256"
	"fmt"
)

// Op is what happened to a document.
type Op uint8

// The values are stored in frames and must not change.
const (
	Mutation Op = iota
	Deletion
	Expiration
	// Firing is no document's change, but a timer falling due. Only dead letters store it.
	Firing
)

// Collection is one concrete keyspace with the id that its store gave it.
type Collection struct {
	Keyspace
	ID uint32 `json:"id"`
}

// Change is one version of one document. Its byte slices point into a shared
// buffer and are never written to.
type Change struct {
	Key        []byte      `json:"key"`
	Body       []byte      `json:"body,omitempty"`
	Xattrs     Xattrs      `json:"xattrs,omitempty"`
	Collection *Collection `json:"collection"`
	Seq        uint64      `json:"seq"`
	// Ordinal numbers, from 1, a journal's changes that share a seqno. It is 0 for other sources.
	Ordinal uint64 `json:"ordinal,omitempty"`
	CAS     uint64 `json:"cas"`
	// OriginCAS, if set, is that of the application's version which this one stands for. It is not stored.
	OriginCAS uint64 `json:"-"`
	// Revision counts the document's versions, from 1.
	Revision uint64 `json:"revision"`
	// SnapStart and SnapEnd bound the source snapshot (SnapStart, SnapEnd] that
	// carried the change. Earlier versions inside it may have been left out.
	SnapStart uint64 `json:"-"`
	SnapEnd   uint64 `json:"-"`
	Flags     uint32 `json:"flags"`
	// Expiry is in Unix seconds; 0 means never.
	Expiry    uint32 `json:"expiry"`
	Partition uint16 `json:"partition"`
	Op        Op     `json:"op"`
	// JSON is the store's word that Body is valid JSON.
	JSON bool `json:"json"`
	// Copied means that this is no change of a journal, but a document as a copy found it.
	Copied bool `json:"copied,omitempty"`
}

// EventID names a change however often, and to whichever function, it is delivered.
// Users keep these as idempotency keys, so the recipe must not change.
func (c *Change) EventID() string {
	var version any = cmp.Or(c.OriginCAS, c.CAS)
	if c.Ordinal != 0 && !c.Copied {
		// A journal's CAS stands for the document's values, which can recur.
		version = [...]uint64{c.Seq, c.Ordinal}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %t %s", c.Collection.Keyspace, version, c.Op == Mutation, c.Key))
	return fmt.Sprintf("%x", sum[:16])
}

// Operation is "insert" for the first version that a key has had, "delete" or "update".
func (c *Change) Operation() string {
	switch {
	case c.Op != Mutation:
		return "delete"
	case c.Revision == 1:
		return "insert"
	}
	return "update"
}
