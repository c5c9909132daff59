// Package deadletter keeps the events whose handlers failed, in a JetStream stream per function.
//
// A letter is one message. Its change is a frame in the body, and its record is in a
// header, so a listing fetches no documents. The subject is shared by letters that tend
// to leave together, since JetStream purges a subject far faster than it deletes messages:
//
//	letter.SEGMENT.SHELF.KIND   a stretch of the stream, the lane, and the error's group
//	part.large                  all but the end of a frame that is too large for one message
package deadletter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/broker"
	"millrace/internal/catalog"
	"millrace/schema"
)

const (
	letterHeader = "Millrace-Dead-Letter"
	// eventHeader repeats what an Index needs, which is then spared the record.
	eventHeader = "Millrace-Event"
	// maxBytes is the size at which a function's store takes no more letters.
	maxBytes = 1 << 30
	// few letters of a subject are fetched or deleted one by one.
	few = 16
)

// ErrFull holds the function: no failed event may be dropped.
var ErrFull = errors.New("the dead-letter store has reached 1 GiB: retry or drop some with millrace dead-letters")

// Letter is a dead letter and where it is stored.
type Letter struct {
	schema.DeadLetter
	Ref schema.LetterRef
}

// Store is one function's dead letters. It is safe for concurrent use.
type Store struct {
	js           jetstream.JetStream
	name, prefix string
	limit        int
	// slowestAdd is far longer than a large letter takes to store.
	slowestAdd time.Duration
	// These are as of the last look at the stream.
	halfFull atomic.Bool
	messages atomic.Uint64
	last     atomic.Pointer[receipt]

	mu sync.Mutex
	// room is how much can be added before the stream's size is asked again.
	room int
	// segment is in the subjects of the next segmentRoom bytes.
	segment     string
	segmentRoom int
}

// Open returns the store of the function with this id. Its stream is made on first use.
func Open(js jetstream.JetStream, function string) *Store {
	return &Store{js: js, name: "millrace_dead_" + function, prefix: "millrace.dead." + function + ".", limit: maxBytes, slowestAdd: time.Hour}
}

func (s *Store) config() jetstream.StreamConfig {
	return jetstream.StreamConfig{Name: s.name, Subjects: []string{s.prefix + ">"}, AllowRollup: true}
}

func (s *Store) letterSubjects() string { return s.prefix + "letter.>" }
func (s *Store) partSubject() string    { return s.prefix + "part.large" }

// stream returns nil if no letter has ever been stored.
func (s *Store) stream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := s.js.Stream(ctx, s.name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("open dead letters: %w", err)
	}
	s.halfFull.Store(int(stream.CachedInfo().State.Bytes) >= s.limit/2)
	s.messages.Store(stream.CachedInfo().State.Msgs)
	return stream, nil
}

// Count returns how many letters there are, without reading them.
func (s *Store) Count(ctx context.Context) (int, error) {
	stream, err := s.stream(ctx)
	if stream == nil {
		return 0, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(s.partSubject()))
	if err != nil {
		return 0, fmt.Errorf("count dead letters: %w", err)
	}
	return int(info.State.Msgs - info.State.Subjects[s.partSubject()]), nil
}

// HalfFull reports whether the store was so when it was last used.
func (s *Store) HalfFull() bool { return s.halfFull.Load() }

// Review gives a deployment the warning that the store is half full, or takes it away.
func (s *Store) Review(ctx context.Context, c *catalog.Catalog, deployment string) (warned bool, err error) {
	const kind = "dead-letters"
	if stream, err := s.stream(ctx); err != nil {
		return false, err
	} else if stream == nil || !s.HalfFull() {
		return false, c.Unwarn(ctx, deployment, kind)
	}
	return true, c.Warn(ctx, deployment, kind, "the dead letters take over half of their 1 GiB, at which the function waits: "+
		"retry or drop them with millrace dead-letters")
}

// Delete removes every letter.
func (s *Store) Delete(ctx context.Context) error {
	return broker.DeleteStream(ctx, s.js, s.name)
}
