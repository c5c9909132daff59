package eventlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/catalog"
	"millrace/schema"
)

const (
	// maxMessage keeps messages under NATS's default limit of 1 MiB.
	maxMessage = 768 << 10
	// headerRoom is left for NATS headers.
	headerRoom = 64 << 10
)

// MessageLimit is the most that one message's data may hold on this connection.
func MessageLimit(js jetstream.JetStream) int {
	allowed := int(js.Conn().MaxPayload())
	return min(maxMessage, allowed-min(headerRoom, allowed/2))
}

// ErrFenced means that another producer has written the partition.
var ErrFenced = errors.New("another producer has written the partition")

// Head is the end of one partition's subject.
type Head struct {
	// Seq is the last message's sequence number, or 0 if there is none.
	Seq      uint64
	Position schema.Position
	// Unfinished means that the last message is a part of a frame whose end is missing.
	Unfinished bool
}

// Heads returns the end of each partition that has a message.
func (s Stream) Heads(ctx context.Context) (map[uint16]Head, error) {
	stream, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(s.prefix+"*"))
	if err != nil {
		return nil, s.explain("list subjects of", err)
	}
	heads := map[uint16]Head{}
	for subject := range info.State.Subjects {
		if subject == s.endSubject() {
			continue
		}
		message, err := stream.GetLastMsgForSubject(ctx, subject)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue
		} else if err != nil {
			return nil, s.explain("read the end of", err)
		}
		part, err := schema.DecodePart(message.Data)
		if err != nil {
			return nil, s.explain("read the end of", err)
		}
		heads[part.Partition] = Head{message.Sequence, part.Reached(), part.Index+1 < part.Count}
	}
	return heads, nil
}

// Ends returns, by slot, where each partition of a lane ends: at its last frame, or else at its floor.
func Ends(ctx context.Context, js jetstream.JetStream, c *catalog.Catalog, log schema.Log, lane int) ([]Head, error) {
	heads, err := Lane(js, log, lane).Heads(ctx)
	if err != nil {
		return nil, err
	}
	floor, err := c.Floors.Get(ctx, catalog.LaneKey(log.ID, lane))
	if err != nil {
		return nil, err
	}
	ends := make([]Head, len(floor.Value))
	for slot, partition := range log.PartitionsOf(lane) {
		if ends[slot] = heads[partition]; ends[slot].Seq == 0 {
			ends[slot].Position = floor.Value[slot]
		}
	}
	return ends, nil
}

// buffers can be reused once a publish has returned: the client copies what it sends.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Append stores a frame only if the partition's last message is still the one at
// after, or has been trimmed. It returns the sequence number to pass next time.
func (s Stream) Append(ctx context.Context, frame *schema.Frame, after uint64) (uint64, error) {
	subject := s.subject(frame.Partition)
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	messages := frame.EncodeInto(*buffer, MessageLimit(s.js))
	*buffer = messages[0]
	for _, message := range messages {
		var err error
		if after, err = s.appendMessage(ctx, subject, message, after); err != nil {
			return 0, fmt.Errorf("store frame on %s: %w", subject, err)
		}
	}
	return after, nil
}

func (s Stream) appendMessage(ctx context.Context, subject string, message []byte, after uint64) (uint64, error) {
	ack, err := s.js.Publish(ctx, subject, message, jetstream.WithExpectLastSequencePerSubject(after))
	if err == nil {
		return ack.Sequence, nil
	}
	if !errors.Is(err, jetstream.ErrKeyExists) { // JetStream's "wrong last sequence".
		return 0, err
	}
	stream, err := s.open(ctx)
	if err != nil {
		return 0, err
	}
	last, err := stream.GetLastMsgForSubject(ctx, subject)
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound) && after != 0:
		// If the predecessor was lost instead, readers see a gap before this frame.
		return s.appendMessage(ctx, subject, message, 0)
	case err != nil:
		return 0, err
	case bytes.Equal(last.Data, message):
		return last.Sequence, nil
	}
	return 0, ErrFenced
}

// Finish ends a catch-up queue.
func (s Stream) Finish(ctx context.Context) error {
	_, err := s.js.Publish(ctx, s.endSubject(), nil)
	return s.explain("finish", err)
}
