package deadletter

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"millrace/schema"
)

// removers is how many requests to remove are under way at once.
const removers = 16

// Drop removes the selected letters, and returns how many there were.
func (s *Store) Drop(ctx context.Context, selector Selector) (int, error) {
	var refs []schema.LetterRef
	if !selector.Narrows() {
		parts, err := s.partsBefore(ctx, time.Now().Add(-s.slowestAdd))
		if err != nil {
			return 0, fmt.Errorf("read dead letters: %w", err)
		}
		refs = append(refs, schema.LetterRef{Parts: parts})
	}
	ids := map[string]bool{}
	err := s.eachCopy(ctx, selector, func(l *Letter) error {
		refs, ids[l.ID] = append(refs, l.Ref), true
		return nil
	})
	if err != nil {
		return 0, err
	}
	return len(ids), s.Remove(ctx, refs)
}

// partsBefore finds also the parts of letters that a fault kept from being completed.
func (s *Store) partsBefore(ctx context.Context, end time.Time) (parts []uint64, err error) {
	stream, err := s.stream(ctx)
	if stream == nil {
		return nil, err
	}
	err = scan(ctx, stream, span{subjects: s.partSubject(), last: stream.CachedInfo().State.LastSeq}, func(seq uint64, message jetstream.Msg) error {
		about, err := message.Metadata()
		if err == nil && about.Timestamp.Before(end) {
			parts = append(parts, seq)
		}
		return err
	})
	return parts, err
}

// Remove deletes letters, of which some may be gone already.
func (s *Store) Remove(ctx context.Context, refs []schema.LetterRef) error {
	if len(refs) == 0 {
		return nil
	}
	stream, err := s.stream(ctx)
	if stream == nil {
		return err
	}
	var singles, parts []uint64
	for subject, seqs := range bySubject(refs) {
		left, err := purgeStart(ctx, stream, subject, seqs)
		if err != nil {
			return fmt.Errorf("remove dead letters: %w", err)
		}
		singles = append(singles, left...)
	}
	for _, ref := range refs {
		parts = append(parts, ref.Parts...)
	}
	// Parts go last, so that no letter is left without its document.
	for _, seqs := range [][]uint64{singles, parts} {
		if err := deleteEach(ctx, stream, seqs); err != nil {
			return fmt.Errorf("remove dead letters: %w", err)
		}
	}
	return nil
}

// purgeStart purges a subject up to its first message that is not among seqs, and returns the rest of those.
func purgeStart(ctx context.Context, stream jetstream.Stream, subject string, seqs []uint64) (left []uint64, err error) {
	if len(seqs) <= few {
		return seqs, nil
	}
	keep := seqs[len(seqs)-1] + 1
	err = scan(ctx, stream, span{subjects: subject, last: keep - 1}, func(seq uint64, _ jetstream.Msg) error {
		if _, doomed := slices.BinarySearch(seqs, seq); doomed {
			return nil
		}
		keep = seq
		return Stop
	})
	purged, _ := slices.BinarySearch(seqs, keep)
	if err == nil && purged > 0 {
		err = stream.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(keep))
	}
	return seqs[purged:], err
}

func deleteEach(ctx context.Context, stream jetstream.Stream, seqs []uint64) error {
	// In order, each of JetStream's blocks is loaded once.
	slices.Sort(seqs)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(removers)
	for _, seq := range slices.Compact(seqs) {
		group.Go(func() error {
			failure := stream.DeleteMsg(ctx, seq)
			if failure == nil {
				return nil
			}
			// The error does not tell a message that is gone from other failures.
			if message, err := fetch(ctx, stream, seq); message == nil && err == nil {
				return nil
			}
			return failure
		})
	}
	return group.Wait()
}
