package main

import (
	"context"
	"sync/atomic"

	"millrace/internal/store"
	"millrace/schema"
)

const largeBackfill, smallDocument = 10_000_000, 300

// backfillScale compares a backfill with one a tenth its size. Both sources are loaded first, and the
// small one runs before and after the large one, so that the sandbox is on average as full for each.
func backfillScale(ctx context.Context, r *rig) (result, error) {
	var before, large, after cost
	largeCount, smallCount := r.scaled(largeBackfill), r.scaled(largeBackfill/10)
	pass := func(from, to string, count int, measured *cost) func() error {
		return func() (err error) {
			*measured, err = r.backfillSeparately(ctx, collection(from), collection(to), count)
			return err
		}
	}
	err := steps(
		func() error { return r.loadInOrder(ctx, collection("large"), largeCount) },
		func() error { return r.loadInOrder(ctx, collection("small"), smallCount) },
		pass("small", "before", smallCount, &before),
		pass("large", "copies", largeCount, &large),
		pass("small", "after", smallCount, &after))
	small := mean(before, after)
	// The higher of two peaks would flatter the large pass.
	small.PeakMemoryMB, small.PeakDiskMB = (before.PeakMemoryMB+after.PeakMemoryMB)/2, (before.PeakDiskMB+after.PeakDiskMB)/2
	return against(large, small), err
}

// backfillSeparately writes into the source's own bucket, so that the source's seqnos move meanwhile.
func (r *rig) backfillSeparately(ctx context.Context, from, to schema.Keyspace, count int) (cost, error) {
	fn := define(enrichAndWrite)
	fn.Config.SourceCollection, fn.Config.Buckets[0].Collection = from.Collection, to.Collection
	measured, err := r.separately(ctx, 1, func(s separate) (measured cost, err error) {
		err = steps(
			func() error { return r.Store.CreateKeyspace(ctx, to) },
			func() error { return s.Client.Import(ctx, fn) },
			func() (err error) {
				measured, err = s.meter(ctx, count, func() error { return backfill(ctx, s.Client) })
				return err
			})
		return measured, err
	})
	if err != nil {
		return measured, err
	}
	return measured, checkEnriched(ctx, r, to, count)
}

// loadInOrder writes one vBucket after another, which the sandbox stores fastest.
func (r *rig) loadInOrder(ctx context.Context, keyspace schema.Keyspace, count int) error {
	if err := r.Store.CreateKeyspace(ctx, keyspace); err != nil {
		return err
	}
	documents, err := r.Store.Documents(ctx, keyspace)
	if err != nil {
		return err
	}
	var byPartition [1024][]int
	for n := range count {
		partition := schema.VBucketOf(key(n), len(byPartition))
		byPartition[partition] = append(byPartition[partition], n)
	}
	var failure atomic.Pointer[error]
	inFlight := make(chan struct{}, copiesInFlight)
	stored := func(_ uint64, err error) {
		if err != nil {
			failure.Store(new(err))
		}
		<-inFlight
	}
	for _, numbers := range byPartition {
		if ctx.Err() != nil || failure.Load() != nil {
			break
		}
		for _, n := range numbers {
			inFlight <- struct{}{}
			documents.Send(store.Write{Key: key(n), Body: document(n, smallDocument)}, stored)
		}
	}
	for range copiesInFlight {
		inFlight <- struct{}{}
	}
	if failed := failure.Load(); failed != nil {
		return *failed
	}
	return ctx.Err()
}
