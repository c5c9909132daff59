package lifecycle

import (
	"context"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/schema"
)

// SetReplay stores a deployment's request for a replay, unless another has come
// first since the caller read the function. It updates the caller's record.
func (s *Service) SetReplay(ctx context.Context, read *schema.FunctionRecord, request schema.Replay) error {
	name, before := read.Function.PrintedName(), read.Deployment
	entry, err := s.catalog.Functions.Modify(ctx, catalog.TextKey(name), func(record *schema.FunctionRecord, _ bool) error {
		now := record.Deployment
		if now == nil || now.ID != before.ID {
			return wire.Errorf(wire.NotDeployed, "function %s was undeployed meanwhile", name)
		}
		if now.Replay.Notice() != before.Replay.Notice() && now.Replay.Notice() != request.Notice() {
			return wire.Errorf(wire.Replaying, "another request has just begun or cancelled a replay of function %s", name)
		}
		now.Replay = &request
		return nil
	})
	if err == nil {
		*read = entry.Value
	}
	return err
}
