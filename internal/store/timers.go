package store

import (
	"context"

	"millrace/schema"
)

// Timers is a metadata keyspace, as far as it holds timers' records.
type Timers interface {
	// Check returns what CheckKeyspace would, unless Prepare can make the keyspace.
	Check(ctx context.Context) error
	// Prepare readies the keyspace for a deployment that uses timers.
	Prepare(ctx context.Context) error
	// Records takes the keys of schema.TimerID, and offers Get, Upsert and Delete.
	Records(ctx context.Context) (Documents, error)
	// Each visits a deployment's records in no set order. A record is valid only during the call.
	// A keyspace that does not exist has none.
	Each(ctx context.Context, deployment string, visit func(id schema.TimerID, record []byte) error) error
	// Follow tells sink of every record and then of every change, asking nothing while there
	// is none. It returns once it may have missed one, or ctx has ended. After ErrReplaced
	// or ErrNoCollection, the records are gone.
	Follow(ctx context.Context, sink TimerSink) error
}

// TimerSink takes calls from many goroutines, and must not keep a deployment.
type TimerSink interface {
	// Connected comes first.
	Connected() error
	Set(deployment []byte, id schema.TimerID, due int64, claimed bool)
	Remove(deployment []byte, id schema.TimerID, expired bool)
	// Loaded comes once, after the records that there were at the start.
	Loaded()
	// Retrying gives each failure of a part that is tried again, and nil once it works.
	Retrying(part int, err error)
}

// TimerKeeper is a Store that keeps timers otherwise than as documents in a followed collection.
type TimerKeeper interface {
	Timers(metadata schema.Keyspace) Timers
}

// TimersIn returns the timers of a metadata keyspace.
func TimersIn(s Store, metadata schema.Keyspace) Timers {
	if keeper, ok := s.(TimerKeeper); ok {
		return keeper.Timers(metadata)
	}
	return timerDocuments{s, metadata}
}

// Timers implements TimerKeeper.
func (r *Router) Timers(metadata schema.Keyspace) Timers {
	return TimersIn(r.route(metadata), metadata)
}
