package catalog

import (
	"cmp"
	"context"
	"errors"

	"millrace/schema"
)

// Reader is a function that has its place in a log.
type Reader struct {
	schema.FunctionRecord
	// Lowest is that of all its checkpoints.
	Lowest schema.Position
}

// Compare puts the reader that is further behind first.
func (r Reader) Compare(other Reader) int { return cmp.Compare(r.Lowest.Seq, other.Lowest.Seq) }

// Readers leaves out the functions that are held. Only a journal's partitions have positions that compare.
func (c *Catalog) Readers(ctx context.Context, log schema.Log) (readers []Reader, err error) {
	functions, err := c.Functions.List(ctx, All)
	for _, function := range functions {
		d := function.Value.Deployment
		if d == nil || d.Log == nil || d.Log.ID != log.ID || d.Hold != nil {
			continue
		}
		lanes, err := c.Lanes.List(ctx, Under(d.ID))
		if err != nil {
			return nil, err
		} else if len(lanes) == 0 {
			continue
		}
		reader := Reader{function.Value, owed(&lanes[0].Value)[0]}
		for _, lane := range lanes {
			for _, at := range owed(&lane.Value) {
				if at.Before(reader.Lowest) {
					reader.Lowest = at
				}
			}
		}
		readers = append(readers, reader)
	}
	return readers, err
}

// owed returns the positions after which a lane has changes to run.
func owed(lane *schema.LaneRecord) []schema.Position {
	if lane.Rearming() {
		return lane.Rearm.Mark
	}
	return lane.Positions
}

// HoldForGap holds a deployment that has found a gap in a journal's log. It always returns an error.
func (c *Catalog) HoldForGap(ctx context.Context, log schema.Log, deployment string) error {
	reason := "the log of " + log.Source.String() + " lacks changes that the function has not run, and the database cannot send them again"
	return cmp.Or(c.Hold(ctx, log.ID, deployment, schema.Hold{Reason: reason}), errors.New(reason))
}
