package applog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/broker"
)

// Tail returns the newest whole lines that fit in size bytes, oldest first, and
// the cursor from which Follow goes on.
func Tail(ctx context.Context, js jetstream.JetStream, function string, size int) (text []byte, cursor uint64, err error) {
	stream, err := js.Stream(ctx, streamName(function))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, fmt.Errorf("read log lines: %w", err)
	}
	state := stream.CachedInfo().State
	var batches [][]byte
	for seq := state.LastSeq; seq >= max(state.FirstSeq, 1) && size > 0; seq-- {
		message, err := stream.GetMsg(ctx, seq)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		} else if err != nil {
			return nil, 0, fmt.Errorf("read log lines: %w", err)
		}
		batch := message.Data
		if len(batch) > size {
			_, batch, _ = bytes.Cut(batch[len(batch)-size-1:], []byte{'\n'})
		}
		batches, size = append(batches, batch), size-len(message.Data)
	}
	slices.Reverse(batches)
	return bytes.Join(batches, nil), state.LastSeq, nil
}

// Follow passes on whole lines stored after cursor, until ctx ends or lines fails.
func Follow(ctx context.Context, js jetstream.JetStream, function string, cursor uint64, lines func([]byte) error) error {
	stream, err := create(ctx, js, function)
	if err != nil {
		return fmt.Errorf("follow log lines: %w", err)
	}
	messages, err := broker.MessagesAfter(ctx, stream, cursor, 32)
	if err != nil {
		return fmt.Errorf("follow log lines: %w", err)
	}
	defer messages.Stop()
	for {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err == nil {
			err = lines(message.Data())
		}
		if err != nil {
			return err
		}
	}
}

// Delete removes every line of a function.
func Delete(ctx context.Context, js jetstream.JetStream, function string) error {
	return broker.DeleteStream(ctx, js, streamName(function))
}
