package consumer

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"millrace/internal/script"
	"millrace/schema"
)

const (
	// wide is enough waiting handlers to keep a store's connection full.
	wide = 512
	// maxTaken bounds the tasks in all batches, and so the writes on their way to a store.
	// A table needs twice as many to fill its batches.
	maxTaken = 2048
	// stuckAfter is when the tasks behind one that is still running are given back.
	stuckAfter = 50 * time.Millisecond
	// Quick tasks are taken in batches, to share the cost of taking them. A batch
	// that has run for batchTime gives the rest back, for others to run.
	maxBatch, batchTime = 128, time.Millisecond
)

type concurrency struct {
	limit int
	// capped means that the function's settings, not its nature, set the limit.
	capped bool
	// strict means that no executor may be added to the limit.
	strict bool
}

// narrowed lowers the limit to width, unless that is 0.
func (c concurrency) narrowed(width int) concurrency {
	if width > 0 {
		c.limit, c.strict = min(c.limit, width), true
	}
	return c
}

// concurrencyOf applies Couchbase's low default only where a handler could tell the difference.
func concurrencyOf(function *schema.Function, traits script.Traits) concurrency {
	capped, blocks := traits.CallsOut, traits.Timers || function.Settings.Bool("cursor_aware")
	bindings := function.Config.Buckets
	for i, reader := range traits.Bindings {
		blocks = blocks || reader != script.Use{}
		for j, writer := range traits.Bindings {
			writes := (writer.Writes || writer.Deletes) && bindings[j].Writable()
			capped = capped || reader.Reads && writes && bindings[i].Keyspace().Overlaps(bindings[j].Keyspace())
		}
	}
	switch {
	case capped:
		workers, threads := function.Settings.Int("worker_count"), function.Settings.Int("cpp_worker_thread_count")
		return concurrency{limit: int(min(min(workers, wide)*min(threads, wide), wide)), capped: true, strict: true}
	case blocks:
		return concurrency{limit: wide, strict: true}
	}
	return concurrency{limit: computing()}
}

// computing is how many handlers may use the CPU at once. More would stretch each
// one towards its timeout, and starve the heartbeat. The spare ones keep events
// moving past a handler that spins.
func computing() int { return runtime.GOMAXPROCS(0) + 2 }

// pool runs the ready tasks of every lane's window, taking the lanes in turn.
type pool struct {
	worker *worker
	concurrency
	// offers has room for every window, those of lanes just given up included.
	offers  chan *window
	running sync.WaitGroup
	// busy counts the executors at work, and batchSize is how many tasks each takes next.
	busy, batchSize atomic.Int64
	room            *semaphore.Weighted
	// cpu has a token for each executor that is not waiting for a store, and for each spare that is not lent.
	cpu chan struct{}
	// turns has a token for each invocation, if events and timers must share a low limit.
	turns chan struct{}
	// batches counts those that have ended.
	batches     atomic.Int64
	stopLending func()
}

// newPool proves that a runtime can be made.
func newPool(w *worker, c concurrency) (*pool, error) {
	first := &executor{worker: w}
	if err := first.sit(); err != nil {
		return nil, err
	}
	first.stand()
	room := int64(maxTaken)
	if slices.ContainsFunc(w.bindings, func(b binding) bool { return b.isTable }) {
		room *= 2
	}
	p := &pool{worker: w, concurrency: c, offers: make(chan *window, 1024*w.log.Lanes), room: semaphore.NewWeighted(room)}
	p.batchSize.Store(1)
	if c.strict && c.limit < wide {
		p.turns = make(chan struct{}, c.limit)
	}
	p.stopLending = p.lendSpares()
	for range c.limit {
		p.running.Go(p.execute)
	}
	return p, nil
}

func (p *pool) offer(w *window) { p.offers <- w }

// takeTurn is first come, first served, so neither events nor timers starve.
func (p *pool) takeTurn() {
	if p.turns != nil {
		p.turns <- struct{}{}
	}
}

func (p *pool) endTurn() {
	if p.turns != nil {
		<-p.turns
	}
}

// close needs every window to have stopped.
func (p *pool) close() {
	p.stopLending()
	close(p.offers)
	p.running.Wait()
}

func (p *pool) execute() {
	e := &executor{worker: p.worker}
	var space [maxBatch]*task
	for w := range p.offers {
		size := p.batchSize.Load()
		if p.room.Acquire(e.alive, size) != nil {
			return
		}
		p.takeTurn()
		e.takeCPU()
		batch := w.take(space[:0:size])
		p.room.Release(size - int64(len(batch)))
		if p.busy.Add(1) == int64(p.limit) && p.capped && len(p.offers) > 0 {
			e.beat.limited.Store(true)
		}
		giveBack := func(tasks []*task) {
			p.room.Release(int64(len(tasks)))
			w.finish(tasks)
		}
		kept, spent := e.run(batch, giveBack)
		p.endTurn()
		if e.alive.Err() != nil {
			return
		}
		p.busy.Add(-1)
		p.batches.Add(1)
		giveBack(kept)
		if spent > batchTime/2 {
			p.batchSize.Store(max(size/2, 1))
		} else if len(batch) == cap(batch) {
			p.batchSize.Store(min(2*size, maxBatch))
		}
		clear(batch)
	}
}
