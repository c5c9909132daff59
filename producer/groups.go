package producer

import (
	"context"
	"maps"
	"slices"
	"strings"

	"millrace/internal/tasks"
)

// groups runs one task for each group of records, and starts it anew when its members change. The zero value is ready.
type groups[T any] struct {
	tasks.Set[string]
	members map[string]member[T]
}

type member[T any] struct {
	group, version string
	value          T
}

// set makes the record with a key a member of a group, or with an empty group of none.
func (g *groups[T]) set(ctx context.Context, key string, now member[T], run func(context.Context, []T)) {
	before := g.members[key]
	if before.group == now.group && before.version == now.version {
		return
	}
	if g.members == nil {
		g.members = map[string]member[T]{}
	}
	if g.members[key] = now; now.group == "" {
		delete(g.members, key)
	}
	for _, group := range []string{before.group, now.group} {
		var values []T
		var versions []string
		for _, key := range slices.Sorted(maps.Keys(g.members)) {
			if m := g.members[key]; m.group == group {
				values, versions = append(values, m.value), append(versions, m.version)
			}
		}
		if len(values) == 0 {
			g.Cancel(group)
		} else {
			g.Ensure(ctx, group, strings.Join(versions, " "), func(ctx context.Context) { run(ctx, values) })
		}
	}
}
