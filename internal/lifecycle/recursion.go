package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"millrace/internal/api/wire"
	"millrace/internal/script"
	"millrace/internal/store"
	"millrace/schema"
)

// checkRecursionDiscreetly tells the caller nothing of a function that they may not see.
func (s *Service) checkRecursionDiscreetly(ctx context.Context, fn *schema.Function, running []*schema.Function) error {
	err := checkRecursion(s.keyspaces, fn, running)
	refusal, refused := errors.AsType[*wire.Error](err)
	if !refused {
		return err
	}
	visible := slices.DeleteFunc(running, func(other *schema.Function) bool { return s.caller(ctx).MayView(other.PrintedName()) != nil })
	return cmp.Or[error](checkRecursion(s.keyspaces, fn, visible), wire.Errorf(refusal.Code,
		"function %s and a function that you may not see would trigger each other: an administrator who starts it is told which", fn.PrintedName()))
}

// checkRecursion refuses to start fn if it and the running functions could
// trigger each other for ever. A function only skips its own writes.
func checkRecursion(stores store.Store, fn *schema.Function, running []*schema.Function) error {
	source := fn.Config.Source()
	statements := statementTargets(stores, fn)
	if i := slices.IndexFunc(statements, source.Overlaps); i >= 0 {
		return wire.Errorf(wire.WriteCycle,
			"function %s has a SQL++ statement that writes its own source, %s, and so would trigger itself: write through a bucket binding instead",
			fn.PrintedName(), statements[i])
	}
	for _, other := range running {
		if fn.Config.WritesSource() && other.Config.WritesSource() && other.Config.Source().Overlaps(source) {
			return wire.Errorf(wire.SharedSourceWrites,
				`functions %s and %s both listen to and write %s, so each would trigger the other: pause one, or give its binding access "r"`,
				fn.PrintedName(), other.PrintedName(), source)
		}
	}
	search := cycleSearch{stores: stores, goal: source, unvisited: slices.Clone(running)}
	// Couchbase does not follow the new function's wildcards, and what runs there must run here.
	if steps := search.from(fn, slices.DeleteFunc(targets(stores, fn), schema.Keyspace.HasWildcard)); steps != nil {
		return wire.Errorf(wire.WriteCycle, `functions would trigger each other in a cycle: %s, where %s listens; give one of these bindings access "r", or remove the statement that writes`,
			strings.Join(steps, ", "), fn.PrintedName())
	}
	return nil
}

// targets lists where fn may write, other than its own source.
func targets(stores store.Store, fn *schema.Function) []schema.Keyspace {
	written := append([]schema.Keyspace{fn.Config.Metadata()}, statementTargets(stores, fn)...)
	for _, binding := range fn.Config.Buckets {
		if binding.Writable() {
			written = append(written, binding.Keyspace())
		}
	}
	return slices.DeleteFunc(written, fn.Config.Source().Overlaps)
}

// statementTargets lists what fn's inline SQL++ writes, each keyspace once.
func statementTargets(stores store.Store, fn *schema.Function) (written []schema.Keyspace) {
	statements, _ := script.DialectOf(stores, fn).Find(fn.Code, nil) // Code with a mistake is refused when it is compiled.
	seen := map[schema.Keyspace]bool{{}: true}
	for _, statement := range statements {
		if target := statement.Writes; !seen[target] {
			seen[target] = true
			target.Bucket = cmp.Or(target.Bucket, fn.Config.SourceBucket)
			written = append(written, target)
		}
	}
	return written
}

type cycleSearch struct {
	stores store.Store
	goal   schema.Keyspace
	// unvisited has nil in place of each function that has been followed.
	unvisited []*schema.Function
}

// from returns the writes that lead from writer to the goal, or nil.
func (s cycleSearch) from(writer *schema.Function, written []schema.Keyspace) []string {
	for _, target := range written {
		step := []string{fmt.Sprintf("%s writes %s", writer.PrintedName(), target)}
		if target.Overlaps(s.goal) {
			return step
		}
		for i, listener := range s.unvisited {
			if listener == nil || !listener.Config.Source().Overlaps(target) {
				continue
			}
			s.unvisited[i] = nil
			if rest := s.from(listener, targets(s.stores, listener)); rest != nil {
				return append(step, rest...)
			}
		}
	}
	return nil
}
