package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"millrace/internal/api/wire"
	"millrace/internal/script"
	"millrace/internal/store"
	"millrace/schema"
)

// readyKeyspaces checks those of a function that is about to run. A store
// that makes its own place for timers is asked for one only if the code uses them.
func (s *Service) readyKeyspaces(ctx context.Context, fn *schema.Function) error {
	metadata, needed := fn.Config.Metadata(), fn.Config.Keyspaces()
	timers := store.TimersIn(s.keyspaces, metadata)
	unfit := timers.Check(ctx)
	if unfit == nil && !slices.ContainsFunc(fn.Config.Buckets, func(b schema.BucketBinding) bool { return b.Keyspace() == metadata }) {
		needed = slices.DeleteFunc(needed, func(keyspace schema.Keyspace) bool { return keyspace == metadata })
	}
	if err := s.CheckKeyspaces(ctx, needed...); err != nil {
		return err
	}
	if err := s.checkBoundTables(ctx, fn); err != nil {
		return err
	}
	if err := s.checkMarking(ctx, fn); err != nil {
		return err
	}
	if unfit == nil && script.UsesTimers(s.keyspaces, fn) {
		unfit = timers.Prepare(ctx)
	}
	if refusal, ok := errors.AsType[*store.Refusal](unfit); ok {
		return wire.NewError(wire.InvalidConfig, refusal.Reason)
	} else if unfit != nil {
		return fmt.Errorf("check keyspace %s: %w", metadata, unfit)
	}
	return nil
}
