package consumer

import (
	"runtime"
	"sync"
	"time"

	"millrace/internal/script"
	"millrace/schema"
)

const (
	// wide is enough invocations to keep a store's connection full.
	wide = 512
	// Quick tasks are taken in batches, to share the cost of taking them. A batch
	// that has run for batchTime gives the rest back, for others to run.
	maxBatch, batchTime = 64, 300 * time.Microsecond
)

type concurrency struct {
	limit int
	// capped means that the function's settings, not its nature, set the limit.
	capped bool
}

// concurrencyOf applies Couchbase's low default only where a handler could tell the difference.
func concurrencyOf(function *schema.Function, traits script.Traits) concurrency {
	capped, blocks := traits.CallsOut, false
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
		return concurrency{int(min(min(workers, wide)*min(threads, wide), wide)), true}
	case blocks:
		return concurrency{limit: wide}
	}
	// The spare ones keep events moving past a few handlers that spin.
	return concurrency{limit: runtime.GOMAXPROCS(0) + 6}
}

// pool runs the ready tasks of every lane's window, taking the lanes in turn.
type pool struct {
	worker *worker
	concurrency
	// offers has room for every window, those of lanes just given up included.
	offers  chan *window
	running sync.WaitGroup

	mu sync.Mutex
	// idle is a stack, so that light traffic stays on a few warm runtimes.
	idle []*invoker
	busy int
}

func newPool(w *worker, c concurrency) (*pool, error) {
	first := &invoker{worker: w}
	if err := first.start(); err != nil {
		return nil, err
	}
	p := &pool{worker: w, concurrency: c, offers: make(chan *window, 1024*w.log.Lanes), idle: []*invoker{first}}
	for range c.limit {
		p.running.Go(p.execute)
	}
	return p, nil
}

func (p *pool) offer(w *window) { p.offers <- w }

// close needs every window to have stopped.
func (p *pool) close() {
	close(p.offers)
	p.running.Wait()
}

func (p *pool) execute() {
	var space [maxBatch]*task
	for w := range p.offers {
		inv := p.borrow()
		batch := w.take(space[: 0 : inv.extraTasks+1])
		alive := p.run(inv, batch)
		p.giveBack(inv)
		if !alive {
			return
		}
		w.finish(batch)
		clear(batch)
	}
}

// run reports false if the worker has died, which leaves the batch unfinished.
func (p *pool) run(inv *invoker, batch []*task) bool {
	beat := p.worker.beat
	began := beat.now()
	now := began
	for _, t := range batch {
		if now-began > batchTime {
			break
		}
		if !beat.leased(now) {
			p.worker.die(errLeaseLapsed)
			return false
		}
		if !inv.handle(t) {
			return false
		}
		now = beat.now()
	}
	if now-began > batchTime/2 {
		inv.extraTasks /= 2
	} else if len(batch) == cap(batch) {
		inv.extraTasks = min(2*inv.extraTasks+1, maxBatch-1)
	}
	return true
}

func (p *pool) borrow() *invoker {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy++; p.capped && p.busy == p.limit && len(p.offers) > 0 {
		p.worker.beat.limited.Store(true)
	}
	if len(p.idle) == 0 {
		return &invoker{worker: p.worker}
	}
	inv := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return inv
}

func (p *pool) giveBack(inv *invoker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy--
	p.idle = append(p.idle, inv)
}
