package catalog

import (
	"context"
	"maps"
	"slices"
	"time"
)

// WatchLiving follows the heartbeats whose keys are prefix and an id. It calls seen with the sorted
// ids of those that count and have not expired, self among them, whenever they may have changed.
// JetStream does not tell of an expiry, so that is noticed at the next beat of another.
func (t Table[T]) WatchLiving(ctx context.Context, prefix, self string, counts func(*T) bool, seen func(ids []string)) error {
	heard, listed := map[string]time.Time{}, false
	return t.Watch(ctx, prefix+"*", func(entry *Entry[T]) {
		switch {
		case entry == nil:
			listed = true
		case entry.Deleted:
			delete(heard, entry.Key[len(prefix):])
		case counts(&entry.Value):
			heard[entry.Key[len(prefix):]] = time.Now()
		}
		heard[self] = time.Now()
		maps.DeleteFunc(heard, func(_ string, at time.Time) bool { return time.Since(at) > HeartbeatLife })
		if listed {
			seen(slices.Sorted(maps.Keys(heard)))
		}
	})
}
