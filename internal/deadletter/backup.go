package deadletter

import (
	"context"
	"fmt"
	"math"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/schema"
)

// exportAhead bounds the memory of an Export, since a message may be near 1 MiB.
const exportAhead = 32

// Export visits, with its document, a letter of every event that has one from the call to its return.
//
// A retry stores an event's new letter and then removes the old, which may not have been read yet.
// So Export goes on to what was stored meanwhile, until it has read a stretch from which nothing went missing.
func (s *Store) Export(ctx context.Context, visit func(*schema.DeadLetter) error) error {
	for read := uint64(0); ; {
		stream, err := s.current(ctx)
		if stream == nil {
			return err
		}
		state := stream.CachedInfo().State
		expected := state.Msgs
		if read > 0 {
			expected = state.LastSeq - min(read, state.LastSeq)
		}
		if expected == 0 {
			return nil
		}
		found, err := s.exportSpan(ctx, stream, span{s.prefix + ">", read + 1, state.LastSeq, exportAhead}, visit)
		if err != nil {
			return fmt.Errorf("read dead letters: %w", err)
		} else if found == expected {
			return nil
		}
		read = state.LastSeq
	}
}

// exportSpan counts the messages that it finds, apart from letters that have lost their parts.
func (s *Store) exportSpan(ctx context.Context, stream jetstream.Stream, over span, visit func(*schema.DeadLetter) error) (found uint64, err error) {
	err = scan(ctx, stream, over, func(seq uint64, message jetstream.Msg) error {
		if message.Subject() == s.partSubject() {
			found++
			return nil
		}
		l, err := decode(seq, message.Subject(), message.Headers())
		if err == nil {
			l, err = assemble(ctx, stream, &schema.Assembler{}, l, message.Data())
		}
		if l == nil {
			return err
		}
		found, l.Parts = found+1, nil
		return visit(&l.DeadLetter)
	})
	return found, err
}

// Import stores exported letters in bursts, however full the store is.
type Import struct {
	Store *Store
	burst []*Letter
	size  int
}

// Add may keep the letter until Flush.
func (i *Import) Add(ctx context.Context, letter *schema.DeadLetter) error {
	l := &Letter{DeadLetter: *letter}
	if i.burst, i.size = append(i.burst, l), i.size+weigh(l); i.size < burstBytes {
		return nil
	}
	return i.Flush(ctx)
}

// Flush stores what Add has kept.
func (i *Import) Flush(ctx context.Context) error {
	burst := i.burst
	i.burst, i.size = nil, 0
	return i.Store.add(ctx, burst, math.MaxInt)
}
