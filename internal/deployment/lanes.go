package deployment

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/store"
	"millrace/schema"
)

func eachLane(ctx context.Context, log schema.Log, do func(ctx context.Context, lane int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for lane := range log.Lanes {
		group.Go(func() error { return do(ctx, lane) })
	}
	return group.Wait()
}

// present returns where the source stands in each of a lane's partitions.
func present(ctx context.Context, source store.Source, partitions []uint16) ([]schema.Position, error) {
	logs, err := source.FailoverLogs(ctx, partitions)
	if err != nil {
		return nil, err
	}
	highs, err := source.HighSeqs(ctx)
	if err != nil {
		return nil, err
	}
	positions := make([]schema.Position, len(partitions))
	for slot, partition := range partitions {
		positions[slot] = schema.PositionAt(logs[slot].Current(), highs[partition])
	}
	return positions, nil
}

// prepare joins the source's log and stores each lane's first checkpoint.
func (t *transition) prepare(ctx context.Context) error {
	keyspace := t.record.Function.Config.Source()
	source, err := t.Store.Source(ctx, keyspace)
	if err != nil {
		return err
	}
	log, err := t.joinLog(ctx, keyspace, source, t.record.Deployment.ID)
	if err != nil {
		return t.refuse(ctx, err)
	}
	if err := eachLane(ctx, log, func(ctx context.Context, lane int) error { return t.createLane(ctx, source, log, lane) }); err != nil {
		return err
	}
	if d := t.record.Deployment; d.Releases > 0 {
		// The source that it was held on may have had more lanes, and another log.
		if err := errors.Join(t.deleteLanes(ctx, d.Releases), t.leaveLogs(ctx, keyspace, d.ID, log.ID)); err != nil {
			return err
		}
	}
	return t.update(ctx, func(record *schema.FunctionRecord) {
		record.Deployment.Log, record.Problem = &log, ""
		if record.Deployment.StartPaused {
			record.State = schema.Paused
		}
	})
}

func (t *transition) createLane(ctx context.Context, source store.Source, log schema.Log, lane int) (err error) {
	deployment, partitions := t.record.Deployment, log.PartitionsOf(lane)
	record := schema.LaneRecord{Deployment: deployment.ID, Log: log, Lane: lane, Releases: deployment.Releases, Behind: !deployment.FromNow}
	// The log's end is read first, so that the source's present is past every frame before it.
	if record.Read, err = eventlog.Lane(t.JetStream, log, lane).End(ctx); err != nil {
		return err
	}
	if record.Positions, err = present(ctx, source, partitions); err != nil {
		return err
	}
	if !deployment.RearmSince.IsZero() {
		record.Behind, record.Rearm = true, &schema.LaneRearm{Mark: slices.Clone(record.Positions)}
	}
	histories := make([]uint64, len(partitions))
	for slot, at := range record.Positions {
		if histories[slot] = at.History; record.Behind {
			record.Positions[slot] = schema.PositionAt(at.History, 0)
		}
	}
	if deployment.FromNow {
		if err := source.Secure(ctx, partitions, histories); err != nil {
			return err
		}
	}
	_, err = t.Catalog.Lanes.Modify(ctx, catalog.LaneKey(deployment.ID, lane), func(stored *schema.LaneRecord, exists bool) error {
		if !exists {
			*stored = record
			return nil
		} else if stored.Releases >= record.Releases {
			return catalog.Unchanged
		}
		// The new epoch fences a worker from before the hold.
		record.Epoch, record.Counters = stored.Epoch+1, stored.Counters
		*stored = record
		return eventlog.Queue(t.JetStream, deployment.ID, lane).Delete(ctx)
	})
	return err
}

// keepFirst accepts that an earlier attempt made the record.
func keepFirst(_ uint64, err error) error {
	if errors.Is(err, catalog.ErrConflict) {
		return nil
	}
	return err
}

// deleteLanes removes, with their queues, the lanes that have had fewer releases than given.
func (t *transition) deleteLanes(ctx context.Context, releases int) error {
	id := t.record.Deployment.ID
	entries, err := t.Catalog.Lanes.List(ctx, catalog.Under(id))
	var group errgroup.Group
	for _, entry := range entries {
		if entry.Value.Releases < releases {
			group.Go(func() error {
				// The record goes last, so that a crash leaves a trail to the queue.
				if err := eventlog.Queue(t.JetStream, id, entry.Value.Lane).Delete(ctx); err != nil {
					return err
				}
				return t.Catalog.Lanes.Delete(ctx, entry.Key, 0)
			})
		}
	}
	return errors.Join(err, group.Wait())
}
