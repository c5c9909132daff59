package couchbase

import (
	"context"
	"fmt"
	"slices"

	"github.com/couchbase/gocbcore/v10"
	"golang.org/x/sync/errgroup"

	"millrace/internal/store"
	"millrace/schema"
)

// source stays with the bucket that it was made for.
type source struct {
	*bucket
	keyspace schema.Keyspace
}

func (c *cluster) Source(ctx context.Context, keyspace schema.Keyspace) (store.Source, error) {
	b, err := c.connect(ctx, keyspace.Bucket)
	if err != nil {
		return nil, err
	}
	return &source{bucket: b, keyspace: keyspace}, nil
}

func (s *source) Partitions() int  { return s.partitions }
func (s *source) Identity() string { return s.uuid }

// replaced returns nil for as long as the bucket lasts.
func (s *source) replaced() error {
	if s.lasts.Err() == nil {
		return nil
	}
	return fmt.Errorf("the source %s %w", s.keyspace, store.ErrReplaced)
}

func (s *source) HighSeqs(ctx context.Context) ([]uint64, error) {
	return s.highSeqs(ctx, nil)
}

func (s *source) LastChanges(ctx context.Context) ([]uint64, error) {
	if s.keyspace.Scope == schema.Wildcard {
		return s.HighSeqs(ctx)
	}
	m, err := s.manifest(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := m.filter(s.keyspace); err != nil {
		return nil, err
	}
	last := make([]uint64, s.partitions)
	for _, collection := range m.collections {
		if !covers(s.keyspace, collection.Keyspace) {
			continue
		}
		seqs, err := s.highSeqs(ctx, &gocbcore.GetVbucketSeqnoFilterOptions{CollectionID: collection.ID})
		if err != nil {
			return nil, err
		}
		for partition, seq := range seqs {
			last[partition] = max(last[partition], seq)
		}
	}
	return last, nil
}

// highSeqs merges every server's answer for the vBuckets that are active on it.
func (s *source) highSeqs(ctx context.Context, filter *gocbcore.GetVbucketSeqnoFilterOptions) ([]uint64, error) {
	seqs, answered := make([]uint64, s.partitions), make([]bool, s.partitions)
	err := s.inspect(ctx, func(inspector *gocbcore.DCPAgent) error {
		return eachServersSeqnos(ctx, inspector, filter, func(entry gocbcore.VbSeqNoEntry) {
			seqs[entry.VbID], answered[entry.VbID] = uint64(entry.SeqNo), true
		})
	})
	if err != nil {
		return nil, fmt.Errorf("read high seqnos of %s: %w", s.keyspace, err)
	}
	if moving := slices.Index(answered, false); moving >= 0 {
		return nil, fmt.Errorf("%w: no server has vBucket %d of %s active", store.ErrUnavailable, moving, s.keyspace)
	}
	return seqs, nil
}

func eachServersSeqnos(ctx context.Context, agent *gocbcore.DCPAgent, filter *gocbcore.GetVbucketSeqnoFilterOptions, visit func(gocbcore.VbSeqNoEntry)) error {
	topology, err := agent.ConfigSnapshot()
	if err != nil {
		return translate(err)
	}
	servers, err := topology.NumServers()
	if err != nil {
		return translate(err)
	}
	for server := range servers {
		entries, err := seqnosOn(ctx, agent, server, filter)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			visit(entry)
		}
	}
	return nil
}

func (s *source) FailoverLogs(ctx context.Context, partitions []uint16) ([]schema.FailoverLog, error) {
	logs := make([]schema.FailoverLog, len(partitions))
	group, ctx := errgroup.WithContext(ctx)
	for i, partition := range partitions {
		group.Go(func() (err error) {
			logs[i], err = s.failoverLog(ctx, partition)
			return err
		})
	}
	return logs, group.Wait()
}

func (s *source) failoverLog(ctx context.Context, partition uint16) (schema.FailoverLog, error) {
	var entries []gocbcore.FailoverEntry
	err := s.inspect(ctx, func(inspector *gocbcore.DCPAgent) (err error) {
		entries, err = awaitDCP(ctx, func(done func([]gocbcore.FailoverEntry, error)) (gocbcore.PendingOp, error) {
			return inspector.GetFailoverLog(partition, done)
		})
		return err
	})
	if err == nil && len(entries) == 0 {
		err = store.ErrUnavailable
	}
	if err != nil {
		return nil, fmt.Errorf("read a failover log of %s: %w", s.keyspace, err)
	}
	return toFailoverLog(entries), nil
}

func toFailoverLog(entries []gocbcore.FailoverEntry) schema.FailoverLog {
	log := make(schema.FailoverLog, len(entries))
	for i, entry := range entries {
		log[i] = schema.Branch{History: uint64(entry.VbUUID), After: uint64(entry.SeqNo)}
	}
	return log
}
