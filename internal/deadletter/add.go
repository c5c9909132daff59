package deadletter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/broker"
	"millrace/internal/eventlog"
	"millrace/internal/tasks"
	"millrace/internal/usertext"
	"millrace/schema"
)

const (
	// These cut a record's texts, so that it fits in a header however they are escaped.
	maxText, maxSourceLine = 4 << 10, 1 << 10
	// segmentBytes is one of JetStream's blocks. A purge loads every block that has its subject.
	segmentBytes = 8 << 20
	// shelves matches a log's lanes, so that a lane's letters are a subject's.
	shelves = 16
	// burstBytes is how much is published before the acknowledgements are awaited.
	burstBytes = 1 << 20
	// recordBytes is about what a letter takes beyond its change and its texts.
	recordBytes = 600
)

func weigh(l *Letter) int {
	return recordBytes + l.Change.Size() + len(l.Error) + len(l.Stack) + len(l.SourceLine)
}

// Add stores letters, and gives each that it has stored its ID, Group and Ref. After an error it can be repeated.
func (s *Store) Add(ctx context.Context, letters []*Letter) error {
	return s.add(ctx, letters, s.limit)
}

// add syncs what it has stored: a power cut could otherwise keep the checkpoint that follows, and lose the letters.
func (s *Store) add(ctx context.Context, letters []*Letter, limit int) error {
	if err := s.Intact(ctx); err != nil {
		return err
	}
	err := s.addUnsynced(ctx, letters, limit)
	if slices.ContainsFunc(letters, func(l *Letter) bool { return l.Ref.Seq != 0 }) {
		// Callers finish an event once its letter has a Ref, whatever the error, so the sync is repeated here.
		sync := func() error { return broker.SyncStream(ctx, s.js.Conn(), s.name) }
		err = errors.Join(err, tasks.Retry(ctx, tasks.Warn(slog.Default(), "syncing dead letters"), sync))
	}
	return err
}

// addUnsynced stops once the stream has limit bytes.
func (s *Store) addUnsynced(ctx context.Context, letters []*Letter, limit int) error {
	for len(letters) > 0 {
		var burst []*Letter
		size := 0
		for ; len(letters) > 0 && size < burstBytes; letters = letters[1:] {
			if l := letters[0]; l.Ref.Seq == 0 {
				burst, size = append(burst, l), size+weigh(l)
			}
		}
		if len(burst) == 0 {
			break
		}
		segment, err := s.reserve(ctx, size, limit)
		if err == nil {
			err = s.publish(ctx, segment, burst)
		}
		if err != nil {
			// The next attempt looks at the stream again: a power cut can take a new one with it.
			s.mu.Lock()
			s.room = 0
			s.mu.Unlock()
			return fmt.Errorf("store dead letters: %w", err)
		}
	}
	return nil
}

func (s *Store) reserve(ctx context.Context, size, limit int) (segment string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.room <= 0 {
		stream, err := s.stream(ctx)
		if err == nil && (stream == nil || s.isLegacy(stream)) {
			stream, err = s.js.CreateOrUpdateStream(ctx, s.config())
		}
		if err != nil {
			return "", err
		}
		used := int(stream.CachedInfo().State.Bytes)
		if used >= limit {
			return "", ErrFull
		}
		s.room = min(s.limit-used, s.limit/100)
	}
	if s.segmentRoom <= 0 {
		s.segment, s.segmentRoom = schema.NewID(), segmentBytes
	}
	s.room, s.segmentRoom = s.room-size, s.segmentRoom-size
	return s.segment, nil
}

func (s *Store) publish(ctx context.Context, segment string, letters []*Letter) (failure error) {
	reconnects := s.js.Conn().Stats().Reconnects
	acks := make([]jetstream.PubAckFuture, 0, len(letters))
	for _, l := range letters {
		message, err := s.prepare(ctx, segment, l)
		var ack jetstream.PubAckFuture
		if err == nil {
			ack, err = s.js.PublishMsgAsync(message)
		}
		if failure = err; err != nil {
			break
		}
		acks = append(acks, ack)
	}
	for i, ack := range acks {
		select {
		case stored := <-ack.Ok():
			letters[i].Ref = schema.LetterRef{Seq: stored.Sequence, Subject: ack.Msg().Subject, Parts: letters[i].Parts}
			s.last.Store(&receipt{letters[i].Ref, reconnects})
		case failure = <-ack.Err():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return failure
}

// prepare stores the first parts of a large letter, and returns the message that completes it.
func (s *Store) prepare(ctx context.Context, segment string, l *Letter) (*nats.Msg, error) {
	l.Error, l.Stack, l.SourceLine = usertext.Cut(l.Error, maxText), usertext.Cut(l.Stack, maxText), usertext.Cut(l.SourceLine, maxSourceLine)
	l.ID, l.Group, l.Size, l.Parts = schema.LetterID(&l.Change, l.Origin), groupOf(&l.DeadLetter), l.Change.Size(), nil
	change := l.Change
	change.SnapStart, change.SnapEnd = change.Seq, change.Seq
	frame := schema.Frame{Span: schema.Span{Partition: change.Partition}, Changes: []schema.Change{change}}
	parts := frame.Encode(eventlog.MessageLimit(s.js))
	for _, part := range parts[:len(parts)-1] {
		stored, err := s.js.Publish(ctx, s.partSubject(), part)
		if err != nil {
			return nil, errors.Join(err, s.Remove(ctx, []schema.LetterRef{{Parts: l.Parts}}))
		}
		l.Parts = append(l.Parts, stored.Sequence)
	}
	summary := l.DeadLetter
	summary.Change.Body, summary.Change.Xattrs = nil, nil
	record, err := schema.EncodeRecord(summary)
	kind := l.Group[:1]
	if l.Superseded {
		kind += "s"
	}
	return &nats.Msg{
		Subject: fmt.Sprintf("%sletter.%s.%d.%s", s.prefix, segment, change.Partition%shelves, kind),
		Header:  nats.Header{letterHeader: {string(record)}, eventHeader: {eventOf(l)}},
		Data:    parts[len(parts)-1],
	}, err
}
