package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/testbed"
)

// separate is millrace as separate services on an external NATS, each a process of
// its own. Of the rig it uses only the sandbox, which stays in this process.
type separate struct {
	*testbed.Cluster
	dir string
}

// rigSource is a source only as far as a cluster needs: its address.
type rigSource struct {
	testbed.Source
	rig *rig
}

func (s rigSource) Config() string {
	return fmt.Sprintf("clusters: [{url: 'couchbase://%s', user: %s, password: '%s'}]\n", s.rig.Sandbox.KVAddr(), wire.User, s.rig.password)
}

// separately gives use fresh services, so that no pass inherits another's memory or files.
func (r *rig) separately(ctx context.Context, consumers int, use func(separate) (cost, error)) (cost, error) {
	dir, err := os.MkdirTemp(r.dir, "separate-")
	if err != nil {
		return cost{}, err
	}
	cluster, err := testbed.Start(ctx, testbed.Options{Dir: dir, Source: rigSource{rig: r}, NATS: 1, Producers: 1, Consumers: consumers})
	if err != nil {
		return cost{}, err
	}
	measured, err := use(separate{cluster, dir})
	cluster.Close()
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, testbed.LogName)) // It only adds to the message.
		err = fmt.Errorf("%w\n%s", err, log[max(len(log)-2000, 0):])
	}
	return measured, errors.Join(err, os.RemoveAll(dir))
}

// meter counts the services, their workers and NATS, and not the sandbox.
func (s separate) meter(ctx context.Context, events int, work func() error) (cost, error) {
	var peakDisk int64
	measured, err := meterWith(ctx, events, work, func() (time.Duration, int) {
		peakDisk = max(peakDisk, sizeOfFiles(filepath.Join(s.dir, s.NATS[0].Name)))
		return descendantsUsage()
	})
	measured.PeakDiskMB = float64(peakDisk) / 1e6
	return measured, err
}

// descendantsUsage counts only anonymous memory. The pages of the executable, which
// they share, would count once for each, and make any growth look smaller.
func descendantsUsage() (cpu time.Duration, anonymous int) {
	for _, process := range family(os.Getpid())[1:] {
		stat, _ := process.Stat() // One that has ended holds nothing.
		status, _ := process.NewStatus()
		cpu, anonymous = cpu+cpuOf(stat), anonymous+int(status.RssAnon)
	}
	return cpu, anonymous
}

// sizeOfFiles passes over what is deleted while it looks.
func sizeOfFiles(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
