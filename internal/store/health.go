package store

import (
	"errors"
	"fmt"
)

// Causes of ErrUnavailable that have a way out of their own.
var (
	ErrSignIn        = errors.New("it refused the user or password, or has no such bucket")
	ErrNotReplicated = errors.New("it has not replicated or persisted its recent changes")
)

// ErrCommitUnseen keeps a journal's next change back.
var ErrCommitUnseen = errors.New("a commit is not visible to queries yet: see whether the servers in synchronous_standby_names are answering")

// RetrySink is a Sink that wants to know of the faults that its stream rides out.
type RetrySink interface {
	Sink
	// Retrying gives each failure, and nil once the stream is working again. Any goroutine may call it.
	Retrying(err error)
}

// Parts returns the databases that a store is made of, by their addresses.
func Parts(s Store) map[string]Store {
	stores := []Store{s}
	if router, ok := s.(*Router); ok {
		stores = router.stores
	}
	parts := map[string]Store{}
	for _, part := range stores {
		name := "store"
		if named, ok := part.(fmt.Stringer); ok {
			name = named.String()
		}
		parts[name] = part
	}
	return parts
}
