package deadletter

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/guard"
	"millrace/schema"
)

// legacySubjects are those of the first format: a subject for each letter, with the
// parts of its frame, and on the last a record that says nothing of the change.
func (s *Store) legacySubjects() string { return s.prefix + "*" }

func (s *Store) isLegacy(stream jetstream.Stream) bool {
	return slices.Contains(stream.CachedInfo().Config.Subjects, s.legacySubjects())
}

// current is stream, once any letters of the first format have been stored anew.
func (s *Store) current(ctx context.Context) (jetstream.Stream, error) {
	stream, err := s.stream(ctx)
	if stream == nil {
		return nil, err
	}
	last, err := stream.GetLastMsgForSubject(ctx, s.legacySubjects())
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return stream, nil
	}
	if err == nil {
		err = s.upgrade(ctx, stream, last.Sequence)
	}
	if err != nil {
		return nil, fmt.Errorf("upgrade dead letters: %w", err)
	}
	return s.stream(ctx)
}

// upgrade may be cut short, or run twice at once: that leaves copies, and loses nothing.
func (s *Store) upgrade(ctx context.Context, stream jetstream.Stream, last uint64) error {
	var frames schema.Assembler
	var burst []*Letter
	size := 0
	err := scan(ctx, stream, span{subjects: s.legacySubjects(), last: last, bodies: 64}, func(seq uint64, message jetstream.Msg) error {
		frame, err := frames.Add(message.Subject(), message.Data())
		if err != nil || frame == nil || len(frame.Changes) == 0 {
			return err
		}
		l, err := decode(seq, message.Subject(), message.Headers())
		if err != nil {
			return err
		}
		l.Ref, l.Change, l.Attempts = schema.LetterRef{}, frame.Changes[0], 1
		l.Origin, _ = guard.Admit(l.Deployment, &l.Change, 0)
		if burst, size = append(burst, l), size+weigh(l); size >= burstBytes {
			err = s.add(ctx, burst, math.MaxInt)
			burst, size = nil, 0
		}
		return err
	})
	if err == nil {
		err = s.add(ctx, burst, math.MaxInt)
	}
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(s.legacySubjects()), jetstream.WithPurgeSequence(last+1))
}
