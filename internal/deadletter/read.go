package deadletter

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"millrace/schema"
)

// Selector picks the letters that match every field that is set.
type Selector struct {
	IDs []string
	// Key is the document's.
	Key   string
	Group string
	// Superseded leaves out those that no retry has marked so.
	Superseded bool
}

// Narrows reports whether any field is set.
func (s Selector) Narrows() bool {
	return len(s.IDs) > 0 || s.Key != "" || s.Group != "" || s.Superseded
}

// matches leaves IDs to the caller, who can check them without decoding the letter.
func (s Selector) matches(l *Letter) bool {
	return (s.Key == "" || s.Key == string(l.Change.Key)) && (s.Group == "" || s.Group == l.Group) && (!s.Superseded || l.Superseded)
}

// Each visits the selected letters in the order in which they were stored, without their documents.
func (s *Store) Each(ctx context.Context, selector Selector, visit func(*Letter) error) error {
	// A crash can leave an event two letters, until a worker next looks.
	seen := map[string]bool{}
	return s.eachCopy(ctx, selector, func(l *Letter) error {
		if seen[l.ID] {
			return nil
		}
		seen[l.ID] = true
		return visit(l)
	})
}

func (s *Store) eachCopy(ctx context.Context, selector Selector, visit func(*Letter) error) error {
	stream, err := s.current(ctx)
	if stream == nil {
		return err
	}
	ids := slices.Sorted(slices.Values(selector.IDs))
	err = scan(ctx, stream, span{subjects: s.letterSubjects(), last: stream.CachedInfo().State.LastSeq}, func(seq uint64, message jetstream.Msg) error {
		if _, listed := slices.BinarySearch(ids, idIn(message.Headers())); len(ids) > 0 && !listed {
			return nil
		}
		l, err := decode(seq, message.Subject(), message.Headers())
		if err != nil || !selector.matches(l) {
			return err
		}
		return visit(l)
	})
	if err != nil {
		return fmt.Errorf("read dead letters: %w", err)
	}
	return nil
}

// Load returns letters with their documents, in the order of refs. It leaves out those that are gone.
func (s *Store) Load(ctx context.Context, refs []schema.LetterRef) ([]*Letter, error) {
	stream, err := s.stream(ctx)
	if stream == nil {
		return nil, err
	}
	loaded := map[uint64]*Letter{}
	var frames schema.Assembler
	for subject, seqs := range bySubject(refs) {
		err := fetchAll(ctx, stream, subject, seqs, func(seq uint64, header nats.Header, data []byte) error {
			l, err := decode(seq, subject, header)
			if err == nil {
				loaded[seq], err = assemble(ctx, stream, &frames, l, data)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("load dead letters: %w", err)
		}
	}
	var letters []*Letter
	for _, ref := range refs {
		if l := loaded[ref.Seq]; l != nil {
			letters = append(letters, l)
		}
	}
	return letters, nil
}

// bySubject yields each subject's sequence numbers. Both are in the stream's order,
// so that JetStream is soon done with each block that it loads.
func bySubject(refs []schema.LetterRef) iter.Seq2[string, []uint64] {
	var order []string
	subjects := map[string][]uint64{}
	for _, ref := range slices.SortedFunc(slices.Values(refs), func(a, b schema.LetterRef) int { return cmp.Compare(a.Seq, b.Seq) }) {
		if ref.Seq == 0 {
			continue
		}
		if subjects[ref.Subject] == nil {
			order = append(order, ref.Subject)
		}
		subjects[ref.Subject] = append(subjects[ref.Subject], ref.Seq)
	}
	return func(yield func(string, []uint64) bool) {
		for _, subject := range order {
			if !yield(subject, slices.Compact(subjects[subject])) {
				return
			}
		}
	}
}

func fetchAll(ctx context.Context, stream jetstream.Stream, subject string, seqs []uint64, visit func(uint64, nats.Header, []byte) error) error {
	if len(seqs) > few {
		// A subject has no more than its segment's bytes.
		return scan(ctx, stream, span{subject, seqs[0], seqs[len(seqs)-1], min(len(seqs), 256)}, func(seq uint64, message jetstream.Msg) error {
			if _, wanted := slices.BinarySearch(seqs, seq); !wanted {
				return nil
			}
			return visit(seq, message.Headers(), message.Data())
		})
	}
	for _, seq := range seqs {
		message, err := fetch(ctx, stream, seq)
		if message != nil && message.Subject == subject {
			err = visit(seq, message.Header, message.Data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// assemble gives a letter its whole change. It returns nil if the letter is being removed.
func assemble(ctx context.Context, stream jetstream.Stream, frames *schema.Assembler, l *Letter, end []byte) (*Letter, error) {
	for _, seq := range l.Parts {
		part, err := fetch(ctx, stream, seq)
		if part == nil {
			return nil, err
		}
		if _, err := frames.Add(l.ID, part.Data); err != nil {
			return nil, err
		}
	}
	frame, err := frames.Add(l.ID, end)
	if err != nil {
		return nil, err
	} else if frame == nil || len(frame.Changes) != 1 {
		return nil, schema.ErrDamagedFrame
	}
	l.Change = frame.Changes[0]
	return l, nil
}
