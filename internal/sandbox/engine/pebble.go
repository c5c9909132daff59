package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	memTableSize = 32 << 20
	// Pebble takes its memtables, three in use and a spare, out of the cache's allowance.
	cacheSize = 4*memTableSize + 64<<20
)

func pebbleOptions(fs vfs.FS, lock *pebble.Lock, log *slog.Logger) *pebble.Options {
	options := &pebble.Options{
		FS:                          fs,
		Lock:                        lock,
		Logger:                      pebbleLogger{log},
		FormatMajorVersion:          pebble.FormatValueSeparation,
		CacheSize:                   cacheSize,
		MemTableSize:                memTableSize,
		MemTableStopWritesThreshold: 3,
		// Level 0 is compacted at half this many sublevels. Bloom filters keep reads cheap meanwhile.
		L0CompactionThreshold: 12,
		L0StopWritesThreshold: 48,
		// Level sizes include blob files, so a small base would only add levels to rewrite keys through.
		LBaseMaxBytes: 4 << 30,
	}
	options.Levels[0] = pebble.LevelOptions{BlockSize: 4 << 10, IndexBlockSize: 256 << 10, FilterPolicy: bloom.FilterPolicy(10)}
	options.TargetFileSizes[0] = 2 * memTableSize
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	// Writes spread over all vBuckets, so every flush overlaps every table.
	// Bodies go to blob files, which compactions do not rewrite.
	options.Experimental.EnableColumnarBlocks = func() bool { return true }
	options.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{
			Enabled: true, MinimumSize: 256, MaxBlobReferenceDepth: 100,
			RewriteMinimumAge: time.Minute, TargetGarbageRatio: 0.3,
		}
	}
	options.Experimental.SpanPolicyFunc = func(first []byte) (pebble.SpanPolicy, []byte, error) {
		return pebble.SpanPolicy{}, endOfIndex(first), nil
	}
	options.Experimental.ReadSamplingMultiplier = -1 // reads start no compactions
	return options
}

// walFS makes a synced commit wait for the write system call but not for the
// disk, which is enough to survive a kill. Pebble's unsynced commit is not:
// it can stay in a buffer of the process.
type walFS struct {
	vfs.FS
	// diskWaiters counts the commits in progress that do need the disk.
	diskWaiters atomic.Int32
}

func (fs *walFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	return fs.wrap(name, file), err
}

func (fs *walFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.ReuseForWrite(old, name, category)
	return fs.wrap(name, file), err
}

func (fs *walFS) Unwrap() vfs.FS { return fs.FS }

func (fs *walFS) wrap(name string, file vfs.File) vfs.File {
	if file == nil || !strings.HasSuffix(name, ".log") {
		return file
	}
	return walFile{file, fs}
}

type walFile struct {
	vfs.File
	fs *walFS
}

func (f walFile) Sync() error { return f.SyncData() }

func (f walFile) SyncData() error {
	if f.fs.diskWaiters.Load() == 0 {
		return nil
	}
	return f.File.SyncData()
}

// commit returns once the batch would survive a kill, or with toDisk an fsync later.
func (e *Engine) commit(batch *pebble.Batch, toDisk bool) error {
	if toDisk {
		e.fs.diskWaiters.Add(1)
		defer e.fs.diskWaiters.Add(-1)
	}
	return batch.Commit(pebble.Sync)
}

type pebbleLogger struct{ log *slog.Logger }

func (l pebbleLogger) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l pebbleLogger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return: Pebble calls it when it can no longer write safely.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	panic("sandbox storage failed: " + fmt.Sprintf(format, args...))
}

// scan visits the keys in [from, to) until visit returns false or an error.
func (e *Engine) scan(from, to []byte, visit func(key, value []byte) (bool, error)) error {
	iter, err := e.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return err
	}
	for more := iter.First(); more; more = more && iter.Next() {
		var value []byte
		if value, err = iter.ValueAndErr(); err == nil {
			more, err = visit(iter.Key(), value)
		}
		more = more && err == nil
	}
	return errors.Join(err, iter.Close())
}

func setJSON(batch *pebble.Batch, key []byte, record any) error {
	value, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return batch.Set(key, value, nil)
}
