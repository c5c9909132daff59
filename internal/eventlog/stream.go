// Package eventlog keeps frames in JetStream: the lanes of a log, and catch-up queues.
package eventlog

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/broker"
	"millrace/schema"
)

// Stream is a JetStream stream with one subject per partition.
type Stream struct {
	js   jetstream.JetStream
	name string
	// root begins every subject of the stream, and prefix those that this value reads and writes.
	root, prefix string
}

// Lane returns one lane of a log.
func Lane(js jetstream.JetStream, log schema.Log, lane int) Stream {
	root := fmt.Sprintf("millrace.log.%s.%d.", log.ID, lane)
	return Stream{js, fmt.Sprintf("millrace_log_%s_%d", log.ID, lane), root, root}
}

// QueueBytes is the size at which a catch-up queue takes no more frames. It bounds a
// backfill's disk. Half of it must outlast a checkpoint, or the lane runs dry.
const QueueBytes = 8 << 20

// Queue returns a deployment's catch-up queue for one lane, with the frames of all its catch-ups.
func Queue(js jetstream.JetStream, deployment string, lane int) Stream {
	root := fmt.Sprintf("millrace.queue.%s.%d.", deployment, lane)
	return Stream{js, fmt.Sprintf("millrace_queue_%s_%d", deployment, lane), root, root}
}

// For narrows a queue to one catch-up. Readers pass over the messages of others.
func (s Stream) For(catchUp *schema.CatchUp) Stream {
	s.prefix = s.root + catchUp.ID + "."
	return s
}

func (s Stream) subject(partition uint16) string { return s.prefix + strconv.Itoa(int(partition)) }

// endSubject carries the one message that ends a catch-up queue.
func (s Stream) endSubject() string { return s.prefix + "end" }

func (s Stream) explain(step string, err error) error {
	if err != nil {
		return fmt.Errorf("%s stream %s: %w", step, s.name, err)
	}
	return nil
}

// Create makes the stream, or finds it made. It has no limits: JetStream would drop frames silently.
func (s Stream) Create(ctx context.Context) error {
	_, err := s.js.CreateStream(ctx, jetstream.StreamConfig{Name: s.name, Subjects: []string{s.root + ">"},
		// This is never reached. It halves the server's block size, and with it what a trim rewrites.
		MaxMsgsPerSubject: math.MaxInt64})
	return s.explain("create", err)
}

// Delete removes the stream if it exists.
func (s Stream) Delete(ctx context.Context) error {
	return broker.DeleteStream(ctx, s.js, s.name)
}

// ErrMissing is a stream that does not exist.
var ErrMissing = jetstream.ErrStreamNotFound

func (s Stream) open(ctx context.Context) (jetstream.Stream, error) {
	stream, err := s.js.Stream(ctx, s.name)
	return stream, s.explain("open", err)
}

// State returns the stream's size and bounds.
func (s Stream) State(ctx context.Context) (jetstream.StreamState, error) {
	stream, err := s.open(ctx)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return stream.CachedInfo().State, nil
}

// End returns the place of the last message.
func (s Stream) End(ctx context.Context) (schema.Place, error) {
	state, err := s.State(ctx)
	if err != nil || state.LastSeq == 0 {
		return schema.Place{}, err
	}
	return schema.Place{Seq: state.LastSeq, Time: state.LastTime.UnixNano()}, nil
}

// Trim removes every message up to and including seq.
func (s Stream) Trim(ctx context.Context, seq uint64) error {
	stream, err := s.open(ctx)
	if err != nil || seq < stream.CachedInfo().State.FirstSeq || seq == 0 {
		return err
	}
	return s.explain("trim", stream.Purge(ctx, jetstream.WithPurgeSequence(seq+1)))
}

// TimeOf returns when a message was stored.
func (s Stream) TimeOf(ctx context.Context, seq uint64) (time.Time, error) {
	stream, err := s.open(ctx)
	if err != nil {
		return time.Time{}, err
	}
	message, err := stream.GetMsg(ctx, seq)
	if err != nil {
		return time.Time{}, s.explain("read", err)
	}
	return message.Time, nil
}

// LastBefore returns the sequence number of the last message stored before t.
func (s Stream) LastBefore(ctx context.Context, t time.Time) (uint64, error) {
	// A search fetches whole messages, so the stream's bounds answer if they can.
	switch state, err := s.State(ctx); {
	case err != nil || state.Msgs == 0 || state.LastTime.Before(t):
		return state.LastSeq, err
	case !state.FirstTime.Before(t):
		return state.FirstSeq - 1, nil
	}
	return s.search(ctx, func(message *jetstream.RawStreamMsg) (bool, error) { return message.Time.Before(t), nil })
}

// search returns the sequence number of the last of the leading messages that are early.
func (s Stream) search(ctx context.Context, early func(*jetstream.RawStreamMsg) (bool, error)) (uint64, error) {
	stream, err := s.open(ctx)
	if err != nil {
		return 0, err
	}
	state := stream.CachedInfo().State
	before, notBefore := max(state.FirstSeq, 1)-1, state.LastSeq+1
	for before+1 < notBefore {
		middle := before + (notBefore-before)/2
		message, err := stream.GetMsg(ctx, middle)
		if err != nil {
			return 0, s.explain("search", err)
		}
		if isEarly, err := early(message); err != nil {
			return 0, s.explain("search", err)
		} else if isEarly {
			before = middle
		} else {
			notBefore = middle
		}
	}
	return before, nil
}
