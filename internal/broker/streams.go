package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// DeleteStream removes a stream if it exists.
func DeleteStream(ctx context.Context, js jetstream.JetStream, name string) error {
	if err := js.DeleteStream(ctx, name); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("delete stream %s: %w", name, err)
	}
	return nil
}

// MessagesAfter reads a stream in order after a sequence number, fetching at most ahead messages early.
func MessagesAfter(ctx context.Context, stream jetstream.Stream, seq uint64, ahead int) (jetstream.MessagesContext, error) {
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: seq + 1})
	if err != nil {
		return nil, err
	}
	return consumer.Messages(jetstream.PullMaxMessages(ahead))
}
