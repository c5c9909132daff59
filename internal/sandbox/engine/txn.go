package engine

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// Txn is exclusive access to a bucket. It reads its own writes, and stores them
// in one batch. It cannot be abandoned: whoever begins one commits it.
// Its methods expect a vBucket that the bucket has.
type Txn struct {
	bucket *Bucket
	now    time.Time
	// Each index has its reader, opened by its first read, so that neither has to change files for the other.
	byID, bySeq *pebble.Iterator
	batch       *pebble.Batch // opened by the first write
	toDisk      bool

	written []Item
	latest  map[string]int // key in indexByID → index in written
	key     []byte         // scratch
}

// Begin waits for the bucket.
func (b *Bucket) Begin() *Txn {
	b.mu.Lock()
	b.txn.now = time.Now()
	return &b.txn
}

// Commit stores the writes, hands them to streams and releases the bucket.
func (t *Txn) Commit() error {
	defer t.bucket.mu.Unlock()
	return t.flush()
}

func (b *Bucket) update(change func(*Txn) error) error {
	t := b.Begin()
	if b.lasts.Err() != nil {
		return errors.Join(&NameError{"bucket", b.name, ErrNotFound}, t.Commit())
	}
	return errors.Join(change(t), t.Commit())
}

func (t *Txn) flush() error {
	var err error
	if t.batch != nil {
		if err = t.bucket.engine.commit(t.batch, t.toDisk); err == nil {
			t.bucket.publish(t.written)
		} else {
			t.bucket.recent = recent{}
		}
		err = errors.Join(err, t.batch.Close())
	}
	for _, reader := range []*pebble.Iterator{t.byID, t.bySeq} {
		if reader != nil {
			err = errors.Join(err, reader.Close())
		}
	}
	clear(t.written)
	clear(t.latest)
	t.byID, t.bySeq, t.batch, t.written, t.toDisk = nil, nil, nil, t.written[:0], false
	return err
}

// RequireDisk makes Commit wait for an fsync.
func (t *Txn) RequireDisk() { t.toDisk = true }

// Now is the time at which the transaction began, in Unix seconds.
func (t *Txn) Now() uint32 { return uint32(t.now.Unix()) }

// NewCAS returns a CAS above all earlier ones: nanoseconds since 1970, with
// the low 16 bits as a counter.
func (t *Txn) NewCAS() uint64 {
	t.bucket.lastCAS = max(t.bucket.lastCAS+1, uint64(t.now.UnixNano())&^0xffff)
	return t.bucket.lastCAS
}

// HighSeq is the seqno of the vBucket's newest write. The next write gets the one after it.
func (t *Txn) HighSeq(vb uint16) uint64 { return t.bucket.vbuckets[vb].High }

// CollectionHighSeq is the seqno of the collection's newest write or event in the vBucket.
func (t *Txn) CollectionHighSeq(vb uint16, collection uint32) uint64 {
	return t.bucket.vbuckets[vb].CollectionHigh[collection]
}

// Get returns the key's document or tombstone, or an Absent item. A document
// that is past its expiry becomes a tombstone first.
func (t *Txn) Get(key Key) (Item, error) { return t.get(key, true) }

// GetMeta is Get for callers that do not need the body, which it may leave out.
func (t *Txn) GetMeta(key Key) (Item, error) { return t.get(key, false) }

func (t *Txn) get(key Key, withBody bool) (Item, error) {
	// A held bucket must be able to put back whatever a write replaces.
	item, err := t.read(key, withBody || t.bucket.held)
	if err != nil {
		return item, fmt.Errorf("read %q: %w", key.ID, err)
	}
	if !item.expires() || item.Expiry >= t.Now() {
		return item, nil
	}
	tombstone := item.Tombstone(Expired)
	t.Put(&item, &tombstone)
	return tombstone, nil
}

func (t *Txn) read(key Key, withBody bool) (Item, error) {
	t.key = t.bucket.idKey(t.key, key)
	if i, ok := t.latest[string(t.key)]; ok {
		return t.written[i], nil
	}
	item := Item{Key: key}
	header, err := t.header(t.key, withBody)
	if header == nil || err != nil {
		return item, err
	}
	xattrsSize, err := item.parseHeader(header)
	if err != nil || xattrsSize == 0 && (!withBody || item.Kind != Live) {
		return item, err
	}
	t.key = t.bucket.seqKey(t.key, key.Collection, key.VB, item.Seq)
	stored, err := t.lookUp(t.key)
	if err == nil {
		err = item.parseStored(bytes.Clone(stored))
	}
	return item, err
}

