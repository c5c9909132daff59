package deadletter

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unique"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"millrace/schema"
)

// Index knows which events have letters, so that a worker can replace or remove one
// without a search. It may hold letters that have been dropped. It is safe for concurrent use.
type Index struct {
	store *Store
	// slack is more letters than are added between two looks at the stream.
	slack uint64
	// above is over the origin CAS of every letter, and 0 if there are none.
	above atomic.Uint64

	sweeping, refreshing sync.Mutex
	// read is the last message that Refresh has seen.
	read uint64

	mu sync.Mutex
	// reconnects is the connection's count. After another, sequence numbers may stand for other letters.
	reconnects uint64
	letters    map[uint64]place
	// outdated are letters that have been replaced or settled, and not yet removed.
	outdated []schema.LetterRef
}

// place is a LetterRef, in less memory.
type place struct {
	seq     uint64
	subject unique.Handle[string]
	parts   []uint64
}

// NewIndex returns an index that is empty until Refresh.
func NewIndex(store *Store) *Index {
	return &Index{store: store, slack: 50_000, letters: map[uint64]place{}}
}

// eventOf is the value of eventHeader: the id, the origin's CAS and the parts.
func eventOf(l *Letter) string {
	text := strconv.AppendUint([]byte(l.ID+" "), l.Origin.CAS, 16)
	for _, seq := range l.Parts {
		text = strconv.AppendUint(append(text, ' '), seq, 16)
	}
	return string(text)
}

func idIn(header nats.Header) string {
	id, _, _ := strings.Cut(header.Get(eventHeader), " ")
	return id
}

func hex(text string) uint64 {
	number, _ := strconv.ParseUint(text, 16, 64) // Only eventOf and LetterID write these.
	return number
}

// Refresh reads the letters that others have stored since the last call.
func (x *Index) Refresh(ctx context.Context) error {
	x.refreshing.Lock()
	defer x.refreshing.Unlock()
	reconnects := x.store.js.Conn().Stats().Reconnects
	x.mu.Lock()
	if reconnects != x.reconnects {
		x.reconnects, x.read, x.letters, x.outdated = reconnects, 0, map[uint64]place{}, nil
	}
	x.mu.Unlock()
	stream, err := x.store.current(ctx)
	if stream == nil {
		return err
	}
	state := stream.CachedInfo().State
	if state.Msgs == 0 || x.read >= state.LastSeq {
		return nil
	}
	err = scan(ctx, stream, span{subjects: x.store.letterSubjects(), first: x.read + 1, last: state.LastSeq}, func(seq uint64, message jetstream.Msg) error {
		fields := strings.Fields(message.Headers().Get(eventHeader))
		if len(fields) < 2 {
			return fmt.Errorf("message %d is not a letter", seq)
		}
		ref := schema.LetterRef{Seq: seq, Subject: message.Subject()}
		for _, part := range fields[2:] {
			ref.Parts = append(ref.Parts, hex(part))
		}
		x.note(fields[0], hex(fields[1]), ref)
		return nil
	})
	if err != nil {
		return fmt.Errorf("read dead letters: %w", err)
	}
	x.read = state.LastSeq
	return nil
}

// note keeps the later of an event's two letters.
func (x *Index) note(id string, cas uint64, ref schema.LetterRef) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.above.Store(max(x.above.Load(), min(cas, math.MaxUint64-1)+1))
	key, kept := hex(id), place{ref.Seq, unique.Make(ref.Subject), ref.Parts}
	if other, known := x.letters[key]; known && other.seq != kept.seq {
		if other.seq > kept.seq {
			kept, other = other, kept
		}
		x.outdate(other)
	}
	x.letters[key] = kept
}

func (x *Index) outdate(p place) {
	x.outdated = append(x.outdated, schema.LetterRef{Seq: p.seq, Subject: p.subject.Value(), Parts: p.parts})
}

// Has reports whether an event has a letter. For one that is newer than them all, that costs one comparison.
func (x *Index) Has(change *schema.Change, origin schema.Origin) bool {
	if origin.CAS >= x.above.Load() {
		return false
	}
	key := hex(schema.LetterID(change, origin))
	x.mu.Lock()
	defer x.mu.Unlock()
	_, known := x.letters[key]
	return known
}

// Add is Store.Add. The earlier letters of the same events go at the next Sweep.
func (x *Index) Add(ctx context.Context, letters []*Letter) error {
	return x.add(ctx, letters, x.store.limit)
}

// Replace is Add for letters that have been loaded, which a full store takes too.
func (x *Index) Replace(ctx context.Context, letters []*Letter) error {
	return x.add(ctx, letters, math.MaxInt)
}

func (x *Index) add(ctx context.Context, letters []*Letter, limit int) error {
	var fresh []*Letter
	for _, l := range letters {
		if l.Ref.Seq == 0 {
			fresh = append(fresh, l)
		}
	}
	err := x.store.add(ctx, fresh, limit)
	for _, l := range fresh {
		if l.Ref.Seq != 0 {
			x.note(l.ID, l.Origin.CAS, l.Ref)
		}
	}
	return err
}

// Loaded tells the index of a letter that was loaded from the store.
func (x *Index) Loaded(l *Letter) { x.note(l.ID, l.Origin.CAS, l.Ref) }

// Settle makes an event's letter go at the next Sweep.
func (x *Index) Settle(change *schema.Change, origin schema.Origin) {
	key := hex(schema.LetterID(change, origin))
	x.mu.Lock()
	defer x.mu.Unlock()
	if p, known := x.letters[key]; known {
		x.outdate(p)
		delete(x.letters, key)
	}
}

// prune forgets the letters that have been dropped, once they are most of the index.
func (x *Index) prune(ctx context.Context) error {
	x.mu.Lock()
	size := uint64(len(x.letters))
	x.mu.Unlock()
	if size <= 2*x.store.messages.Load()+x.slack {
		return nil
	}
	stream, err := x.store.stream(ctx)
	if stream == nil {
		return err
	}
	last := stream.CachedInfo().State.LastSeq
	seqs, err := seqsOf(ctx, stream, span{subjects: x.store.letterSubjects(), last: last})
	if err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	maps.DeleteFunc(x.letters, func(_ uint64, p place) bool {
		_, stored := slices.BinarySearch(seqs, p.seq)
		return !stored && p.seq <= last
	})
	return nil
}

// Sweep returns once every letter that has been replaced or settled so far is removed.
func (x *Index) Sweep(ctx context.Context) error {
	x.sweeping.Lock()
	defer x.sweeping.Unlock()
	if err := x.prune(ctx); err != nil {
		return fmt.Errorf("read dead letters: %w", err)
	}
	x.mu.Lock()
	refs, trusted := x.outdated, x.reconnects == x.store.js.Conn().Stats().Reconnects
	x.outdated = nil
	x.mu.Unlock()
	if !trusted {
		return nil
	}
	err := x.store.Remove(ctx, refs)
	if err != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.outdated = append(x.outdated, refs...)
	}
	return err
}
