package catalog

import (
	"context"
	"fmt"
	"time"

	"millrace/schema"
)

// PauseIfUngranted pauses the function at key if its owner has lost a role that its run was started with.
// It keeps its position, so no event is lost. paused is also true if another caller came first.
func (c *Catalog) PauseIfUngranted(ctx context.Context, key string) (paused bool, err error) {
	_, err = c.Functions.Modify(ctx, key, func(record *schema.FunctionRecord, _ bool) error {
		if paused = false; !record.WantsWorkers() && record.State != schema.Pausing && record.State != schema.Paused {
			return Unchanged
		}
		roles, err := c.RolesOf(ctx, record.Owner)
		if err != nil {
			return err
		}
		lacking := roles.Lacking(record.Deployment.Grants...)
		if paused = lacking != nil; !paused || !record.WantsWorkers() {
			return Unchanged
		}
		record.State, record.Deployment.PausedAt = schema.Pausing, time.Now()
		record.Problem = fmt.Sprintf("its owner %s no longer has %s: grant that, or adopt the function, and then resume it", record.Owner.Name, lacking)
		return nil
	})
	return paused && err == nil, err
}
