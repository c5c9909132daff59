package store

import (
	"context"

	"millrace/schema"
)

const (
	// SafeKeySize is the longest key that every collection takes.
	SafeKeySize = 246
	// MaxBody is the largest document that any store takes.
	MaxBody = 20 << 20
	// MaxPaths bounds a lookup or a write, with the paths that the store adds itself.
	MaxPaths = 16
	// CounterField is the field of the body that Increment and Decrement change.
	CounterField = "count"
)

// Documents is one collection. Nothing changes the bytes that it has returned.
type Documents interface {
	// Get returns ErrNotFound for a missing document. It may leave out the expiry.
	Get(ctx context.Context, key []byte) (Document, error)
	// Lookup is Get with the expiry, and costs more. Unless paths is nil, it reads them in place of the body.
	Lookup(ctx context.Context, key []byte, paths []Path) (Document, error)
	// Write returns the new CAS. It does not keep w's slices, but gives up on them
	// only if it returns an error: after one, the caller must not reuse them.
	Write(ctx context.Context, w Write) (cas uint64, err error)
	// Send is Write without the wait. It calls done once, which must not block.
	Send(w Write, done func(cas uint64, err error))
	// Current returns a document's present version or its tombstone, but not its
	// collection or partition. It returns ErrNotFound if there is neither.
	Current(ctx context.Context, key []byte) (*schema.Change, error)
}

// Table is the Documents of a table with columns. Its CAS is a hash of a row's values, which has no
// order, and it keeps no tombstones. It may refuse any write for what the body holds. Send gives
// no CAS for an upsert without a Mark.
type Table interface {
	Documents
	// Check returns the Refusal that every read and write would get, if there is one.
	Check(ctx context.Context) error
	// Dump is the function Dump for this table.
	Dump(ctx context.Context, visit func(*schema.Change) error) error
	// Page is Dump for the first rows in key order, after a key unless that is nil.
	Page(ctx context.Context, after []byte, limit int, visit func(*schema.Change) error) error
}

// Document is what a lookup found.
type Document struct {
	Body []byte
	// Values has the JSON text at each path, or nil where there is none.
	Values [][]byte
	JSON   bool
	CAS    uint64
	Expiry uint32
}

// Path is a place in a document's body or xattrs, in Couchbase's sub-document syntax.
// To a lookup and to ReplacePath, the zero Path is the whole body.
type Path struct {
	Text  string
	Xattr bool
}

// WriteOp is the kind of a Write.
type WriteOp uint8

// The kinds of write.
const (
	// Upsert stores the body.
	Upsert WriteOp = iota
	// Insert stores the body of a document that is missing. It takes no CAS.
	Insert
	// Replace stores the body of a document that exists.
	Replace
	Delete
	// Touch changes only the expiry.
	Touch
	// Mutate makes all of the edits to a document that exists, or none.
	Mutate
	// Increment and Decrement change CounterField by one, in a new document if need be.
	Increment
	Decrement
)

// Counts reports whether op is Increment or Decrement.
func (op WriteOp) Counts() bool { return op == Increment || op == Decrement }

// Write is a change to one document.
type Write struct {
	Op   WriteOp
	Key  []byte
	Body []byte
	// CAS, if set, is the only version that may be changed.
	CAS uint64
	// Flags tell SDKs how to decode the body. A marked write cannot set them.
	Flags uint32
	// Expiry is in Unix seconds; 0 means never.
	Expiry     uint32
	Durability Durability
	// KeepExpiry makes a Mutate leave the expiry as it is.
	KeepExpiry bool
	// MustCreate makes a counter fail as an Insert would.
	MustCreate bool
	Edits      []Edit
	// Count receives a counter's new value.
	Count *int64
	// Mark, if set, is stored in the same operation.
	Mark *schema.Mark
	// Base, if set, is the document that Body was made from. A Table changes only the columns in which they differ.
	Base []byte
	// Unknown are columns that keep their values, in a Table's row that exists, if Body leaves them out.
	Unknown []string
	// Confirm, if set, is asked by a Table while it has the row locked, just before the commit, and may
	// be asked again. It is given the CAS that done would get. If it says no, the write is ErrUnavailable.
	Confirm func(cas uint64) bool
}

// EditOp is the kind of an Edit.
type EditOp uint8

// The kinds of edit, numbered as a handler's spec_type.
const (
	InsertPath EditOp = iota + 1
	UpsertPath
	ReplacePath
	RemovePath
	ArrayAppend
	ArrayPrepend
	ArrayInsert
	ArrayAddUnique
)

// Edit is a change at one path.
type Edit struct {
	Op   EditOp
	Path Path
	// Value is JSON text. RemovePath ignores it.
	Value []byte
	// CreatePath makes missing parents, except for ReplacePath, RemovePath and ArrayInsert.
	CreatePath bool
	// Macro has the store expand an xattr's value, such as "${Mutation.CAS}" with its quotes.
	Macro bool
}

// Durability is what a write must survive before it is acknowledged.
type Durability uint8

// Couchbase's durability levels.
const (
	NotDurable Durability = iota
	Majority
	MajorityAndPersistActive
	PersistToMajority
	// Replicated is Majority for a document that has replicas, and else NotDurable. No store refuses it.
	Replicated
)

// DurabilityNamed reads the value of a function's durability setting.
func DurabilityNamed(name string) Durability {
	return map[string]Durability{
		"majority": Majority, "majorityAndPersistActive": MajorityAndPersistActive, "persistToMajority": PersistToMajority,
	}[name]
}

// Refusal is the answer to a request that repeating would not help.
type Refusal struct {
	// Name is libcouchbase's, which handlers test for.
	Name, Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Refusals of an edit that callers act on.
var (
	ErrPathNotFound = &Refusal{"LCB_ERR_SUBDOC_PATH_NOT_FOUND", "the path does not exist"}
	ErrPathExists   = &Refusal{"LCB_ERR_SUBDOC_PATH_EXISTS", "the path already exists"}
	ErrPathMismatch = &Refusal{"LCB_ERR_SUBDOC_PATH_MISMATCH", "the path leads to a value of another type"}
)
