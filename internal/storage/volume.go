package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	reserveFile = "millrace-reserve"
	// unlimited is the size of an account that has no limit.
	unlimited = 1 << 60
)

// space is the size of a volume and what is free of it, in bytes.
type space struct{ size, free uint64 }

// A volume is where JetStream's data is kept. It prints as the subject of a sentence.
type volume interface {
	fmt.Stringer
	measure() (space, error)
	checkEvery() time.Duration
	// keepReserve sets space aside, which dropReserve frees.
	keepReserve(size uint64) error
	dropReserve()
}

// folder is the file system of a data folder.
type folder string

func (f folder) String() string { return "the disk that holds " + string(f) }

func (folder) checkEvery() time.Duration { return 100 * time.Millisecond }

func (f folder) measure() (space, error) {
	usage, err := vfs.Default.GetDiskUsage(string(f))
	return space{usage.TotalBytes, usage.AvailBytes}, err
}

// keepReserve writes random bytes, which no file system can compress or leave as a hole.
func (f folder) keepReserve(size uint64) error {
	path := filepath.Join(string(f), reserveFile)
	if info, err := os.Stat(path); err == nil && uint64(info.Size()) >= size {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, int64(size))
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (f folder) dropReserve() { _ = os.Remove(filepath.Join(string(f), reserveFile)) }

// account is what an external NATS allows, for one copy of the data. A client cannot see the servers' disks.
type account struct {
	js       jetstream.JetStream
	replicas uint64
}

func (account) String() string            { return "the NATS account's storage" }
func (account) checkEvery() time.Duration { return time.Second }
func (account) keepReserve(uint64) error  { return nil }
func (account) dropReserve()              {}

// measure follows the server: usage counts every replica, and so does a limit, unless it is that of a tier.
func (a account) measure() (space, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	info, err := a.js.AccountInfo(ctx)
	if err != nil {
		return space{}, err
	}
	used, limit := info.Store, info.Limits.MaxStore/int64(a.replicas)
	if tier, ok := info.Tiers[fmt.Sprint("R", a.replicas)]; ok {
		used, limit = tier.Store, tier.Limits.MaxStore
	}
	if limit <= 0 {
		return space{unlimited, unlimited}, nil
	}
	return space{uint64(limit), over(uint64(limit), used/a.replicas)}, nil
}
