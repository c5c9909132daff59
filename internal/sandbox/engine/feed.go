package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/wire"
)

// maxFeedQueueSize bounds the live changes that a feed holds for a slow
// reader. A stream that would exceed it goes back to reading storage.
const maxFeedQueueSize = 16 << 20

// Sink receives a feed's output. Its methods may block, and must not keep an item.
type Sink interface {
	Marker(s *Stream, start, end uint64, fromDisk bool) error
	Item(s *Stream, item *Item) error
	Advance(s *Stream, seq uint64) error
	End(s *Stream, reason memd.StreamEndStatus) error
	// Flush is called when output should wait no longer.
	Flush() error
}

// Feed is one client's streams on a bucket, all served by the goroutine that calls Run.
type Feed struct {
	bucket *Bucket
	sink   Sink
	wake   chan struct{}

	// Guarded by the bucket's streamsMu.
	ready     []*Stream
	queueSize int

	// Used only by Run. Backfills take turns, so a feed pins one view of storage at most.
	waiting  []*Stream
	backfill *backfill
}

// NewFeed makes a feed with no streams.
func (b *Bucket) NewFeed(sink Sink) *Feed {
	return &Feed{bucket: b, sink: sink, wake: make(chan struct{}, 1)}
}

// Run serves the streams until ctx ends or the sink fails.
func (f *Feed) Run(ctx context.Context) error {
	var ready []*Stream
	for ctx.Err() == nil {
		f.bucket.streamsMu.Lock()
		ready, f.ready = f.ready, ready[:0]
		f.bucket.streamsMu.Unlock()
		for _, s := range ready {
			if err := f.serve(s); err != nil {
				return err
			}
		}
		if err := errors.Join(f.stepBackfill(), f.sink.Flush()); err != nil {
			return err
		}
		if f.backfill == nil && len(f.waiting) == 0 {
			select {
			case <-f.wake:
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// Close drops the feed's streams. Run must have returned, and no stream may be opened afterwards.
func (f *Feed) Close() error {
	f.bucket.streamsMu.Lock()
	for _, streams := range f.bucket.streams {
		for _, s := range slices.Clone(streams) {
			if s.feed == f {
				s.stop(memd.StreamEndDisconnected)
			}
		}
	}
	f.bucket.streamsMu.Unlock()
	return f.closeBackfill()
}

// CloseStream ends a stream at the client's request.
func (f *Feed) CloseStream(vb, id uint16) error {
	f.bucket.streamsMu.Lock()
	defer f.bucket.streamsMu.Unlock()
	s := f.find(vb, id)
	if s == nil {
		return wire.NotFound
	}
	s.stop(memd.StreamEndClosed)
	return nil
}

func (f *Feed) find(vb, id uint16) *Stream {
	for _, s := range f.bucket.streams[vb] {
		if s.feed == f && s.ID == id {
			return s
		}
	}
	return nil
}

// serve sends what a ready stream has queued as one snapshot, or lines it up for a backfill.
func (f *Feed) serve(s *Stream) error {
	f.bucket.streamsMu.Lock()
	s.ready = false
	behind, high := s.behind, s.high
	var items []*Item
	if !behind && !s.inBackfill {
		items = s.takeQueue()
	}
	f.bucket.streamsMu.Unlock()

	switch {
	case s.stopped.Load() || s.sent >= s.End:
		return f.finish(s, memd.StreamEndOK)
	case s.inBackfill:
		return nil
	case behind:
		s.inBackfill = true
		f.waiting = append(f.waiting, s)
		return nil
	}
	end := s.sent
	if len(items) > 0 {
		end = items[len(items)-1].Seq
	} else if !s.markerSent && s.Filter.Kind != Legacy {
		// The stream has resumed inside a snapshot whose rest is hidden from it.
		end = min(s.SnapEnd, high)
	}
	if err := f.beginSnapshot(s, end, false); err != nil {
		return err
	}
	for _, item := range withoutReplaced(items) {
		if err := f.send(s, item); err != nil {
			return err
		}
	}
	return f.endSnapshot(s, end, high)
}

// withoutReplaced keeps each key's newest version.
func withoutReplaced(items []*Item) []*Item {
	var replaced []uint64
	for _, item := range items {
		if item.replaces >= items[0].Seq {
			replaced = append(replaced, item.replaces)
		}
	}
	slices.Sort(replaced)
	return slices.DeleteFunc(items, func(item *Item) bool {
		_, found := slices.BinarySearch(replaced, item.Seq)
		return found
	})
}

func (f *Feed) beginSnapshot(s *Stream, end uint64, fromDisk bool) error {
	if end <= s.sent {
		return nil
	}
	start := s.sent + 1
	if !s.markerSent {
		start, s.markerSent = s.SnapStart, true
	}
	return f.sink.Marker(s, start, end, fromDisk)
}

func (f *Feed) send(s *Stream, item *Item) error {
	if s.stopped.Load() {
		return nil
	}
	if item.Kind == Event {
		s.drops.count(item)
	}
	s.sent = item.Seq
	return f.sink.Item(s, item)
}

// endSnapshot makes the snapshot end on its end seqno. Everything that the
// stream wants up to high has been sent.
func (f *Feed) endSnapshot(s *Stream, end, high uint64) error {
	if s.sent < end && !s.stopped.Load() {
		s.sent = end
		if err := f.sink.Advance(s, end); err != nil {
			return err
		}
	}
	if s.Filter.emptiedBy(s.drops) {
		return f.finish(s, memd.StreamEndFilterEmpty)
	}
	if high >= s.End {
		return f.finish(s, memd.StreamEndOK)
	}
	return nil
}

// finish stops the stream and tells the sink, once.
func (f *Feed) finish(s *Stream, reason memd.StreamEndStatus) error {
	if s.finished {
		return nil
	}
	s.finished = true
	f.bucket.streamsMu.Lock()
	s.stop(reason)
	f.bucket.streamsMu.Unlock()
	return f.sink.End(s, s.reason)
}
