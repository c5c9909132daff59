package catalog

import (
	"context"
	"errors"
	"time"

	"millrace/schema"
)

// LogKey is the key of a log's record.
func LogKey(log schema.Log) string {
	if log.Successor {
		return TextKey(log.Source.String() + "#" + log.Identity)
	}
	return TextKey(log.Source.String())
}

// Hold pauses a deployment of a log, or with "" each of them, until an operator chooses its boundary.
// One that is held already keeps its first reason, unless that was a replaced source, which needs no consent to undo.
func (c *Catalog) Hold(ctx context.Context, logID, deploymentID string, hold schema.Hold) error {
	due := func(record *schema.FunctionRecord) bool {
		d := record.Deployment
		return d != nil && d.Log != nil && d.Log.ID == logID && (deploymentID == "" || d.ID == deploymentID) &&
			record.State != schema.Undeploying && (d.Hold == nil || d.Hold.Replaced && !hold.Replaced)
	}
	entries, err := c.Functions.List(ctx, All)
	for _, entry := range entries {
		if !due(&entry.Value) {
			continue
		}
		_, failure := c.Functions.Modify(ctx, entry.Key, func(record *schema.FunctionRecord, _ bool) error {
			if !due(record) {
				return Unchanged
			}
			if record.Deployment.Hold = &hold; record.WantsWorkers() {
				record.State, record.Deployment.PausedAt = schema.Pausing, time.Now()
			}
			return nil
		})
		err = errors.Join(err, failure)
	}
	return err
}
