package schema

import "strings"

// Traits are the ways in which a source differs from a Couchbase bucket.
type Traits struct {
	// EveryChange means that a change runs even if a later one has replaced it.
	EveryChange bool `json:"every_change,omitempty"`
	// Journaled means that the changes come from a journal, which all of a database's logs share and which
	// gives each change once. It has one history, and a catch-up can only copy the present documents.
	Journaled bool `json:"journaled,omitempty"`
}

// JournalHistory is the history of every position in a journal.
const JournalHistory = 1

// AdvanceSubject is the NATS subject on which an empty message asks that a log be brought up to its journal's present.
func AdvanceSubject(log string) string { return "millrace.advance." + log }

// Attributes of a journal's change, each with a JSON value.
const (
	// BeforeXattr is the document as it was.
	BeforeXattr = "_before"
	// RereadXattr lists fields that the journal left out. They were read later, and may be newer.
	RereadXattr = "_reread"
	// MissingXattr lists such fields of a document that was gone by then.
	MissingXattr = "_missing"
)

// CopyMark is how far a copy in key order has come. It is empty if none is under way.
type CopyMark string

// CopyStart is the mark of a copy that has brought no document yet.
const CopyStart CopyMark = "^"

// CopiedUpTo is the mark of a copy whose last document had this key.
func CopiedUpTo(key []byte) CopyMark { return ">" + CopyMark(key) }

// Key returns the last key that was copied, if any.
func (m CopyMark) Key() ([]byte, bool) {
	key, begun := strings.CutPrefix(string(m), ">")
	return []byte(key), begun
}
