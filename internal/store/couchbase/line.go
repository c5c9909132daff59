package couchbase

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/couchbase/gocbcore/v10"

	"millrace/internal/store"
	"millrace/internal/tasks"
)

const (
	// probeEvery is how often a feed's connections must prove that they answer. gocbcore
	// replies to the server's no-ops, one in 180 s, but does not notice when they stop.
	probeEvery = 5 * time.Second
	// maxLines is when a feed is given up, so that its streams come together on one line again.
	maxLines = 8
)

var (
	errSilent    = fmt.Errorf("%w: its DCP connection has gone silent", store.ErrUnavailable)
	errScattered = fmt.Errorf("%w: its streams are spread over too many connections", store.ErrUnavailable)
)

// line is one DCP agent of a feed, with a connection to each node. A line on which a stream has
// got stuck takes no more, and closes after its last: streams on other nodes are not disturbed.
type line struct {
	agent *gocbcore.DCPAgent
	end   context.CancelFunc

	mu      sync.Mutex
	retired bool
	// streams has a way to end each partition's.
	streams map[uint16]func(error)
}

// newestLine dials if the last was retired.
func (f *feed) newestLine() (*line, error) {
	return f.newest.get("", func() (*line, error) {
		if f.lines.Load() >= maxLines {
			return nil, errScattered
		}
		agent, err := f.source.dialDCP(f.open, dcpWindow)
		if err != nil {
			return nil, err
		}
		ctx, end := context.WithCancel(f.open)
		l := &line{agent: agent, end: end, streams: map[uint16]func(error){}}
		f.lines.Add(1)
		f.running.Go(func() {
			defer f.lines.Add(-1)
			l.endSilentStreams(ctx)
			_ = hangUp(agent) // Nothing more is wanted of it.
		})
		return l, nil
	})
}

// board puts a partition's stream on the newest line, until it leaves.
func (f *feed) board(partition uint16, end func(error)) (*line, error) {
	for {
		l, err := f.newestLine()
		if err != nil {
			return nil, err
		}
		if l.edit(func() {
			if !l.retired {
				l.streams[partition] = end
			}
		}) {
			return l, nil
		}
	}
}

// edit reports whether the line still takes streams.
func (l *line) edit(change func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if change(); l.retired && len(l.streams) == 0 {
		l.end()
	}
	return !l.retired
}

func (l *line) leave(partition uint16) { l.edit(func() { delete(l.streams, partition) }) }

// Close retires the line.
func (l *line) Close() error {
	l.edit(func() { l.retired = true })
	return nil
}

// abandon retires a line on which the server may still hold the partition's stream, and asks it not to.
func (f *feed) abandon(l *line, partition uint16) {
	f.newest.drop("", l)
	go awaitDCP(f.open, func(done func(struct{}, error)) (gocbcore.PendingOp, error) { //nolint:errcheck // Nobody listens to that stream.
		return l.agent.CloseStream(partition, gocbcore.CloseStreamOptions{}, func(err error) { done(struct{}{}, err) })
	})
}

// endSilentStreams probes each server until ctx ends. A connection that breaks ends its streams by
// itself, and gocbcore reads answers ahead of events, so a blocked sink does not delay them.
func (l *line) endSilentStreams(ctx context.Context) {
	for tasks.Sleep(ctx, probeEvery) == nil {
		topology, err := l.agent.ConfigSnapshot()
		if err != nil {
			continue
		}
		servers, _ := topology.NumServers()
		var probes sync.WaitGroup
		for server := range servers {
			probes.Go(func() {
				if _, err := seqnosOn(ctx, l.agent, server, nil); errors.Is(err, errNoAnswer) {
					l.endStreamsOn(topology, server)
				}
			})
		}
		probes.Wait()
	}
}

func (l *line) endStreamsOn(topology *gocbcore.ConfigSnapshot, server int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for partition, end := range l.streams {
		if active, _ := topology.VbucketToServer(partition, 0); active == server {
			end(errSilent)
		}
	}
}
