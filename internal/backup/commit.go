package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/schema"
)

// commit stores a function once it has all that it needs. Only then may the producer feed the logs:
// if it finds that a source has lost history, the functions that it must hold have to exist.
func (r *restore) commit(ctx context.Context, backup string) error {
	if err := r.Catalog.Restores().Put(ctx, backup, struct{}{}); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{r.storeRecords, r.storeLanes, r.storeLogs, r.storeFunctions, r.openLogs} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("the restore was cut short, and can be repeated: %w", err)
		}
	}
	return r.Catalog.Restores().Delete(ctx, backup, 0)
}

func (r *restore) storeRecords(ctx context.Context) error {
	for _, record := range r.records {
		switch err := r.Catalog.AddRecord(ctx, record); {
		case !errors.Is(err, catalog.ErrConflict) && err != nil:
			return err
		case err != nil && !record.Positional:
			r.warnf("the record %s differs from the backup's, and was left as it is", record.Key)
		}
	}
	return nil
}

func (r *restore) warnf(format string, args ...any) {
	r.result.Warnings = append(r.result.Warnings, fmt.Sprintf(format, args...))
}

func (r *restore) storeLanes(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(schema.DefaultLanes)
	for _, f := range r.functions {
		for _, lane := range f.Lanes {
			group.Go(func() error {
				return r.Catalog.Lanes.Put(ctx, catalog.LaneKey(lane.Deployment, lane.Lane), detached(lane))
			})
		}
	}
	return group.Wait()
}

// detached keeps a lane's positions, and forgets its worker and its places in streams that are gone.
func detached(lane schema.LaneRecord) schema.LaneRecord {
	lane.Behind = lane.Behind || lane.CatchUp != nil
	lane.Owner, lane.Read, lane.CatchUp = "", schema.Place{}, nil
	if lane.Replaying() {
		// It may have gone on after the backup. A catch-up puts the latest versions over any old ones.
		lane.Replay.Start, lane.Replay.Faulted, lane.Behind = schema.Place{}, true, true
	}
	return lane
}

func (r *restore) readersOf(log *schema.BackupLog) (deployments []string) {
	for _, f := range r.functions {
		if d := f.Record.Deployment; d != nil && d.Log != nil && d.Log.ID == log.Record.ID {
			deployments = append(deployments, d.ID)
		}
	}
	return deployments
}

// checkLog refuses another log of the source: the saved one says which source the positions belong to.
func checkLog(saved *schema.BackupLog, existing *schema.LogRecord) error {
	if existing.ID != saved.Record.ID || len(existing.Deployments) == 0 {
		return wire.Errorf(wire.InvalidRequest, "other functions have been deployed on %s: undeploy them, restore, and deploy them again", saved.Record.Source)
	}
	return nil
}

// storeLogs makes each log as if it had been trimmed to its end at the backup. The producer
// goes on from there, and a function that stands before that finds a gap and catches up.
func (r *restore) storeLogs(ctx context.Context) error {
	for _, log := range r.logs {
		readers := r.readersOf(log)
		if readers == nil {
			continue
		}
		_, err := r.Catalog.Logs.Modify(ctx, log.Key, func(record *schema.LogRecord, exists bool) error {
			if exists {
				err := checkLog(log, record)
				record.Deployments = slices.Compact(slices.Sorted(slices.Values(append(record.Deployments, readers...))))
				return err
			}
			*record = log.Record
			record.Deployments, record.Ready = readers, false
			return r.createLanes(ctx, log)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *restore) createLanes(ctx context.Context, saved *schema.BackupLog) error {
	var group errgroup.Group
	for lane, end := range saved.Ends {
		group.Go(func() error {
			return errors.Join(eventlog.Lane(r.JetStream, saved.Record.Log, lane).Create(ctx),
				r.Catalog.Floors.Put(ctx, catalog.LaneKey(saved.Record.ID, lane), end))
		})
	}
	return group.Wait()
}

func (r *restore) storeFunctions(ctx context.Context) error {
	for _, f := range r.functions {
		if _, err := r.Catalog.Functions.Swap(ctx, catalog.TextKey(nameOf(f)), f.Record, 0); err != nil {
			return fmt.Errorf("function %s: %w", nameOf(f), err)
		}
		r.result.Functions = append(r.result.Functions, wire.RestoredFunction{Name: nameOf(f), State: f.Record.State})
		if lacksPositions(&f.Record) && f.Record.Deployment.FromNow {
			r.warnf("function %s was being deployed from now, and had no position yet: it starts at the source's present", nameOf(f))
		}
	}
	return nil
}

// openLogs includes those of the functions that an earlier attempt restored.
func (r *restore) openLogs(ctx context.Context) error {
	for _, log := range r.logs {
		_, err := r.Catalog.Logs.Modify(ctx, log.Key, func(record *schema.LogRecord, _ bool) error {
			if record.ID != log.Record.ID || record.Ready {
				return catalog.Unchanged
			}
			record.Ready = true
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
