package consumer

import (
	"context"
	"fmt"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/schema"
)

// disown ends the worker's hold on a lane that falls to another, and frees it again after each reconnect.
// A power cut can bring back a record that names this worker, and nobody takes a lane from a live owner.
func (w *worker) disown(wanted context.Context, lanes *tasks.Set[int], number int) {
	lanes.Ensure(wanted, number, fmt.Sprint("disowned ", w.js.Conn().Stats().Reconnects), func(ctx context.Context) {
		_ = w.keepTrying(ctx, fmt.Sprint("freeing lane ", number), func() error {
			_, err := w.catalog.Lanes.Modify(w.alive, catalog.LaneKey(w.Deployment, number), func(record *schema.LaneRecord, _ bool) error {
				if record.Owner != w.Worker {
					return catalog.Unchanged
				}
				doubtReplay(record)
				record.Owner = ""
				return nil
			})
			return err
		})
	})
}
