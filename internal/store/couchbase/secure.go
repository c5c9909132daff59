package couchbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"golang.org/x/sync/errgroup"

	"millrace/internal/store"
)

const (
	firstPoll, lastPoll = 2 * time.Millisecond, 250 * time.Millisecond
	// secureTimeout is when a source that does not replicate shows as a problem.
	secureTimeout = 15 * time.Second
)

var errNotReplicated = fmt.Errorf("%w: %w", store.ErrUnavailable, store.ErrNotReplicated)

func (s *source) Secure(ctx context.Context, partitions []uint16, histories []uint64) error {
	ctx, cancel := context.WithTimeoutCause(ctx, secureTimeout, errNotReplicated)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for i, partition := range partitions {
		group.Go(func() error {
			if err := s.secure(ctx, partition, histories[i]); err != nil {
				return fmt.Errorf("wait for %s to replicate: %w", s.keyspace, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return cmp.Or(s.replaced(), err)
	}
	return nil
}

func (s *source) secure(ctx context.Context, partition uint16, history uint64) error {
	var held gocbcore.SeqNo
	for wait := time.Duration(0); ; wait = min(max(2*wait, firstPoll), lastPoll) {
		time.Sleep(wait)
		active, err := s.observe(ctx, partition, history, 0)
		if err != nil {
			return err
		}
		if active == nil {
			return store.ErrHistoryChanged
		}
		if wait == 0 {
			held = active.CurrentSeqNo
		}
		replicas, replicated, err := s.replicated(ctx, partition, history, held)
		safe := replicated && (replicas > 0 || active.PersistSeqNo >= held)
		if replicas == 0 && !safe && err == nil && active.PersistSeqNo == 0 {
			// A single copy that is never persisted cannot be made safe.
			var about bucketInfo
			about, err = s.describe(ctx)
			safe = about.Type == "ephemeral"
		}
		if safe || err != nil {
			return err
		}
	}
}

// replicated counts the replicas that have a server, and reports whether all hold seq.
func (s *source) replicated(ctx context.Context, partition uint16, history uint64, seq gocbcore.SeqNo) (replicas int, all bool, err error) {
	topology, err := s.agent.ConfigSnapshot()
	if err != nil {
		return 0, false, translate(err)
	}
	configured, err := topology.NumReplicas()
	if err != nil {
		return 0, false, translate(err)
	}
	for replica := 1; replica <= configured; replica++ {
		if server, err := topology.VbucketToServer(partition, uint32(replica)); err != nil || server < 0 {
			continue
		}
		replicas++
		state, err := s.observe(ctx, partition, history, replica)
		if err != nil || state == nil || state.CurrentSeqNo < seq {
			return replicas, false, err
		}
	}
	return replicas, true, nil
}

// observe returns nil for a copy that is on another history.
func (s *source) observe(ctx context.Context, partition uint16, history uint64, replica int) (*gocbcore.ObserveVbResult, error) {
	state, err := await(ctx, func(done func(*gocbcore.ObserveVbResult, error)) (gocbcore.PendingOp, error) {
		return s.agent.ObserveVb(gocbcore.ObserveVbOptions{
			VbID: partition, VbUUID: gocbcore.VbUUID(history), ReplicaIdx: replica, Deadline: deadline()}, done)
	})
	if errors.Is(err, store.ErrNotFound) || err == nil && uint64(state.VbUUID) != history {
		return nil, nil
	}
	return state, err
}
