// Package engine keeps the sandbox's buckets on Pebble and feeds their changes
// to streams. Refusals that a client should see are wire.Status errors.
package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Engine is an open data directory.
type Engine struct {
	db     *pebble.DB
	fs     *walFS
	space  *patientFS
	full   atomic.Pointer[func() error]
	lock   *pebble.Lock
	record engineRecord

	mu      sync.RWMutex
	buckets map[string]*Bucket
	// nextID is above that of every bucket since the start, dropped ones too.
	nextID uint32
}

type engineRecord struct {
	Format int `json:"format"`
	Starts int `json:"starts"`
	// Running is still set at the next start if the process did not close the engine.
	Running bool `json:"running"`
}

// Open creates or reopens the store in dir.
func Open(dir string, log *slog.Logger) (*Engine, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	space := &patientFS{FS: vfs.Default}
	e := &Engine{fs: &walFS{FS: space}, space: space, buckets: map[string]*Bucket{}}
	var err error
	if e.lock, err = pebble.LockDirectory(dir, e.fs); errors.Is(err, os.ErrPermission) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("it is in use by another sandbox; stop that one or choose another directory: %w", err)
	}
	if e.db, err = pebble.Open(dir, pebbleOptions(e.fs, e.lock, log)); err != nil {
		return nil, errors.Join(err, e.lock.Close())
	}
	if err := e.load(); err != nil {
		return nil, errors.Join(err, e.db.Close(), e.lock.Close())
	}
	return e, nil
}

func (e *Engine) load() error {
	e.record.Format = formatVersion
	err := e.scan([]byte{tableEngine}, []byte{tableEngine + 1}, func(_, value []byte) (bool, error) {
		return false, json.Unmarshal(value, &e.record)
	})
	if err != nil {
		return err
	}
	if e.record.Format != formatVersion {
		return fmt.Errorf("it has format %d and this millrace reads format %d; use the version that wrote it, or a new directory",
			e.record.Format, formatVersion)
	}
	err = e.scan([]byte{tableBucket}, []byte{tableBucket + 1}, func(key, value []byte) (bool, error) {
		name := string(key[1:])
		bucket, err := e.loadBucket(name, value)
		if err == nil && bucket.ephemeral {
			err = bucket.Flush()
		} else if err == nil && e.record.Running {
			err = bucket.update((*Txn).branchAll)
		}
		if err != nil {
			return false, fmt.Errorf("load bucket %s: %w", name, err)
		}
		e.buckets[name], e.nextID = bucket, max(e.nextID, bucket.id+1)
		return true, nil
	})
	if err != nil {
		return err
	}
	e.record.Starts++
	return e.saveRecord(true)
}

func (e *Engine) saveRecord(running bool) error {
	e.record.Running = running
	batch := e.db.NewBatch()
	if err := setJSON(batch, []byte{tableEngine}, e.record); err != nil {
		return err
	}
	return errors.Join(e.commit(batch, true), batch.Close())
}

// Close records a clean stop. Every transaction and feed must have ended.
func (e *Engine) Close() error {
	return errors.Join(e.saveRecord(false), e.db.Close(), e.lock.Close())
}

// Starts counts how often the directory has been opened.
func (e *Engine) Starts() int { return e.record.Starts }

// Bucket finds a bucket by name.
func (e *Engine) Bucket(name string) (*Bucket, error) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if bucket := e.buckets[name]; bucket != nil {
		return bucket, nil
	}
	return nil, &NameError{"bucket", name, ErrNotFound}
}

// Buckets lists the buckets by name.
func (e *Engine) Buckets() []*Bucket {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.SortedFunc(maps.Values(e.buckets), func(a, b *Bucket) int { return strings.Compare(a.name, b.name) })
}
