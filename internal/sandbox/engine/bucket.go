package engine

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// Bucket is a set of vBuckets that share a manifest.
type Bucket struct {
	engine   *Engine
	id       uint32
	name     string
	uuid     string
	manifest atomic.Pointer[Manifest] // replaced only under mu

	ephemeral bool
	lasts     context.Context
	end       context.CancelFunc

	// LacksMajority makes durable writes impossible, as too few nodes do on a cluster.
	LacksMajority atomic.Bool

	// mu is held for the whole of a transaction, commit included, so whoever
	// takes it sees only writes that would survive a kill.
	mu       sync.Mutex
	txn      Txn
	vbuckets []vbucket
	lastCAS  uint64
	locks    map[string]docLock // by the key in indexByID
	recent   recent
	// firstExpiry is at or below every entry of tableExpiry.
	firstExpiry uint32
	held        bool

	// streamsMu guards streams and all their feeds. It may be taken under mu.
	streamsMu sync.Mutex
	streams   [][]*Stream // by vBucket
}

type bucketRecord struct {
	ID   uint32 `json:"id"`
	UUID string `json:"uuid"`
	BucketSpec
	Manifest *Manifest `json:"manifest"`
}

type vbucket struct {
	vbucketRecord
	// While the bucket is held: the seqno reported as persisted, and the writes since.
	heldAt uint64
	undo   []undoEntry
}

// vbucketRecord is not saved with each write. The stored high seqnos are lower
// bounds, which loading raises to those of the newest stored items.
type vbucketRecord struct {
	History        History           `json:"history"`
	PurgeSeq       uint64            `json:"purge_seq"`
	High           uint64            `json:"high"`
	CollectionHigh map[uint32]uint64 `json:"collection_high"`
}

// note raises the high seqnos to cover the item.
func (v *vbucket) note(item *Item) {
	v.High = max(v.High, item.Seq)
	v.CollectionHigh[item.Collection] = max(v.CollectionHigh[item.Collection], item.Seq)
	if item.Kind != Event {
		return
	}
	if collection, ok := item.eventCollection(); ok {
		v.CollectionHigh[collection] = max(v.CollectionHigh[collection], item.Seq)
	}
}

func (e *Engine) newBucket(name string, record bucketRecord) *Bucket {
	b := &Bucket{
		engine: e, id: record.ID, name: name, uuid: record.UUID, ephemeral: record.Ephemeral,
		vbuckets: make([]vbucket, record.Partitions),
		streams:  make([][]*Stream, record.Partitions),
		locks:    map[string]docLock{},
	}
	b.lasts, b.end = context.WithCancel(context.Background())
	b.txn = Txn{bucket: b, latest: map[string]int{}}
	b.manifest.Store(record.Manifest.indexed())
	for vb := range b.vbuckets {
		b.vbuckets[vb].CollectionHigh = map[uint32]uint64{}
	}
	return b
}

func (e *Engine) createBucket(name string, id uint32, spec BucketSpec) (*Bucket, error) {
	var uuid [16]byte
	_, _ = rand.Read(uuid[:]) // never fails
	b := e.newBucket(name, bucketRecord{id, hex.EncodeToString(uuid[:]), spec, defaultManifest()})
	return b, b.update(func(t *Txn) error {
		return errors.Join(t.saveBucket(b.Manifest()), t.branchAll())
	})
}

func (t *Txn) saveBucket(manifest *Manifest) error {
	b := t.bucket
	return setJSON(t.writeBatch(), b.recordKey(), bucketRecord{b.id, b.uuid, BucketSpec{len(b.vbuckets), b.ephemeral}, manifest})
}

func (b *Bucket) recordKey() []byte { return append([]byte{tableBucket}, b.name...) }

func (t *Txn) saveVBucket(vb uint16) error {
	return setJSON(t.writeBatch(), t.bucket.vbucketKey(nil, vb), t.bucket.vbuckets[vb].vbucketRecord)
}

func (e *Engine) loadBucket(name string, stored []byte) (*Bucket, error) {
	var record bucketRecord
	if err := json.Unmarshal(stored, &record); err != nil {
		return nil, err
	}
	b := e.newBucket(name, record)
	err := e.scan(b.vbucketKey(nil, 0), b.vbucketKey(nil, uint16(record.Partitions)), func(key, value []byte) (bool, error) {
		return true, json.Unmarshal(value, &b.vbuckets[be.Uint16(key[tablePrefixSize:])].vbucketRecord)
	})
	if err != nil {
		return nil, err
	}
	return b, b.loadHighSeqnos()
}

// loadHighSeqnos walks backwards through every event, and the newest item of
// each collection in each vBucket.
func (b *Bucket) loadHighSeqnos() error {
	iter, err := b.engine.db.NewIter(&pebble.IterOptions{
		LowerBound: b.collectionKey(nil, 0), UpperBound: b.collectionKey(nil, math.MaxUint32),
	})
	if err != nil {
		return err
	}
	var item Item
	for more := iter.Last(); more; {
		if collection, index, _ := parseIndexKey(iter.Key()); index == indexByID {
			more = iter.SeekLT(b.collectionKey(nil, collection))
			continue
		}
		if err := readItem(iter, &item); err != nil {
			return errors.Join(err, iter.Close())
		}
		b.vbuckets[item.VB].note(&item)
		b.lastCAS = max(b.lastCAS, item.CAS)
		if item.Kind == Event {
			more = iter.Prev()
		} else {
			more = iter.SeekLT(b.seqKey(nil, item.Collection, item.VB, 0))
		}
	}
	return iter.Close()
}

// readItem decodes the iterator's entry of indexBySeq. The item is valid until the iterator moves.
func readItem(iter *pebble.Iterator, item *Item) error {
	stored, err := iter.ValueAndErr()
	if err != nil {
		return err
	}
	item.Collection, _, item.VB = parseIndexKey(iter.Key())
	return item.parseStored(stored)
}

// Name is the bucket's name.
func (b *Bucket) Name() string { return b.name }

// UUID tells the bucket from any other of the same name.
func (b *Bucket) UUID() string { return b.uuid }

// Partitions is the number of vBuckets, fixed at creation.
func (b *Bucket) Partitions() int { return len(b.vbuckets) }

// Manifest returns the current scopes and collections, which must not be changed.
func (b *Bucket) Manifest() *Manifest { return b.manifest.Load() }
