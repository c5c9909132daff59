package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/couchbase/gocbcore/v10/memd"
)

// BucketSpec is what is fixed when a bucket is created.
type BucketSpec struct {
	Partitions int `json:"partitions"`
	// Ephemeral buckets report nothing as persisted, and are empty after a restart.
	Ephemeral bool `json:"ephemeral,omitempty"`
}

// CreateBucket adds a bucket that has the default scope and collection.
func (e *Engine) CreateBucket(name string, spec BucketSpec) error {
	if !isBucketName(name) {
		return &NameError{"bucket", name, errBucketName}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.buckets[name] != nil {
		return &NameError{"bucket", name, ErrExists}
	}
	bucket, err := e.createBucket(name, e.nextID, spec)
	if e.nextID++; err != nil {
		return fmt.Errorf("create bucket %s: %w", name, err)
	}
	e.buckets[name] = bucket
	return nil
}

// Drop deletes the bucket, whose name is then free for another.
func (b *Bucket) Drop() error {
	e := b.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	return b.update(func(t *Txn) error {
		b.end()
		delete(e.buckets, b.name)
		t.delete(b.recordKey())
		return t.clear(tableVBucket, tableItems, tableExpiry)
	})
}

// Lasts ends when the bucket is dropped. A transaction that begins after that must write nothing.
func (b *Bucket) Lasts() context.Context { return b.lasts }

// Ephemeral is as in BucketSpec.
func (b *Bucket) Ephemeral() bool { return b.ephemeral }

// Flush empties the bucket and leaves no tombstones. Each vBucket starts
// again from seqno 0, with a failover log that knows nothing of the last.
func (b *Bucket) Flush() error { return b.update((*Txn).reset) }

func (t *Txn) reset() error {
	b := t.bucket
	b.EndStreams(memd.StreamEndStateChanged, func(uint16) bool { return true })
	b.recent, b.locks = recent{}, map[string]docLock{}
	for vb := range b.vbuckets {
		b.vbuckets[vb] = vbucket{vbucketRecord: vbucketRecord{CollectionHigh: map[uint32]uint64{}}}
	}
	err := errors.Join(t.clear(tableItems, tableExpiry), t.branchAll())
	m := b.Manifest()
	for _, scope := range m.Scopes {
		if scope.ID != 0 {
			err = errors.Join(err, t.applyEvent(newEvent(memd.StreamEventScopeCreate, scope.Name, m.UID, scope.ID)))
		}
		for _, c := range scope.Collections {
			if c.ID != DefaultCollection {
				err = errors.Join(err, t.applyEvent(c.creation(m.UID)))
			}
		}
	}
	return err
}

// clear removes all that the tables have of the bucket.
func (t *Txn) clear(tables ...byte) (err error) {
	for _, table := range tables {
		end := be.AppendUint32([]byte{table}, t.bucket.id+1)
		err = errors.Join(err, t.writeBatch().DeleteRange(t.bucket.tableKey(nil, table), end, nil))
	}
	return err
}
