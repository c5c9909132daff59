package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/couchbase/gocbcore/v10/memd"
)

// undoEntry is what Failover needs to take one write back.
type undoEntry struct {
	old, written      *Item
	oldCollectionHigh uint64
}

// PersistedSeq is the highest seqno that Failover cannot take back.
func (t *Txn) PersistedSeq(vb uint16) uint64 {
	if t.bucket.held {
		return t.bucket.vbuckets[vb].heldAt
	}
	return t.HighSeq(vb)
}

// HoldPersistence freezes or releases PersistedSeq. Writes are stored as usual;
// while held, each is also kept in memory with the version that it replaced.
func (b *Bucket) HoldPersistence(hold bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held == hold {
		return
	}
	b.held = hold
	for vb := range b.vbuckets {
		v := &b.vbuckets[vb]
		v.heldAt, v.undo = v.High, nil
	}
}

// Failover acts as if a replica that had the vBucket up to keepSeq took over.
func (b *Bucket) Failover(vb uint16, keepSeq uint64) error {
	if int(vb) >= len(b.vbuckets) {
		return fmt.Errorf("bucket %s has only %d vBuckets", b.name, len(b.vbuckets))
	}
	return b.update(func(t *Txn) error { return t.failOver(vb, keepSeq) })
}

// Promote is a Failover that loses all that it can.
func (b *Bucket) Promote(vb uint16) error {
	return b.update(func(t *Txn) error { return t.failOver(vb, t.PersistedSeq(vb)) })
}

func (t *Txn) failOver(vb uint16, keepSeq uint64) error {
	if persisted := t.PersistedSeq(vb); keepSeq < persisted {
		return fmt.Errorf("seqnos up to %d are persisted; hold persistence before the writes that are to be lost", persisted)
	}
	t.bucket.EndStreams(memd.StreamEndStateChanged, func(other uint16) bool { return other == vb })
	lostEvents := t.undoAbove(vb, keepSeq)
	err := t.branch(vb)
	// The manifest stands, so the new owner announces its changes again.
	for _, event := range slices.Backward(lostEvents) {
		t.append(&Item{}, event)
	}
	return err
}

// EndStreams ends the streams of the chosen vBuckets, also inside a snapshot.
func (b *Bucket) EndStreams(reason memd.StreamEndStatus, chosen func(vb uint16) bool) {
	b.streamsMu.Lock()
	defer b.streamsMu.Unlock()
	for vb, streams := range b.streams {
		if chosen(uint16(vb)) {
			for _, s := range slices.Clone(streams) {
				s.stop(reason)
			}
		}
	}
}

// undoAbove takes back the vBucket's writes above keepSeq, and returns the events among them, newest first.
func (t *Txn) undoAbove(vb uint16, keepSeq uint64) (events []*Item) {
	v := &t.bucket.vbuckets[vb]
	for ; v.High > keepSeq; v.High-- {
		entry := v.undo[len(v.undo)-1]
		v.undo = v.undo[:len(v.undo)-1]
		written := entry.written
		t.erase(written)
		t.Unlock(written.Key)
		v.CollectionHigh[written.Collection] = entry.oldCollectionHigh
		if written.Kind == Event {
			events = append(events, written)
			if id, ok := written.eventCollection(); ok {
				delete(v.CollectionHigh, id)
			}
		} else if entry.old.Kind != Absent && t.bucket.Manifest().Collection(written.Collection) != nil {
			t.store(entry.old)
		}
	}
	return events
}

// PurgeTombstones removes every persisted tombstone, and raises the purge seqnos to match.
func (b *Bucket) PurgeTombstones() error {
	for vb := range b.vbuckets {
		if err := b.update(func(t *Txn) error { return t.purge(uint16(vb)) }); err != nil {
			return fmt.Errorf("purge vBucket %d: %w", vb, err)
		}
	}
	return nil
}

func (t *Txn) purge(vb uint16) (err error) {
	b := t.bucket
	v := &b.vbuckets[vb]
	for id := range v.CollectionHigh {
		from, to := b.seqKey(nil, id, vb, 0), b.seqKey(nil, id, vb, t.PersistedSeq(vb)+1)
		err = errors.Join(err, b.engine.scan(from, to, func(_, stored []byte) (bool, error) {
			item := Item{Key: Key{Collection: id, VB: vb}}
			err := item.parseStored(stored)
			if err == nil && item.IsTombstone() {
				t.erase(&item)
				v.PurgeSeq = max(v.PurgeSeq, item.Seq)
			}
			return true, err
		}))
	}
	if t.batch == nil {
		return err
	}
	return errors.Join(err, t.saveVBucket(vb))
}

// PurgeSeq is the seqno of the vBucket's newest purged tombstone.
func (t *Txn) PurgeSeq(vb uint16) uint64 { return t.bucket.vbuckets[vb].PurgeSeq }
