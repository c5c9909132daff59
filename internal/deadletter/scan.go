package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"millrace/schema"
)

// Stop, returned from a visit, ends the reading with no error.
var Stop = fs.SkipAll

var errMissed = errors.New("the connection to NATS lost a message")

const headersAhead = 512

// span is the messages of some subjects, between two sequence numbers and including both.
type span struct {
	subjects    string
	first, last uint64
	// bodies is how many whole messages may be fetched ahead. With 0, only headers are.
	bodies int
}

// scan visits every message of the span in order, or fails. Messages may be deleted meanwhile.
func scan(ctx context.Context, stream jetstream.Stream, over span, visit func(seq uint64, message jetstream.Msg) error) error {
	for {
		first := over.first
		err := pull(ctx, stream, over, func(seq uint64, message jetstream.Msg) error {
			over.first = seq + 1
			return visit(seq, message)
		})
		if !errors.Is(err, errMissed) || over.first == first {
			return err
		}
	}
}

// pull is a scan that ends with errMissed rather than pass over a message.
func pull(ctx context.Context, stream jetstream.Stream, over span, visit func(seq uint64, message jetstream.Msg) error) error {
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: over.subjects, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: max(over.first, 1),
		HeadersOnly: over.bodies == 0, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, InactiveThreshold: time.Minute})
	if err != nil {
		return err
	}
	// A stream takes only so many consumers. One that is left behind expires.
	defer stream.DeleteConsumer(context.WithoutCancel(ctx), consumer.CachedInfo().Name) //nolint:errcheck
	if consumer.CachedInfo().NumPending == 0 {
		return nil
	}
	// A limit in bytes would make nats.go either allocate a million slots or overflow fewer.
	messages, err := consumer.Messages(jetstream.PullMaxMessages(cmp.Or(over.bodies, headersAhead)))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for got, quiet := uint64(0), 0; ; {
		message, err := messages.Next(jetstream.NextMaxWait(quietTime))
		if errors.Is(err, nats.ErrTimeout) {
			quiet++
			if ended, err := hasEnded(ctx, consumer, got, quiet); ended || err != nil {
				return err
			}
			continue
		} else if err != nil {
			return errors.Join(context.Cause(ctx), err)
		}
		about, err := message.Metadata()
		if err != nil {
			return err
		}
		if got, quiet = got+1, 0; about.Sequence.Consumer != got {
			return errMissed
		}
		seq := about.Sequence.Stream
		if seq > over.last {
			return nil
		}
		if err := visit(seq, message); errors.Is(err, Stop) {
			return nil
		} else if err != nil || seq == over.last || about.NumPending == 0 {
			return err
		}
	}
}

// seqsOf lists the messages of a span, in order.
func seqsOf(ctx context.Context, stream jetstream.Stream, over span) (seqs []uint64, err error) {
	err = scan(ctx, stream, over, func(seq uint64, _ jetstream.Msg) error {
		seqs = append(seqs, seq)
		return nil
	})
	return seqs, err
}

// A scan that hears nothing for quietTime asks why, and after maxQuiet of those gives up.
const quietTime, maxQuiet = 250 * time.Millisecond, 120

// hasEnded reports whether the messages that a scan waits for have been deleted.
func hasEnded(ctx context.Context, consumer jetstream.Consumer, got uint64, quiet int) (bool, error) {
	if quiet > maxQuiet {
		return false, errMissed
	}
	info, err := consumer.Info(ctx)
	return err == nil && info.NumPending == 0 && info.Delivered.Consumer == got, err
}

// fetch returns nil for a message that is gone.
func fetch(ctx context.Context, stream jetstream.Stream, seq uint64) (*jetstream.RawStreamMsg, error) {
	message, err := stream.GetMsg(ctx, seq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return message, err
}

func decode(seq uint64, subject string, header nats.Header) (*Letter, error) {
	record, err := schema.DecodeRecord[schema.DeadLetter]([]byte(header.Get(letterHeader)))
	if err != nil {
		return nil, fmt.Errorf("message %d: %w", seq, err)
	}
	return &Letter{record, schema.LetterRef{Seq: seq, Subject: subject, Parts: record.Parts}}, nil
}
