package lifecycle

import (
	"context"
	"errors"
	"slices"

	"millrace/internal/api/wire"
	"millrace/internal/store"
	"millrace/schema"
)

// checkMarking refuses a function whose writes to its source the store would deny. Only a denial
// counts: a store that cannot be asked now holds up the first such write, and says why.
func (s *Service) checkMarking(ctx context.Context, fn *schema.Function) error {
	for _, keyspace := range s.marked(ctx, fn) {
		documents, err := s.keyspaces.Documents(ctx, keyspace)
		if marking, ok := documents.(store.Marking); ok && err == nil {
			err = marking.CheckMarking(ctx)
		}
		if missing, ok := errors.AsType[*store.RoleError](err); ok {
			return wire.Errorf(wire.InvalidConfig, "%s writes to its source %s, so %s", fn.PrintedName(), keyspace, missing)
		}
	}
	return nil
}

// marked returns a collection of the source for each way that the function has of writing to it.
func (s *Service) marked(ctx context.Context, fn *schema.Function) (collections []schema.Keyspace) {
	source := fn.Config.Source()
	if store.OnPostgres(s.keyspaces, source.Bucket) {
		return nil
	}
	var written []schema.Keyspace
	for _, b := range fn.Config.Buckets {
		if b.Writable() && b.Keyspace().Overlaps(source) {
			written = append(written, b.Keyspace())
		}
	}
	if fn.Settings.Bool("cursor_aware") {
		written = append(written, source)
	}
	candidates := []schema.Keyspace{source}
	if source.HasWildcard() && written != nil {
		candidates, _ = s.keyspaces.Keyspaces(ctx) // Without them, nothing is checked.
	}
	for _, target := range written {
		at := slices.IndexFunc(candidates, func(k schema.Keyspace) bool {
			return k.Overlaps(source) && k.Overlaps(target) && k.Scope != schema.SystemScope
		})
		if at >= 0 && !slices.Contains(collections, candidates[at]) {
			collections = append(collections, candidates[at])
		}
	}
	return collections
}
