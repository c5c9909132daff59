package stack

import (
	"context"

	"millrace/internal/eventlog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

// AwaitLog returns once the producer has stored every change made so far to a log's source.
func (s *Stack) AwaitLog(ctx context.Context, log schema.Log) error {
	source, err := store.SourceOf(ctx, s.Store, log)
	if err != nil {
		return err
	}
	last, err := source.LastChanges(ctx)
	for lane := 0; lane < log.Lanes && err == nil; lane++ {
		err = tasks.Poll(ctx, func() (bool, error) {
			heads, err := eventlog.Ends(ctx, s.JetStream, s.Catalog, log, lane)
			for slot, partition := range log.PartitionsOf(lane) {
				if err != nil || heads[slot].Position.Seq < last[partition] {
					return false, err
				}
			}
			return true, nil
		})
	}
	return err
}
