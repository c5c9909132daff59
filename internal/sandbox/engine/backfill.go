package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/couchbase/gocbcore/v10/memd"
)

// backfillStepSize is how many bytes a backfill sends before live streams get a turn.
const backfillStepSize = 256 << 10

// backfill is a snapshot being read from storage. It runs to the vBucket's
// high seqno whatever the stream's end, since older versions are not kept.
type backfill struct {
	stream    *Stream
	end, high uint64
	// cursors has an iterator for each collection with items left, lowest seqno first.
	cursors []*pebble.Iterator
}

// backfillSources lists the collections that hold something for the stream.
func (v *vbucket) backfillSources(s *Stream, manifest *Manifest) []uint32 {
	ids := v.changedCollections(s.sent, &s.Filter, manifest)
	if s.Filter.Kind != Legacy && v.CollectionHigh[eventCollection] > s.sent {
		ids = append(ids, eventCollection)
	}
	return ids
}

// stepBackfill sends the next part of the current backfill, starting one if a stream waits.
func (f *Feed) stepBackfill() error {
	if f.backfill == nil && len(f.waiting) > 0 {
		s := f.waiting[0]
		f.waiting = f.waiting[1:]
		if err := f.openBackfill(s); err != nil {
			return fmt.Errorf("backfill vBucket %d: %w", s.VB, err)
		}
	}
	fill := f.backfill
	if fill == nil {
		return nil
	}
	s := fill.stream
	var item Item
	for size := 0; len(fill.cursors) > 0 && !s.stopped.Load(); size += item.storedSize() {
		if size >= backfillStepSize {
			return nil
		}
		err := readItem(fill.cursors[0], &item)
		if err == nil && (item.Kind != Event || s.Filter.wantsEvent(&item)) {
			err = f.send(s, &item)
		}
		if err == nil {
			err = fill.next()
		}
		if err != nil {
			return fmt.Errorf("backfill vBucket %d: %w", s.VB, err)
		}
	}
	s.inBackfill = false
	f.bucket.streamsMu.Lock()
	s.markReady() // for whatever arrived meanwhile
	f.bucket.streamsMu.Unlock()
	return errors.Join(f.closeBackfill(), f.endSnapshot(s, fill.end, fill.high))
}

func (f *Feed) openBackfill(s *Stream) error {
	if err := f.bucket.update(func(*Txn) error { return f.pinStorage(s) }); err != nil || f.backfill == nil {
		return err
	}
	fill := f.backfill
	if s.Filter.Kind == Legacy {
		// Without seqno-advanced, a snapshot can only end on an item.
		fill.end = s.sent
		if len(fill.cursors) > 0 && fill.cursors[0].Last() {
			fill.end = cursorSeq(fill.cursors[0])
		}
	}
	var err error
	fill.cursors = slices.DeleteFunc(fill.cursors, func(cursor *pebble.Iterator) bool {
		empty := !cursor.First()
		if empty {
			err = errors.Join(err, cursor.Close())
		}
		return empty
	})
	if err != nil {
		return err
	}
	slices.SortFunc(fill.cursors, func(a, b *pebble.Iterator) int { return cmp.Compare(cursorSeq(a), cursorSeq(b)) })
	return f.beginSnapshot(s, fill.end, true)
}

// pinStorage opens the cursors and resumes the stream's queue at the same
// seqno, which needs the bucket's mu. It starts no backfill for a stopped stream.
func (f *Feed) pinStorage(s *Stream) error {
	b := f.bucket
	v, manifest := &b.vbuckets[s.VB], b.Manifest()
	b.streamsMu.Lock()
	s.behind = false
	if v.purgedAbove(s.sent, &s.StreamRequest, manifest) {
		s.stop(memd.StreamEndStateChanged)
	}
	b.streamsMu.Unlock()
	if s.stopped.Load() {
		return nil
	}
	f.backfill = &backfill{stream: s, end: v.High, high: v.High}
	for _, id := range v.backfillSources(s, manifest) {
		cursor, err := b.engine.db.NewIter(&pebble.IterOptions{
			LowerBound: b.seqKey(nil, id, s.VB, s.sent+1), UpperBound: b.seqKey(nil, id, s.VB, math.MaxUint64),
		})
		if err != nil {
			return err
		}
		f.backfill.cursors = append(f.backfill.cursors, cursor)
	}
	return nil
}

func (f *Feed) closeBackfill() (err error) {
	if f.backfill == nil {
		return nil
	}
	for _, cursor := range f.backfill.cursors {
		err = errors.Join(err, cursor.Close())
	}
	f.backfill = nil
	return err
}

// next moves the first cursor on and restores the order.
func (fill *backfill) next() error {
	cursors := fill.cursors
	if !cursors[0].Next() {
		fill.cursors = cursors[1:]
		return cursors[0].Close()
	}
	for i := 1; i < len(cursors) && cursorSeq(cursors[i]) < cursorSeq(cursors[i-1]); i++ {
		cursors[i-1], cursors[i] = cursors[i], cursors[i-1]
	}
	return nil
}

func cursorSeq(cursor *pebble.Iterator) uint64 { return parseSeq(cursor.Key()) }
