package catalog

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// WatchLiving follows the heartbeats whose keys are prefix and an id. It calls seen with the sorted
// ids of those that count and have not expired, self among them, whenever they may have changed.
func (t Table[T]) WatchLiving(ctx context.Context, prefix, self string, counts func(*T) bool, seen func(ids []string)) error {
	l := &living{self: self, heard: map[string]time.Time{}}
	l.expiry = time.AfterFunc(HeartbeatLife, func() { l.change(func() {}) })
	defer l.change(func() {
		l.seen = nil
		l.expiry.Stop()
	})
	return t.Watch(ctx, prefix+"*", func(entry *Entry[T]) {
		l.change(func() {
			switch {
			case entry == nil:
				l.seen = seen
			case entry.Deleted:
				delete(l.heard, entry.Key[len(prefix):])
			case counts(&entry.Value):
				l.heard[entry.Key[len(prefix):]] = time.Now()
			}
		})
	})
}

type living struct {
	self string
	// expiry is set for the oldest heartbeat, since JetStream does not tell when it drops one.
	expiry *time.Timer

	mu    sync.Mutex
	heard map[string]time.Time
	// seen is nil until every heartbeat has been listed, and once the watch has ended.
	seen func(ids []string)
}

func (l *living) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if edit(); l.seen == nil {
		return
	}
	now := time.Now()
	l.heard[l.self] = now
	maps.DeleteFunc(l.heard, func(_ string, at time.Time) bool { return now.Sub(at) >= HeartbeatLife })
	oldest := slices.MinFunc(slices.Collect(maps.Values(l.heard)), time.Time.Compare)
	l.expiry.Reset(oldest.Add(HeartbeatLife).Sub(now))
	l.seen(slices.Sorted(maps.Keys(l.heard)))
}
