package simulation

import (
	"millrace/internal/store"
	"millrace/schema"
)

// stream is both ends of DCP. Its client side mirrors stream.go and observer.go
// in internal/store/couchbase, without purges.
type stream struct {
	*world
	sink     *writer
	position schema.Position
	end      uint64
	// (snapStart, snapEnd] is the snapshot being read.
	snapStart, snapEnd uint64
}

// follow returns at the end of a bounded stream, which a failover also brings.
func (s *stream) follow() {
	for s.position.Seq < s.end || !s.position.Complete() {
		s.end = max(s.end, s.position.SnapEnd)
		s.roundTrip()
		if p := s.position; p.SnapStart > p.Seq || p.Seq > p.SnapEnd {
			s.fail("the server refuses the range of %v", p)
			return
		}
		if to, refused := s.source.rollback(s.position); refused {
			s.rollBack(to)
		} else if s.request() {
			continue
		}
		if s.end != store.Endless {
			return
		}
	}
}

func (s *stream) rollBack(seq uint64) {
	s.roundTrip()
	// The source may have failed over again since it answered.
	kept, _ := s.source.failovers.Kept(s.position.History)
	seq = min(seq, kept)
	for _, branch := range s.source.failovers {
		if branch.After <= seq {
			s.position = schema.PositionAt(branch.History, seq)
			break
		}
	}
	s.sink.branch(s.position)
}

// request serves an accepted request until it ends or breaks. It reports false if a failover ended a bounded stream.
func (s *stream) request() bool {
	log, drops := s.source.failovers, s.drops
	broken := func() bool { return s.source.history() != log.Current() || s.drops != drops }
	if log.Current() != s.position.History {
		if !log.Keeps(s.position) {
			s.position = schema.PositionAt(0, s.position.Seq)
		}
		s.position.History = log.Current()
		if s.sink.branch(s.position); s.end != store.Endless {
			return false
		}
	}
	for s.snapEnd = s.position.Seq; s.snapEnd < s.end; {
		s.await(func() bool { return broken() || s.source.high() > s.snapEnd })
		if broken() || !s.sendSnapshot(broken) {
			return true
		}
	}
	if s.snapEnd == s.end {
		s.advance(s.end, true)
	}
	s.end = s.snapEnd
	return true
}

// sendSnapshot reports false if the stream broke first.
func (s *stream) sendSnapshot(broken func() bool) bool {
	s.advance(s.snapEnd, !s.position.Complete())
	s.snapStart, s.snapEnd = s.snapEnd, s.nextSnapshotEnd(s.snapEnd)
	// Once streams break, a bounded one may also end inside its last snapshot.
	stopsShort := s.snapEnd > s.end && s.breaks > 0 && s.oneIn(3)
	for _, v := range s.source.snapshot(s.snapStart, s.snapEnd) {
		if stopsShort && v.Seq > s.end {
			return true
		}
		if s.roundTrip(); broken() {
			return false
		}
		change := v.Change
		change.SnapStart = s.position.WholeUpTo(s.snapStart)
		s.position = s.position.Advance(change.Seq, s.snapStart, s.snapEnd)
		change.SnapEnd = s.position.SnapEnd
		s.sink.change(&change, s.position)
	}
	if s.position.Seq < s.snapEnd {
		if s.roundTrip(); broken() {
			return false
		}
		s.advance(s.snapEnd, !s.position.Complete())
	}
	return true
}

// nextSnapshotEnd is the source's present for a snapshot from disk, and any seqno for one from memory.
func (s *stream) nextSnapshotEnd(after uint64) uint64 {
	high := s.source.high()
	for _, end := range s.snapshotEnds {
		if after < end && end < high {
			return end
		}
	}
	if s.oneIn(2) {
		return s.between(after+1, high)
	}
	return high
}

func (s *stream) advance(seq uint64, urgent bool) {
	if seq > s.position.Seq {
		s.position = s.position.Advance(seq, s.snapStart, s.snapEnd)
		s.sink.advance(s.position, urgent)
	}
}
