package script

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/dop251/goja"

	"millrace/internal/tasks"
)

// watchdog interrupts the invocations of one Program that run too long. It polls,
// so that an invocation never reads the clock; a timeout is late by two polls at most.
type watchdog struct {
	timeout time.Duration
	start   sync.Once
	stop    func()
	stopped chan struct{}
	done    sync.WaitGroup

	mu sync.Mutex
	// watches are weak, so that a Runtime needs no closing.
	watches []weak.Pointer[watch]
	// stretch divides the time that invocations are charged.
	stretch   float64
	onOverrun func([]Overrun)
}

// Overrun is an invocation that has timed out and has not returned. A built-in
// cannot be interrupted, so only the end of the process may stop it.
type Overrun struct {
	// Label is its Runtime's.
	Label uint64
	By    time.Duration
}

// OnOverrun has report called at least twice a second while there are overruns. It must not block.
func (p *Program) OnOverrun(report func([]Overrun)) {
	p.watchdog.mu.Lock()
	defer p.watchdog.mu.Unlock()
	p.watchdog.onOverrun = report
}

// StretchTimeouts slows every invocation's clock by a factor, for as long as each gets that much less of the CPU.
func (p *Program) StretchTimeouts(factor float64) {
	p.watchdog.mu.Lock()
	defer p.watchdog.mu.Unlock()
	p.watchdog.stretch = factor
}

const (
	shortestPoll = time.Millisecond
	usualPoll    = 100 * time.Millisecond
	// longestPoll is for timeouts of a minute or more, as the default is: each poll wakes an idle process.
	longestPoll = 500 * time.Millisecond
)

func newWatchdog(timeout time.Duration) *watchdog {
	d := &watchdog{timeout: timeout, stretch: 1, stopped: make(chan struct{})}
	d.stop = sync.OnceFunc(func() { close(d.stopped) })
	return d
}

// watch starts the goroutine on first use, so that only checking code leaves none.
func (d *watchdog) watch(vm *goja.Runtime) *watch {
	w := &watch{vm: vm}
	w.timeout.Store(int64(d.timeout))
	d.mu.Lock()
	d.watches = append(d.watches, weak.Make(w))
	d.mu.Unlock()
	d.start.Do(func() { d.done.Go(d.run) })
	return w
}

func (d *watchdog) close() {
	d.start.Do(func() {})
	d.stop()
	d.done.Wait()
}

func (d *watchdog) run() {
	every := max(shortestPoll, min(d.timeout/20, usualPoll), min(d.timeout/120, longestPoll))
	for {
		select {
		case <-d.stopped:
			return
		case <-time.After(tasks.UntilTick(every)):
			d.poll()
		}
	}
}

func (d *watchdog) poll() {
	d.mu.Lock()
	defer d.mu.Unlock()
	var overruns []Overrun
	d.watches = slices.DeleteFunc(d.watches, func(pointer weak.Pointer[watch]) bool {
		w := pointer.Value()
		if w != nil && w.check(d.stretch) {
			overruns = append(overruns, Overrun{w.label, w.spent})
		}
		return w == nil
	})
	if overruns != nil && d.onOverrun != nil {
		d.onOverrun(overruns)
	}
}

// Values of watch.running other than an invocation's number.
const (
	idle    = 0
	expired = -1
)

// watch times the invocations of one engine. After an expiry the interrupt may
// arrive at any moment, so that engine must never be used again.
type watch struct {
	vm               *goja.Runtime
	running, timeout atomic.Int64
	// invocations and label belong to the running goroutine. After an expiry they never change.
	invocations int64
	label       uint64

	// These belong to the watchdog. An expiry sets spent back to zero.
	seen   int64
	seenAt time.Time
	spent  time.Duration

	mu          sync.Mutex
	suspensions int
	suspendedAt time.Time
	// waited is the total of all finished suspensions.
	waited time.Duration
	// ctx is the running invocation's, once it has been asked for.
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// context ends with the running invocation. If that times out, the cause is ErrTimeout.
func (w *watch) context() context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx == nil {
		w.ctx, w.cancel = context.WithCancelCause(context.Background())
		if w.running.Load() == expired {
			w.cancel(ErrTimeout)
		}
	}
	return w.ctx
}

func (w *watch) begin() {
	w.invocations++
	w.running.Store(w.invocations)
}

// end reports whether the invocation ran out of time.
func (w *watch) end() bool {
	timedOut := w.running.Swap(idle) == expired
	if w.ctx != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.cancel(nil)
		w.ctx, w.cancel = nil, nil
	}
	return timedOut
}

// check reports whether the invocation has outlasted its interrupt.
func (w *watch) check(stretch float64) (overrun bool) {
	invocation := w.running.Load()
	if invocation == idle {
		return false
	}
	now := w.clock()
	w.spent, w.seenAt = w.spent+time.Duration(float64(now.Sub(w.seenAt))/stretch), now
	switch {
	case invocation == expired:
		return true
	case invocation != w.seen:
		w.seen, w.spent = invocation, 0
	case w.spent >= time.Duration(w.timeout.Load()) && w.running.CompareAndSwap(invocation, expired):
		w.spent = 0
		w.vm.Interrupt(ErrTimeout)
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.cancel != nil {
			w.cancel(ErrTimeout)
		}
	}
	return false
}

// clock stands still during suspensions.
func (w *watch) clock() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.suspensions > 0 {
		return w.suspendedAt.Add(-w.waited)
	}
	return time.Now().Add(-w.waited)
}

func (w *watch) suspend() (resume func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.suspensions++; w.suspensions == 1 {
		w.suspendedAt = time.Now()
	}
	return sync.OnceFunc(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.suspensions--; w.suspensions == 0 {
			w.waited += time.Since(w.suspendedAt)
		}
	})
}
