package script

import (
	"errors"

	"github.com/dop251/goja"

	"millrace/internal/store"
	"millrace/schema"
)

// DocumentHost reaches documents, for map access and accessors alike. The Runtime has
// already checked a binding's access rules. A *KVError is catchable.
type DocumentHost interface {
	// Read returns bytes that must never change: the handler's values point into them.
	Read(at Address, r Read) (store.Document, error)
	// Write returns the document's new CAS. w's slices are valid only during the call.
	Write(at Address, w Write) (cas uint64, err error)
	// Tally adds one to a statistic.
	Tally(counter schema.Counter)
}

// Address is where a document is.
type Address struct {
	// Binding is an index into the function's bucket bindings.
	Binding int
	// Keyspace is the binding's, with the handler's own text in place of any wildcard.
	Keyspace schema.Keyspace
	Key      string
}

// Read says how much of a document is wanted.
type Read struct {
	// Paths, unless nil, are read in place of the body.
	Paths []store.Path
	// BodyOnly does without the CAS and the expiry.
	BodyOnly bool
	// Cached accepts a document as old as bucket_cache_age.
	Cached bool
}

// Write is a handler's write. The Host adds its Key, Durability and Mark.
type Write struct {
	store.Write
	// SelfRecursion leaves out the marker, so that the function sees the write.
	SelfRecursion bool
	// Unheeded is an upsert whose result the handler cannot see. The Host may make it later.
	Unheeded bool
}

// KVError is a store's refusal that the handler may catch.
type KVError struct {
	Code       int
	Name, Desc string
	cause      error
}

func (e *KVError) Error() string { return e.Name + ": " + e.Desc }

// The codes are libcouchbase's masks of error categories.
const codeInput, codeDataOperation, codeFromServer = 0x1, 0x10, 0x100

var errKeyNotFound = &KVError{codeDataOperation | codeFromServer, "LCB_ERR_DOCUMENT_NOT_FOUND", descNotFound, store.ErrNotFound}

// NewKVError names a store's error as libcouchbase does.
func NewKVError(err error) *KVError {
	switch refusal, refused := errors.AsType[*store.Refusal](err); {
	case errors.Is(err, store.ErrNotFound):
		return errKeyNotFound
	case refused:
		return &KVError{codeInput | codeFromServer, refusal.Name, err.Error(), refusal}
	case errors.Is(err, store.ErrConflict):
		return &KVError{codeDataOperation | codeFromServer, "LCB_ERR_DOCUMENT_EXISTS", err.Error(), store.ErrConflict}
	case errors.Is(err, store.ErrTooLarge):
		return &KVError{codeInput | codeFromServer, "LCB_ERR_VALUE_TOO_LARGE", err.Error(), err}
	case errors.Is(err, store.ErrBadKey):
		return &KVError{codeInput, "LCB_ERR_INVALID_ARGUMENT", err.Error(), err}
	case errors.Is(err, store.ErrNoCollection):
		return &KVError{codeInput, "LCB_ERR_COLLECTION_NOT_FOUND", err.Error(), err}
	}
	return &KVError{codeFromServer, "LCB_ERR_GENERIC", err.Error(), err}
}

// causeOf returns the store's error behind a *KVError, and nil for anything else.
func causeOf(err error) error {
	if refusal, ok := errors.AsType[*KVError](err); ok {
		return refusal.cause
	}
	return nil
}

type documentState struct {
	// bindings finds an accessor's first argument.
	bindings map[*goja.Object]*binding
}

type sharedDocumentState struct {
	ignoresUpsertResults bool
}
