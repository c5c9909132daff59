package scheduler

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"millrace/schema"
)

const (
	// offerAgain is the least wait before a timer that was handed out or claimed is offered once more, if its record is still there.
	offerAgain = 2 * time.Second
	patience   = schema.TimerPatienceSeconds * time.Second
	// maxBatch keeps a reply small.
	maxBatch = 4096
)

// queue hands one deployment's due timers to the workers that are asking. With none asking, it does nothing.
type queue struct {
	mu      sync.Mutex
	timers  index
	waiting []pull
	// alarm calls serve at wakeAt, in Unix milliseconds, while a worker is waiting.
	alarm  *time.Timer
	wakeAt int64
}

// pull is a worker's request that has not been answered.
type pull struct {
	schema.TimerRequest
	until int64
	// answer must not block.
	answer func(ids []byte, pending int)
}

// nextOffer is uneven. A fixed wait falls into step with the workers' requests, so that
// the same worker gets every offer, and only another may be able to fire the timer.
func nextOffer(now time.Time) int64 { return now.Add(offerAgain + rand.N(patience/2)).UnixMilli() }

// set notes a timer's record.
func (q *queue) set(id schema.TimerID, due int64, claimed bool) {
	if claimed {
		due = nextOffer(time.Now())
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.timers.set(id, due)
	if len(q.waiting) > 0 && due < q.wakeAt {
		q.serve()
	}
}

func (q *queue) remove(id schema.TimerID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.timers.remove(id)
}

func (q *queue) pending() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.timers.Len()
}

func (q *queue) idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.timers.Len() == 0 && len(q.waiting) == 0
}

func (q *queue) ask(request schema.TimerRequest, answer func(ids []byte, pending int)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(p pull) bool { return p.Worker == request.Worker })
	if request.Max <= 0 {
		answer(nil, q.timers.Len())
		return
	}
	q.waiting = append(q.waiting, pull{request, time.Now().Add(patience).UnixMilli(), answer})
	q.serve()
}

// dismiss answers every worker with nothing, so that it asks again.
func (q *queue) dismiss() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, p := range q.waiting {
		p.answer(nil, q.timers.Len())
	}
	q.waiting = nil
}

// serve needs the lock. Workers are answered in the order in which they asked.
func (q *queue) serve() {
	now := time.Now()
	for len(q.waiting) > 0 {
		p := q.waiting[0]
		ids := q.takeDue(now, min(p.Max, maxBatch))
		if ids == nil && now.UnixMilli() < p.until {
			q.wakeAt = p.until
			if first, ok := q.timers.first(); ok {
				q.wakeAt = min(q.wakeAt, first.at)
			}
			q.setAlarm(time.UnixMilli(q.wakeAt).Sub(now))
			return
		}
		q.waiting = slices.Delete(q.waiting, 0, 1)
		p.answer(ids, q.timers.Len())
	}
}

func (q *queue) takeDue(now time.Time, limit int) (ids []byte) {
	for range limit {
		first, ok := q.timers.first()
		if !ok || first.at > now.UnixMilli() {
			break
		}
		ids = append(ids, first.id[:]...)
		q.timers.set(first.id, nextOffer(now))
	}
	return ids
}

func (q *queue) setAlarm(after time.Duration) {
	if q.alarm != nil {
		q.alarm.Reset(after)
		return
	}
	q.alarm = time.AfterFunc(after, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.serve()
	})
}
