package storage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/tasks"
)

// recoverEvery spaces out attempts that fail although the disk shows room, as under a quota.
const recoverEvery = time.Second

// ErrFull ends the sentence "the disk that holds DIR".
var ErrFull = errors.New("is full")

// FullError names the disk of a folder as full.
func FullError(dir string) error { return fullError(folder(dir)) }

func fullError(v volume) error { return fmt.Errorf("%s %w", v, ErrFull) }

// marks are amounts of free space.
type marks struct {
	// Below low, history is given up. Below full, writers are held until there is resume.
	low, resume, full uint64
	// reserve is the size of the file that is deleted when the disk gets full.
	reserve uint64
	// Below open, no store is opened: recovering its files takes some room.
	open uint64
}

func marksFor(size uint64) marks {
	full := min(max(size/32, 4<<20), 256<<20)
	reserve := min(full, 16<<20)
	return marks{low: 4 * full, resume: full + full/2 + reserve, full: full, reserve: reserve, open: reserve / 2}
}

// Disk watches the file system of a data folder, or the account on an external NATS.
// It counts as full a little before it is, so that writers can stop in good order.
type Disk struct {
	volume volume
	// replicas is how many times JetStream counts each byte.
	replicas uint64
	logger   *slog.Logger
	space    atomic.Pointer[space]
	room     atomic.Pointer[room]
	stuck    atomic.Bool

	// checking guards the rest.
	checking  sync.Mutex
	stores    []Store
	recoverAt time.Time
}

// room is a period in which the disk is not full.
type room struct {
	context.Context
	end context.CancelCauseFunc
}

// Store is a writer whose write can find the disk full.
type Store interface {
	// OutOfSpace reports whether one has, and the store has not yet got over it.
	OutOfSpace() bool
	// Recover is called, if so, once there is a little room.
	Recover() error
}

// OpenDisk fails if there is too little room to open the stores in dir.
func OpenDisk(dir string, logger *slog.Logger) (*Disk, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	d := &Disk{volume: folder(dir), replicas: 1, logger: logger}
	if err := d.measure(); err != nil {
		return nil, fmt.Errorf("measure the disk that holds %s: %w", dir, err)
	}
	d.beginRoom()
	if free, marks := d.free(); free >= marks.resume {
		_ = d.volume.keepReserve(marks.reserve) // The stores will meet the same fault, and report it.
	}
	d.Check()
	if free, marks := d.free(); free < marks.open {
		return nil, FullError(dir)
	}
	return d, nil
}

// OpenAccount returns the Disk of an external NATS.
func OpenAccount(js jetstream.JetStream, replicas int, logger *slog.Logger) (*Disk, error) {
	d := &Disk{volume: account{js, uint64(replicas)}, replicas: uint64(replicas), logger: logger}
	d.beginRoom()
	return d, d.measure()
}

// Add makes the disk count as full whenever a store has found it so.
// Once remove has returned, the store is left alone.
func (d *Disk) Add(store Store) (remove func()) {
	d.checking.Lock()
	defer d.checking.Unlock()
	d.stores = append(d.stores, store)
	return func() {
		d.checking.Lock()
		defer d.checking.Unlock()
		d.stores = slices.DeleteFunc(d.stores, func(other Store) bool { return other == store })
	}
}

// Watch checks the disk until ctx ends.
func (d *Disk) Watch(ctx context.Context) {
	for tasks.Sleep(ctx, d.volume.checkEvery()) == nil {
		d.Check()
	}
}

// Full returns an ErrFull while writers must wait, and otherwise nil.
func (d *Disk) Full() error {
	if room := d.room.Load(); room.Err() != nil {
		return context.Cause(room.Context)
	}
	return nil
}

// Stuck reports whether not even a small write would succeed.
func (d *Disk) Stuck() bool { return d.stuck.Load() }

// UntilFull returns a context that ends with Full as its cause.
func (d *Disk) UntilFull(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	room := d.room.Load().Context
	stop := context.AfterFunc(room, func() { cancel(context.Cause(room)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// WhileRoom returns a service that stops while the disk is full.
func (d *Disk) WhileRoom(run func(context.Context)) func(context.Context) {
	return func(ctx context.Context) {
		for ctx.Err() == nil && tasks.Poll(ctx, func() (bool, error) { return d.Full() == nil, nil }) == nil {
			running, stop := d.UntilFull(ctx)
			run(running)
			stop()
		}
	}
}

// Check brings Full up to date.
func (d *Disk) Check() {
	d.checking.Lock()
	defer d.checking.Unlock()
	// A file system that cannot be measured keeps its last figures.
	_ = d.measure()
	failed := d.failedStores()
	if free, marks := d.free(); d.Full() == nil && (free < marks.full || len(failed) > 0) {
		full := fullError(d.volume)
		d.room.Load().end(full)
		d.volume.dropReserve()
		_ = d.measure()
		d.logger.Error(full.Error() + ": functions and writes wait until there is room")
	}
	if d.Full() != nil && time.Now().After(d.recoverAt) {
		if err := d.recover(failed); err != nil {
			d.logger.Error("cannot recover from the full disk; trying again", "error", err)
			d.recoverAt = time.Now().Add(recoverEvery)
		}
	}
	free, marks := d.free()
	d.stuck.Store(free < marks.open || len(d.failedStores()) > 0)
}

func (d *Disk) failedStores() (failed []Store) {
	for _, store := range d.stores {
		if store.OutOfSpace() {
			failed = append(failed, store)
		}
	}
	return failed
}

func (d *Disk) recover(failed []Store) error {
	free, marks := d.free()
	if free < marks.open {
		return nil
	}
	for _, store := range failed {
		if err := store.Recover(); err != nil {
			return err
		}
	}
	if free < marks.resume || len(d.failedStores()) > 0 {
		return nil
	}
	if err := d.volume.keepReserve(marks.reserve); err != nil {
		return err
	}
	d.beginRoom()
	d.logger.Warn(d.volume.String() + " has room again: work goes on")
	return nil
}

func (d *Disk) beginRoom() {
	ctx, end := context.WithCancelCause(context.Background())
	d.room.Store(&room{ctx, end})
}

func (d *Disk) measure() error {
	space, err := d.volume.measure()
	if err == nil {
		d.space.Store(&space)
	}
	return err
}

func (d *Disk) free() (uint64, marks) {
	space := d.space.Load()
	return space.free, marksFor(space.size)
}
