// Package eventlog keeps frames in JetStream: the lanes of a log, and catch-up queues.
package eventlog

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/schema"
)

// Stream is a JetStream stream with one subject per partition.
type Stream struct {
	js     jetstream.JetStream
	name   string
	prefix string
}

// Lane returns one lane of a log.
func Lane(js jetstream.JetStream, log schema.Log, lane int) Stream {
	return Stream{js, fmt.Sprintf("millrace_log_%s_%d", log.ID, lane), fmt.Sprintf("millrace.log.%s.%d.", log.ID, lane)}
}

// QueueBytes is the size at which a catch-up queue takes no more frames.
const QueueBytes = 8 << 20

// Queue returns a deployment's catch-up queue for one lane. Each catch-up has
// subjects of its own, so that frames meant for an earlier one cannot be stored.
func Queue(js jetstream.JetStream, deployment string, lane int, catchUp string) Stream {
	return Stream{js, fmt.Sprintf("millrace_queue_%s_%d", deployment, lane), fmt.Sprintf("millrace.queue.%s.%d.%s.", deployment, lane, catchUp)}
}

// Name is the stream's name in JetStream.
func (s Stream) Name() string { return s.name }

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
	_, err := s.js.CreateStream(ctx, jetstream.StreamConfig{Name: s.name, Subjects: []string{s.prefix + "*"}})
	return s.explain("create", err)
}

// Delete removes the stream if it exists.
func (s Stream) Delete(ctx context.Context) error {
	if err := s.js.DeleteStream(ctx, s.name); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return s.explain("delete", err)
	}
	return nil
}

// ErrMissing is a stream that does not exist, or a queue that serves another catch-up.
var ErrMissing = jetstream.ErrStreamNotFound

func (s Stream) open(ctx context.Context) (jetstream.Stream, error) {
	stream, err := s.js.Stream(ctx, s.name)
	if err == nil && stream.CachedInfo().Config.Subjects[0] != s.prefix+"*" {
		err = ErrMissing
	}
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

// LastBefore returns the sequence number of the last message stored before t.
func (s Stream) LastBefore(ctx context.Context, t time.Time) (uint64, error) {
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
		if message.Time.Before(t) {
			before = middle
		} else {
			notBefore = middle
		}
	}
	return before, nil
}