// header is lookUp for a key of indexByID.
func (t *Txn) header(key []byte, remember bool) ([]byte, error) {
	if header := t.bucket.recent.header(key); header != nil {
		return header, nil
	}
	header, err := t.lookUp(key)
	if remember && len(header) == headerSize {
		t.bucket.recent.add(key, header)
	}
	return header, err
}

// lookUp returns nil for a missing key. The value is valid until the next call.
func (t *Txn) lookUp(key []byte) (value []byte, err error) {
	reader := &t.byID
	if key[collectionPrefixSize] == indexBySeq {
		reader = &t.bySeq
	}
	if *reader == nil {
		// Unlike DB.Get, an iterator can use the bottom level's bloom filters.
		if *reader, err = t.bucket.engine.db.NewIter(&pebble.IterOptions{UseL6Filters: true}); err != nil {
			return nil, err
		}
	}
	if !(*reader).SeekPrefixGE(key) {
		return nil, (*reader).Error()
	}
	return (*reader).ValueAndErr()
}

// Put replaces old, which Get or GetMeta has just returned, and releases its
// lock. It fills in next's key, seqno and revision, its CAS unless it has one,
// and a tombstone's delete time. Next's bytes must not change before Commit.
func (t *Txn) Put(old, next *Item) {
	next.Key, next.Rev, next.replaces = old.Key, old.Rev+1, old.Seq
	if next.CAS == 0 {
		next.CAS = t.NewCAS()
	}
	if next.IsTombstone() {
		next.Expiry = t.Now()
	}
	t.unindex(old)
	t.append(old, next)
	t.key = t.bucket.idKey(t.key, next.Key)
	t.latest[string(t.key)] = len(t.written) - 1
	delete(t.bucket.locks, string(t.key))
}

// append gives next the vBucket's next seqno and stores it.
func (t *Txn) append(old, next *Item) {
	v := &t.bucket.vbuckets[next.VB]
	next.Seq = v.High + 1
	if t.bucket.held {
		v.undo = append(v.undo, undoEntry{old.clone(), next.clone(), v.CollectionHigh[next.Collection]})
	}
	v.note(next)
	t.store(next)
	t.written = append(t.written, *next)
}

// Pebble's batch methods fail only on indexed batches, which these are not.
func (t *Txn) writeBatch() *pebble.Batch {
	if t.batch == nil {
		t.batch = t.bucket.engine.db.NewBatch()
	}
	return t.batch
}

func (t *Txn) delete(key []byte) { _ = t.writeBatch().Delete(key, nil) }

// store writes the item to every index that lists it.
func (t *Txn) store(item *Item) {
	b, batch := t.bucket, t.writeBatch()
	t.key = b.seqKey(t.key, item.Collection, item.VB, item.Seq)
	entry := batch.SetDeferred(len(t.key), item.storedSize())
	copy(entry.Key, t.key)
	header := item.appendStored(entry.Value[:0])[:headerSize]
	_ = entry.Finish()
	if item.Kind == Event {
		return
	}
	t.key = b.idKey(t.key, item.Key)
	_ = batch.Set(t.key, header, nil)
	b.recent.update(t.key, header)
	if item.expires() {
		t.key = b.expiryKey(t.key, item.Expiry, item.Key)
		_ = batch.Set(t.key, nil, nil)
		b.firstExpiry = min(b.firstExpiry, item.Expiry)
	}
}

// unindex removes the item from the indexes that a newer version does not overwrite.
func (t *Txn) unindex(item *Item) {
	if item.Kind != Absent {
		t.key = t.bucket.seqKey(t.key, item.Collection, item.VB, item.Seq)
		t.delete(t.key)
	}
	if item.expires() {
		t.key = t.bucket.expiryKey(t.key, item.Expiry, item.Key)
		t.delete(t.key)
	}
}

// erase removes every trace of the item.
func (t *Txn) erase(item *Item) {
	t.unindex(item)
	t.key = t.bucket.idKey(t.key, item.Key)
	t.delete(t.key)
	t.bucket.recent.update(t.key, nil)
}
