package eventlog

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/schema"
)

// LastUpTo returns the last message, of a lane with one partition, that a reader at a position has no need of.
func (s Stream) LastUpTo(ctx context.Context, at schema.Position) (schema.Place, error) {
	place, _, err := s.seek(ctx, at)
	return place, err
}

// CountUpTo returns the count at the start of the first frame that a reader at a position needs.
func (s Stream) CountUpTo(ctx context.Context, at schema.Position) (uint64, error) {
	_, next, err := s.seek(ctx, at)
	return next.From.Count, err
}

func (s Stream) seek(ctx context.Context, at schema.Position) (last schema.Place, next schema.Part, err error) {
	early := func(message *jetstream.RawStreamMsg) (bool, error) {
		part, err := schema.DecodePart(message.Data)
		if err != nil || at.Before(part.To) {
			next = part
			return false, err
		}
		last = schema.Place{Seq: message.Sequence, Time: message.Time.UnixNano()}
		return true, nil
	}
	// A trim can take away a message that the search wants.
	for range 3 {
		if _, err = s.search(ctx, early); !errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		}
	}
	return last, next, err
}
