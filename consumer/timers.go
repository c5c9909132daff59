package consumer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/internal/timers"
	"millrace/schema"
)

const (
	// claimsPerTurn lets the next timers be claimed while a callback runs.
	claimsPerTurn = 4
	// askAgainAfter bounds how late timers are once a scheduler is back.
	askAgainAfter = 20 * time.Millisecond
	// statsEvery is how far the statistics of timers may lag.
	statsEvery = 200 * time.Millisecond
)

// timerQueue takes due timers from the scheduler, never more than it can begin at once.
type timerQueue struct {
	*worker
	due  chan schema.TimerID
	line *timerLine
	// freed says that a timer is done with, and counted that there are statistics to store.
	freed, counted tasks.Signal
	unreadable     sync.Once
	firing         sync.WaitGroup

	mu sync.Mutex
	// taken counts the offers of each timer that are not done with, and busy all of them.
	taken map[schema.TimerID]int
	// runners are the goroutines started so far, which keep their grown stacks.
	busy, runners int
	stats         schema.TimerStats
}

// declareTimers reports whether the deployment may have timers. It stores that before any
// can be made, so that schedulers look for them and an undeploy removes them.
func (w *worker) declareTimers(wanted context.Context, declared bool) (bool, error) {
	if declared || !w.program.Traits().Timers {
		return declared, nil
	}
	return true, w.keepTrying(wanted, "declaring timers", func() error {
		return w.editDeployment(func(deployment *schema.Deployment) { deployment.Timers = true })
	})
}

// contextsThatFit keeps the timers in hand to a small part of the worker's memory. Each is copied several times.
func contextsThatFit(settings schema.Settings) int {
	return int(max(2, settings.Int("memory_limit")<<20/32/settings.Int("timer_context_size")))
}

// serveTimers fires timers until wanted ends, and then finishes those that it has begun.
func (w *worker) serveTimers(wanted context.Context) {
	width := min(claimsPerTurn*w.pool.limit, maxTaken, contextsThatFit(w.function.Settings))
	q := &timerQueue{worker: w, due: make(chan schema.TimerID, width), line: newTimerLine(),
		freed: tasks.NewSignal(), counted: tasks.NewSignal(), taken: map[schema.TimerID]int{}}
	var others sync.WaitGroup
	others.Go(func() {
		for q.counted.Wait(wanted) == nil && tasks.Sleep(wanted, statsEvery) == nil {
			q.storeStats()
		}
	})
	q.pull(wanted)
	close(q.due)
	q.firing.Wait()
	others.Wait()
	q.storeStats()
}

func (q *timerQueue) pull(wanted context.Context) {
	ask := func(ctx context.Context, room int) (schema.TimerReply, error) {
		return timers.Ask(ctx, q.js.Conn(), q.function.Config.Metadata(), q.Deployment, schema.TimerRequest{Worker: q.Worker, Max: room})
	}
	for wanted.Err() == nil {
		room := q.room()
		if room == 0 {
			_ = q.freed.Wait(wanted)
			continue
		}
		reply, err := ask(wanted, room)
		if err != nil {
			// Status names a scheduler that is absent or failing.
			if !errors.Is(err, timers.ErrNoScheduler) && wanted.Err() == nil {
				q.logger.Warn("asking for timers failed", "error", err)
			}
			_ = tasks.Sleep(wanted, askAgainAfter)
		}
		for id := range slices.Chunk(reply.IDs, len(schema.TimerID{})) {
			q.take(wanted, schema.TimerID(id))
		}
	}
	// Timers that went to the last request would wait to be offered again.
	_, _ = ask(q.alive, 0)
}

func (q *timerQueue) room() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return cap(q.due) - q.busy
}

func (q *timerQueue) take(wanted context.Context, id schema.TimerID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.taken[id]++
	if q.busy++; q.busy > q.runners {
		q.runners++
		q.firing.Go(func() { q.run(wanted) })
	}
	q.due <- id
}

func (q *timerQueue) run(wanted context.Context) {
	e := &executor{worker: q.worker}
	for id := range q.due {
		if wanted.Err() == nil {
			q.fire(wanted, e, id)
		}
		q.release(id)
	}
}

func (q *timerQueue) release(id schema.TimerID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.taken[id]--; q.taken[id] == 0 {
		delete(q.taken, id)
	}
	q.busy--
	q.freed.Raise()
}

// takenTwice reports whether another of this worker's offers of a timer is in hand.
func (q *timerQueue) takenTwice(id schema.TimerID) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.taken[id] > 1
}

// note counts a firing whose callback has ended.
func (q *timerQueue) note(t *task, late time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stats.Counters = t.counted.addedTo(q.stats.Counters)
	countOutcome(q.stats.Counters, schema.Firing, t.outcome, 1)
	q.stats.Lateness.Note(late.Milliseconds())
	q.counted.Raise()
}

func (q *timerQueue) storeStats() {
	q.mu.Lock()
	stats := q.stats
	q.stats = schema.TimerStats{}
	q.mu.Unlock()
	if stats.Counters == nil {
		return
	}
	_ = q.keepTrying(q.alive, "storing the statistics of timers", func() error {
		_, err := q.catalog.TimerStats().Modify(q.alive, q.Deployment, func(stored *schema.TimerStats, _ bool) error {
			stored.Add(stats)
			return nil
		})
		return err
	})
}

// followContextSize applies timer_context_size, which may change while the function runs.
func (w *worker) followContextSize(wanted context.Context) {
	_ = tasks.Retry(wanted, tasks.Warn(w.logger, "watching the function's settings"), func() error {
		return w.catalog.Functions.Watch(wanted, w.FunctionKey, func(entry *catalog.Entry[schema.FunctionRecord]) {
			if entry != nil {
				w.program.SetTimerContextSize(entry.Value.Function.Settings.Int("timer_context_size"))
			}
		})
	})
}
