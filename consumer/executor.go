package consumer

import (
	"sync"
	"sync/atomic"
	"time"

	"millrace/internal/script"
)

// executor runs batches of tasks, one after another.
type executor struct {
	*worker
	// seat is nil until a handler has to run, and while only writes are awaited.
	seat   *seat
	hasCPU bool
	// sent are the invocations whose last write is on its way.
	sent       []*invocation
	unanswered sync.WaitGroup
}

// seat is a runtime, with whichever invocation is using it as its host.
type seat struct {
	script.Host
	runtime *script.Runtime
}

// seats is a stack, so that work stays on a few warm runtimes.
type seats struct {
	mu   sync.Mutex
	free []*seat
}

// invocations keeps their buffers for reuse.
var invocations = sync.Pool{New: func() any { return new(invocation) }}

// run handles tasks until it has spent batchTime on their handlers, and gives up the CPU.
// Those that it did not reach stay pending, and may have gone to giveBack; it returns the others.
func (e *executor) run(batch []*task, giveBack func([]*task)) (kept []*task, spent time.Duration) {
	var begun atomic.Int64
	kept, size := batch, int64(len(batch))
	if size > 1 {
		cut := make(chan int64, 1)
		stuck := time.AfterFunc(stuckAfter, func() {
			from := min(begun.Swap(size), size)
			giveBack(batch[from:])
			cut <- from
		})
		defer func() {
			if !stuck.Stop() {
				kept = batch[:<-cut]
			}
		}()
	}
	began := e.beat.now()
	for now := began; spent <= batchTime && e.leasedAt(now); spent = now - began {
		i := begun.Add(1) - 1
		if i >= size {
			break
		}
		e.handle(batch[i])
		// The clock is read anyway. Only the first task is noted, so that the cost is per batch.
		if now = e.beat.now(); i == 0 && batch[0].outcome < suppressed {
			e.beat.timed.note(&e.beat.timed.Handlers, now-began)
		}
	}
	e.endSent()
	e.stand()
	e.leaveCPU()
	return kept, spent
}

func (e *executor) takeCPU() {
	if !e.hasCPU {
		e.pool.cpu <- struct{}{}
		e.hasCPU = true
	}
}

// leaveCPU comes before any wait. It reports whether the executor had the CPU.
func (e *executor) leaveCPU() (had bool) {
	if had = e.hasCPU; had {
		<-e.pool.cpu
		e.hasCPU = false
	}
	return had
}

func (e *executor) handle(t *task) {
	switch {
	case t.role == rearming:
		e.passOver(t)
		return
	case e.skips.include(t.change):
		t.outcome = suppressed
		return
	case !e.program.Handles(t.change):
		t.outcome = unhandled
		return
	case !e.cursorAware && e.program.Filtered(t.change):
		e.succeed(t)
		return
	}
	inv := invocations.Get().(*invocation)
	inv.executor, inv.task = e, t
	if !inv.begin() {
		inv.recycle()
		return
	}
	e.sent = append(e.sent, inv)
	if e.pool.capped {
		// The next handler may read what this one wrote.
		e.endSent()
	}
}

func (e *executor) endSent() {
	if len(e.sent) == 0 {
		return
	}
	e.stand()
	e.leaveCPU()
	e.unanswered.Wait()
	for _, inv := range e.sent {
		inv.end(nil)
		inv.recycle()
	}
	clear(e.sent)
	e.sent = e.sent[:0]
}

func (inv *invocation) recycle() {
	if !inv.putOff.givenUp {
		*inv = invocation{putOff: putOffWrite{key: inv.putOff.key, body: inv.putOff.body}}
		invocations.Put(inv)
	}
}

// leasedAt reports whether an invocation or a side effect may start. If not, the worker dies.
func (e *executor) leasedAt(now time.Duration) bool {
	if !e.beat.leased(now) {
		e.die(errLeaseLapsed)
		return false
	}
	return true
}

func (e *executor) leased() bool { return e.leasedAt(e.beat.now()) }

// sit gives the executor a runtime, if it has none.
func (e *executor) sit() (err error) {
	if e.seat != nil {
		return nil
	}
	s := e.seats.pop()
	if s == nil {
		if s, err = e.newSeat(); err != nil {
			return err
		}
	}
	e.seat = s
	return nil
}

func (e *executor) newSeat() (s *seat, err error) {
	s = &seat{Host: (&invocation{executor: e}).host()}
	s.runtime, err = e.program.NewRuntime(s)
	return s, err
}

// stand gives the executor's runtime back, if it has one.
func (e *executor) stand() {
	if e.seat != nil {
		e.seats.mu.Lock()
		defer e.seats.mu.Unlock()
		e.seats.free, e.seat = append(e.seats.free, e.seat), nil
	}
}

func (s *seats) pop() (top *seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.free) - 1; last >= 0 {
		top, s.free = s.free[last], s.free[:last]
	}
	return top
}
