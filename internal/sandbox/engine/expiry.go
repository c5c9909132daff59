package engine

import (
	"bytes"
	"context"
	"math"
)

const (
	// An expiry up to this many seconds is relative; a larger one is a Unix time.
	maxRelativeExpiry = 30 * 24 * 60 * 60
	// expiryBatchSize bounds how long the pager keeps clients waiting.
	expiryBatchSize = 512
)

// AbsoluteExpiry turns a client's expiry into Item.Expiry, within the collection's maxTTL.
func (t *Txn) AbsoluteExpiry(collection, expiry uint32) uint32 {
	if expiry != 0 && expiry <= maxRelativeExpiry {
		expiry += t.Now()
	}
	if c := t.bucket.Manifest().Collection(collection); c != nil && c.MaxTTL > 0 {
		limit := uint32(min(int64(t.Now())+int64(c.MaxTTL), math.MaxUint32))
		if expiry == 0 || expiry > limit {
			return limit
		}
	}
	return expiry
}

// Expire turns every document that is past its expiry into a tombstone.
func (b *Bucket) Expire(ctx context.Context) error {
	for more := true; more && ctx.Err() == nil && !b.engine.Refusing(); {
		err := b.update(func(t *Txn) (err error) {
			t.forgetLapsedLocks()
			more, err = t.expireBatch()
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Txn) expireBatch() (more bool, err error) {
	b := t.bucket
	if b.firstExpiry >= t.Now() {
		return false, nil
	}
	from, to := b.expiryKey(nil, b.firstExpiry, Key{}), b.expiryKey(nil, math.MaxUint32, Key{})
	next, count := uint32(math.MaxUint32), 0
	err = b.engine.scan(from, to, func(entry, _ []byte) (bool, error) {
		expiry, key := parseExpiryKey(bytes.Clone(entry))
		if count++; expiry >= t.Now() || count > expiryBatchSize {
			next = expiry
			return false, nil
		}
		// Reading expires the document. A dropped collection leaves entries that have none.
		_, err := t.GetMeta(key)
		if err == nil {
			t.delete(entry)
		}
		return true, err
	})
	if err != nil {
		return false, err
	}
	b.firstExpiry = next
	return next < t.Now(), nil
}
