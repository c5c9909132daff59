package engine

import (
	"errors"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const spaceRetryEvery = 50 * time.Millisecond

// OutOfSpace reports whether a write is waiting for the disk to have room.
// Its transaction, if it has one, holds its bucket meanwhile.
func (e *Engine) OutOfSpace() bool { return e.space.waiting.Load() > 0 }

// RefuseWritesWhile makes Refusing true also while full returns an error.
func (e *Engine) RefuseWritesWhile(full func() error) { e.full.Store(&full) }

// Refusing reports whether clients' writes should be turned away for now.
func (e *Engine) Refusing() bool {
	full := e.full.Load()
	return e.OutOfSpace() || full != nil && (*full)() != nil
}

// patientFS waits for space instead of failing: to Pebble, a failed write to its
// log or manifest is fatal. A failed sync stays so, as repeating one proves nothing.
type patientFS struct {
	vfs.FS
	waiting atomic.Int32
}

func outOfSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func (fs *patientFS) insist(attempt func() error) error {
	err := attempt()
	if err == nil || !outOfSpace(err) {
		return err
	}
	fs.waiting.Add(1)
	defer fs.waiting.Add(-1)
	for outOfSpace(err) {
		time.Sleep(spaceRetryEvery)
		err = attempt()
	}
	return err
}

func (fs *patientFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.open(func() (vfs.File, error) { return fs.FS.Create(name, category) })
}

func (fs *patientFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.open(func() (vfs.File, error) { return fs.FS.ReuseForWrite(old, name, category) })
}

func (fs *patientFS) Rename(old, name string) error {
	return fs.insist(func() error { return fs.FS.Rename(old, name) })
}

func (fs *patientFS) Unwrap() vfs.FS { return fs.FS }

func (fs *patientFS) open(open func() (vfs.File, error)) (vfs.File, error) {
	var file vfs.File
	err := fs.insist(func() (err error) {
		file, err = open()
		return err
	})
	if err != nil {
		return nil, err
	}
	return patientFile{file, fs}, nil
}

type patientFile struct {
	vfs.File
	fs *patientFS
}

func (f patientFile) Write(data []byte) (written int, err error) {
	err = f.fs.insist(func() error {
		n, err := f.File.Write(data[written:])
		written += n
		return err
	})
	return written, err
}
