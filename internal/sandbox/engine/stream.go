package engine

import (
	"slices"
	"sync/atomic"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/wire"
)

// StreamRequest asks for a vBucket's changes above Start, until a snapshot reaches End.
type StreamRequest struct {
	VB uint16
	// ID tells a feed's streams on one vBucket apart.
	ID uint16
	// Opaque is the client's label for the stream.
	Opaque                               uint32
	UUID, Start, End, SnapStart, SnapEnd uint64
	StrictUUID, IgnorePurged             bool
	Filter                               Filter
}

// Stream is an accepted StreamRequest. An idle one is only this struct.
type Stream struct {
	StreamRequest
	feed *Feed
	// stopped is set, after reason, when the stream leaves the bucket.
	stopped atomic.Bool
	reason  memd.StreamEndStatus

	// Guarded by the bucket's streamsMu.
	high      uint64  // the vBucket's newest committed seqno
	queue     []*Item // unless behind, every wanted item above the last snapshot begun
	queueSize int
	behind    bool // the next snapshot must come from storage
	active    bool
	ready     bool // in feed.ready

	// Used only by Feed.Run.
	sent       uint64 // the last seqno handed to the sink
	markerSent bool
	inBackfill bool // waiting for one, or being served by one
	finished   bool
	drops      dropCounts
}

// OpenStream adds a stream to the feed. It sends nothing before Activate.
func (t *Txn) OpenStream(feed *Feed, request StreamRequest) (*Stream, error) {
	b := t.bucket
	v, manifest := &b.vbuckets[request.VB], b.Manifest()
	if err := request.Filter.check(manifest); err != nil {
		return nil, err
	}
	if request.Start > request.End || request.Start < request.SnapStart || request.Start > request.SnapEnd {
		return nil, wire.OutOfRange
	}
	b.streamsMu.Lock()
	defer b.streamsMu.Unlock()
	if feed.find(request.VB, request.ID) != nil {
		return nil, wire.Exists
	}
	if err := v.checkResume(&request, manifest); err != nil {
		return nil, err
	}
	s := &Stream{StreamRequest: request, feed: feed, high: v.High, sent: request.Start}
	s.behind = s.Start < s.End && len(v.backfillSources(s, manifest)) > 0
	b.streams[s.VB] = append(b.streams[s.VB], s)
	return s, nil
}

// Activate lets the stream send. Call it once the client has been told that it is open.
func (s *Stream) Activate() {
	s.feed.bucket.streamsMu.Lock()
	defer s.feed.bucket.streamsMu.Unlock()
	s.active = true
	s.markReady()
}

// OpenStreams counts the bucket's streams.
func (b *Bucket) OpenStreams() (count int) {
	b.streamsMu.Lock()
	defer b.streamsMu.Unlock()
	for _, streams := range b.streams {
		count += len(streams)
	}
	return count
}

// publish hands committed items to their vBuckets' streams. It copies only what some stream keeps.
func (b *Bucket) publish(items []Item) {
	manifest := b.Manifest()
	b.streamsMu.Lock()
	defer b.streamsMu.Unlock()
	for i := range items {
		item := &items[i]
		var kept *Item
		for _, s := range b.streams[item.VB] {
			if item.Seq <= s.high {
				continue // the stream was opened after it, in the same transaction
			}
			s.high = item.Seq
			switch {
			case s.behind:
			case !s.Filter.wants(item, manifest):
				// As on Couchbase, the client never hears of a live write that its filter hides.
				if s.high >= s.End {
					s.markReady()
				}
			case s.feed.queueSize+item.memorySize() > maxFeedQueueSize:
				s.takeQueue()
				s.behind = true
				s.markReady()
			default:
				if kept == nil {
					kept = item.clone()
				}
				s.enqueue(kept)
			}
		}
	}
}

func (it *Item) memorySize() int {
	const structSize = 160
	return structSize + len(it.ID) + len(it.Xattrs) + len(it.Body)
}

// The methods below need the bucket's streamsMu.

func (s *Stream) enqueue(item *Item) {
	s.queue = append(s.queue, item)
	s.queueSize += item.memorySize()
	s.feed.queueSize += item.memorySize()
	s.markReady()
}

func (s *Stream) takeQueue() []*Item {
	queue := s.queue
	s.feed.queueSize -= s.queueSize
	s.queue, s.queueSize = nil, 0
	return queue
}

func (s *Stream) markReady() {
	if s.ready || !s.active {
		return
	}
	s.ready = true
	s.feed.ready = append(s.feed.ready, s)
	select {
	case s.feed.wake <- struct{}{}:
	default:
	}
}

// stop takes the stream off the bucket. The first reason is the one reported.
func (s *Stream) stop(reason memd.StreamEndStatus) {
	if s.stopped.Load() {
		return
	}
	s.reason = reason
	s.stopped.Store(true)
	s.takeQueue()
	streams := &s.feed.bucket.streams[s.VB]
	*streams = slices.DeleteFunc(*streams, func(other *Stream) bool { return other == s })
	s.markReady()
}
