package consumer

import (
	"math"
	"sync"
	"time"

	"millrace/schema"
)

// activity looks at a worker's lanes and handlers once a heartbeat, so that events pay nothing for it.
type activity struct {
	mu sync.Mutex
	// worker is nil until a lane is read.
	worker  *worker
	windows map[int]*window
	// began is when each running event was first seen.
	began map[eventID]time.Time
}

// showActivity puts the pass in the heartbeat.
func (r *reading) showActivity() (hide func()) {
	a := &r.beat.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.worker == nil {
		a.worker, a.windows = r.worker, map[int]*window{}
	}
	a.windows[r.number] = r.window
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.windows[r.number] == r.window {
			delete(a.windows, r.number)
		}
	}
}

// look also returns the lanes that have unfinished events.
func (a *activity) look() (seen schema.Activity, unfinished []int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.worker == nil {
		return seen, nil
	}
	longest, ran := a.longestRunning()
	over := overdueBy(ran, a.worker.function.Settings)
	for lane := range a.worker.log.Lanes {
		w := a.windows[lane]
		if w == nil {
			// It may be running the repairs of a failover.
			if ran >= beatEvery {
				seen.Occupied = append(seen.Occupied, lane)
			}
			continue
		}
		w.mu.Lock()
		if w.size > 0 {
			unfinished = append(unfinished, lane)
		}
		if len(w.waiting) > 0 || longest != 0 && w.running+w.ready.len() > 0 {
			seen.Occupied = append(seen.Occupied, lane)
		}
		if over > 0 {
			if t := w.find(longest); t != nil {
				seen.Overdue = &schema.OverdueEvent{Lane: lane, Key: t.change.Key, By: over}
			}
		}
		w.mu.Unlock()
	}
	return seen, unfinished
}

// overdueBy allows for retries that follow one another too closely to be told apart.
func overdueBy(ran time.Duration, settings schema.Settings) time.Duration {
	allowed := settings.Int("execution_timeout")
	if settings.Int("retry_backoff") < 2*beatEvery.Milliseconds() {
		allowed *= 1 + settings.Int("retry_count")
	}
	return ran - time.Duration(min(allowed, math.MaxInt32))*time.Second
}

// longestRunning returns zero if no handler is running.
func (a *activity) longestRunning() (longest eventID, ran time.Duration) {
	now, before := time.Now(), a.began
	a.began = map[eventID]time.Time{}
	for id := range a.worker.isolation.slate.read() {
		began, known := before[id]
		if !known {
			began = now
		}
		if a.began[id] = began; now.Sub(began) >= ran {
			longest, ran = id, now.Sub(began)
		}
	}
	return longest, ran
}

// find returns an unfinished task, or nil. It needs w.mu.
func (w *window) find(id eventID) *task {
	for i := range w.slots {
		frames := &w.slots[i].frames
		for _, work := range frames.items[frames.head:] {
			for j := range work.tasks {
				if t := &work.tasks[j]; !t.done && idOf(t) == id {
					return t
				}
			}
		}
	}
	return nil
}
