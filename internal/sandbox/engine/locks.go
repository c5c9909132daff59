package engine

import (
	"maps"
	"time"
)

// docLock lives in memory only: a restart releases it.
type docLock struct {
	cas   uint64
	until time.Time
}

// Lock locks the key and returns the CAS that opens it.
func (t *Txn) Lock(key Key, duration time.Duration) uint64 {
	lock := docLock{t.NewCAS(), t.now.Add(duration)}
	t.bucket.locks[string(t.bucket.idKey(nil, key))] = lock
	return lock.cas
}

// LockCAS returns the CAS that opens the key's lock, or 0 if it is not locked.
func (t *Txn) LockCAS(key Key) uint64 {
	if len(t.bucket.locks) == 0 {
		return 0
	}
	t.key = t.bucket.idKey(t.key, key)
	if lock := t.bucket.locks[string(t.key)]; t.now.Before(lock.until) {
		return lock.cas
	}
	return 0
}

// Unlock releases the key.
func (t *Txn) Unlock(key Key) { delete(t.bucket.locks, string(t.bucket.idKey(nil, key))) }

func (t *Txn) forgetLapsedLocks() {
	maps.DeleteFunc(t.bucket.locks, func(_ string, lock docLock) bool { return !t.now.Before(lock.until) })
}
