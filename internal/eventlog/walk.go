package eventlog

import (
	"context"
	"errors"
	"io"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/schema"
)

// Scan calls visit with each frame that the stream now holds after a place, until
// it returns false. It returns the last sequence number that it reached.
func (s Stream) Scan(ctx context.Context, name string, after schema.Place, visit func(*schema.Frame) bool) (uint64, error) {
	return s.Walk(ctx, name, after, func(delivery Delivery) bool { return delivery.Frame == nil || visit(delivery.Frame) })
}

// Walk is Scan for every message.
func (s Stream) Walk(ctx context.Context, name string, after schema.Place, visit func(Delivery) bool) (uint64, error) {
	return s.walk(ctx, name, after, jetstream.AckNonePolicy, visit)
}

// WalkSlowly is Walk for a visit that may take any time, as one that runs handlers does.
func (s Stream) WalkSlowly(ctx context.Context, name string, after schema.Place, visit func(Delivery) bool) (uint64, error) {
	return s.walk(ctx, name, after, jetstream.AckAllPolicy, visit)
}

func (s Stream) walk(ctx context.Context, name string, after schema.Place, acks jetstream.AckPolicy, visit func(Delivery) bool) (uint64, error) {
	r, err := s.read(ctx, name+"-scan", after, acks)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	if r.next > r.last {
		return r.last, nil
	}
	err = r.Each(ctx, func(delivery Delivery) error {
		if !visit(delivery) || delivery.Seq >= r.last {
			return io.EOF
		}
		if delivery.Seq%4096 == 0 {
			return r.Ack(delivery.Seq)
		}
		return nil
	})
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return r.next - 1, err
}
