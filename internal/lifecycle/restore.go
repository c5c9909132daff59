package lifecycle

import (
	"context"

	"millrace/schema"
)

// CheckRestored refuses a function from a backup that would loop with those that are running.
func (s *Service) CheckRestored(ctx context.Context, record *schema.FunctionRecord) error {
	if _, processing := record.State.Flags(); !processing {
		return nil
	}
	return s.checkAgainstRunning(ctx, &record.Function)
}
