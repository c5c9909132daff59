package script

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/dop251/goja"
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
}

const (
	shortestPoll = time.Millisecond
	longestPoll  = 100 * time.Millisecond
)

func newWatchdog(timeout time.Duration) *watchdog {
	d := &watchdog{timeout: timeout, stopped: make(chan struct{})}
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
	ticker := time.NewTicker(min(max(d.timeout/20, shortestPoll), longestPoll))
	defer ticker.Stop()
	for {
		select {
		case <-d.stopped:
			return
		case <-ticker.C:
			d.poll()
		}
	}
}

func (d *watchdog) poll() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watches = slices.DeleteFunc(d.watches, func(pointer weak.Pointer[watch]) bool {
		w := pointer.Value()
		if w != nil {
			w.check()
		}
		return w == nil
	})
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
	// invocations belongs to the running goroutine.
	invocations int64

	// seen and seenAt belong to the watchdog.
	seen   int64
	seenAt time.Time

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

func (w *watch) check() {
	switch invocation := w.running.Load(); {
	case invocation == idle || invocation == expired:
	case invocation != w.seen:
		w.seen, w.seenAt = invocation, w.clock()
	case w.clock().Sub(w.seenAt) >= time.Duration(w.timeout.Load()) && w.running.CompareAndSwap(invocation, expired):
		w.vm.Interrupt(ErrTimeout)
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.cancel != nil {
			w.cancel(ErrTimeout)
		}
	}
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
