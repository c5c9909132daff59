package eventlog

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/broker"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// pullBytes is how far a reader fetches ahead of its caller. Half of it must hold a message.
	pullBytes = 2 << 20
	// doubtSilence is how often a reader that gets nothing asks whether it should have.
	doubtSilence = 2 * time.Second
)

// abandonAfter is when JetStream deletes the consumer of a reader that died.
var abandonAfter = 10 * time.Minute

// ErrHole means that messages were trimmed, or lost on their way, before the reader got them.
var ErrHole = errors.New("messages are missing from the stream")

// Delivery is one message of a stream.
type Delivery struct {
	// Frame is nil unless the message is a frame's last.
	Frame *schema.Frame
	Seq   uint64
	// Place is where a later reader can go on without missing a part of a later
	// frame: this message, unless some frame is only partly delivered.
	Place schema.Place
	// Horizon is the stream's last sequence number when the message was sent.
	Horizon uint64
}

// Reader delivers a stream's messages in order, with none missing.
type Reader struct {
	stream   Stream
	consumer jetstream.Consumer
	frames   schema.Assembler
	next     uint64
	// at is the last message delivered, and begun the one before each partly delivered frame, by subject.
	at    schema.Place
	begun map[string]schema.Place
	// last is the stream's last sequence number when the reader opened.
	last    uint64
	acks    bool
	backlog backlog

	mu sync.Mutex
	// unacked are the reply subjects of delivered messages, oldest first.
	unacked []receipt
}

type receipt struct {
	seq   uint64
	reply string
}

// Read starts after a place, or at the first message if that place is gone or now
// holds another. It ends earlier readers of that name. Its JetStream consumer is a
// new one, so that they can neither take its messages nor acknowledge them.
func (s Stream) Read(ctx context.Context, name string, after schema.Place) (*Reader, error) {
	return s.read(ctx, name, after, jetstream.AckAllPolicy)
}

// read without acks spares the server a record of each message. But only such
// records keep it from abandoning a reader that is held up for long.
func (s Stream) read(ctx context.Context, name string, after schema.Place, acks jetstream.AckPolicy) (*Reader, error) {
	stream, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	state := stream.CachedInfo().State
	r := &Reader{stream: s, next: max(state.FirstSeq, 1), last: state.LastSeq, begun: map[string]schema.Place{}, backlog: backlog{grown: tasks.NewSignal()}}
	if after.Seq >= r.next {
		message, err := stream.GetMsg(ctx, after.Seq)
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, s.explain("check a place in", err)
		}
		if err == nil && message.Time.UnixNano() == after.Time {
			r.next, r.at = after.Seq+1, after
		}
	}
	if state.Consumers > 0 {
		deleteConsumers(ctx, stream, name+"_")
	}
	config := jetstream.ConsumerConfig{
		Name: name + "_" + schema.NewID(), DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: r.next,
		AckPolicy: acks, InactiveThreshold: abandonAfter, MemoryStorage: true, Replicas: 1,
	}
	if r.acks = acks != jetstream.AckNonePolicy; r.acks {
		// Acks follow checkpoints, which may be slow. Neither may hold up or repeat deliveries.
		config.MaxAckPending, config.AckWait = -1, 24*time.Hour
	}
	r.consumer, err = stream.CreateConsumer(ctx, config)
	return r, s.explain("read", err)
}

// Each calls handle with every message until it fails or ctx ends. At the end of
// a catch-up queue it returns io.EOF. It may be called once.
func (r *Reader) Each(ctx context.Context, handle func(Delivery) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var handling sync.Mutex
	var reached atomic.Uint64
	reached.Store(r.next - 1)
	go func() {
		if errors.Is(broker.AwaitStall(ctx, r.stream.js.Conn(), doubtSilence, reached.Load, r.stream.lastSeq), broker.ErrStalled) {
			stop(ErrHole)
		}
	}()
	take := func(message jetstream.Msg) {
		handling.Lock()
		defer handling.Unlock()
		if ctx.Err() != nil {
			return
		}
		reached.Store(broker.Busy)
		if err := r.deliver(message, handle); err != nil {
			stop(err)
		}
		reached.Store(r.next - 1)
	}
	failed := jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { stop(r.stream.explain("read", err)) })
	r.backlog.reach(r.last)
	for ctx.Err() == nil {
		pull, err := r.consumer.Consume(take, jetstream.PullMaxBytes(pullBytes), failed)
		if err != nil {
			return r.stream.explain("read", err)
		}
		r.backlog.awaitLostPull(ctx, r.consumer, reached.Load)
		pull.Stop()
	}
	handling.Lock()
	defer handling.Unlock()
	return context.Cause(ctx)
}

func (s Stream) lastSeq(ctx context.Context) (uint64, error) {
	state, err := s.State(ctx)
	return state.LastSeq, err
}

func (r *Reader) deliver(message jetstream.Msg, handle func(Delivery) error) error {
	about, err := message.Metadata()
	if err != nil {
		return r.stream.explain("read", err)
	}
	seq := about.Sequence.Stream
	if seq < r.next && about.NumDelivered > 1 {
		return nil
	}
	if seq != r.next {
		return ErrHole
	}
	r.next++
	if about.NumPending > 0 {
		r.backlog.reach(seq + about.NumPending)
	}
	var frame *schema.Frame
	if subject := message.Subject(); len(message.Data()) == 0 {
		if subject == r.stream.endSubject() {
			return io.EOF
		}
	} else if strings.HasPrefix(subject, r.stream.prefix) {
		if frame, err = r.frames.Add(subject, message.Data()); err != nil {
			return r.stream.explain("read", err)
		}
		if _, begun := r.begun[subject]; frame != nil {
			delete(r.begun, subject)
		} else if !begun {
			r.begun[subject] = r.at
		}
	}
	r.at = schema.Place{Seq: seq, Time: about.Timestamp.UnixNano()}
	place := r.at
	for _, before := range r.begun {
		if before.Seq < place.Seq {
			place = before
		}
	}
	if r.acks {
		r.mu.Lock()
		r.unacked = append(r.unacked, receipt{seq, message.Reply()})
		r.mu.Unlock()
	}
	return handle(Delivery{frame, seq, place, seq + about.NumPending})
}

// Ack acknowledges every delivered message up to and including seq.
func (r *Reader) Ack(seq uint64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var reply string
	for len(r.unacked) > 0 && r.unacked[0].seq <= seq {
		reply, r.unacked = r.unacked[0].reply, r.unacked[1:]
	}
	if reply == "" {
		return nil
	}
	return r.stream.explain("acknowledge", r.stream.js.Conn().Publish(reply, nil))
}

// Close deletes the consumer; if that fails, JetStream does so later.
func (r *Reader) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = r.stream.js.DeleteConsumer(ctx, r.stream.name, r.consumer.CachedInfo().Name)
}

// deleteConsumers removes what dead readers left. JetStream would keep those
// with unacknowledged messages for a day, and allows a stream only so many.
// One on a node that is down is deleted without an answer, and any that is missed goes at the next Read.
func deleteConsumers(ctx context.Context, stream jetstream.Stream, prefix string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for name := range stream.ConsumerNames(ctx).Name() {
		if strings.HasPrefix(name, prefix) {
			_ = stream.DeleteConsumer(ctx, name)
		}
	}
}
