package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"millrace/internal/api/wire"
	"millrace/internal/store"
	"millrace/schema"
)

// checkBoundTables refuses a binding that would fail every event which uses it.
func (s *Service) checkBoundTables(ctx context.Context, fn *schema.Function) error {
	for _, b := range fn.Config.Buckets {
		keyspace := b.Keyspace()
		if keyspace.HasWildcard() || !store.OnPostgres(s.keyspaces, keyspace.Bucket) {
			continue
		}
		documents, err := s.keyspaces.Documents(ctx, keyspace)
		if table, ok := documents.(store.Table); ok && err == nil {
			err = table.Check(ctx)
		}
		if refusal, ok := errors.AsType[*store.Refusal](err); ok {
			return wire.Errorf(wire.InvalidConfig, "binding %s: %s", b.Alias, refusal.Reason)
		} else if err != nil {
			return fmt.Errorf("check keyspace %s: %w", keyspace, err)
		}
	}
	return nil
}
