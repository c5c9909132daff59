package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// checkRecursion refuses to start fn if it and the running functions could
// trigger each other for ever. A function only skips its own writes.
func checkRecursion(fn *schema.Function, running []*schema.Function) error {
	source := fn.Config.Source()
	for _, other := range running {
		if fn.Config.WritesSource() && other.Config.WritesSource() && other.Config.Source().Overlaps(source) {
			return wire.Errorf(wire.SharedSourceWrites,
				`functions %s and %s both listen to and write %s, so each would trigger the other: pause one, or give its binding access "r"`,
				fn.PrintedName(), other.PrintedName(), source)
		}
	}
	search := cycleSearch{goal: source, unvisited: slices.Clone(running)}
	// Couchbase does not follow the new function's wildcards, and what runs there must run here.
	if steps := search.from(fn, slices.DeleteFunc(targets(fn), schema.Keyspace.HasWildcard)); steps != nil {
		return wire.Errorf(wire.WriteCycle, `functions would trigger each other in a cycle: %s, where %s listens; give one of these bindings access "r"`,
			strings.Join(steps, ", "), fn.PrintedName())
	}
	return nil
}

// targets lists where fn may write, other than its own source.
func targets(fn *schema.Function) []schema.Keyspace {
	written := []schema.Keyspace{fn.Config.Metadata()}
	for _, binding := range fn.Config.Buckets {
		if binding.Writable() {
			written = append(written, binding.Keyspace())
		}
	}
	return slices.DeleteFunc(written, fn.Config.Source().Overlaps)
}

type cycleSearch struct {
	goal schema.Keyspace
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
			if rest := s.from(listener, targets(listener)); rest != nil {
				return append(step, rest...)
			}
		}
	}
	return nil
}
