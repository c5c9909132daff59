// Package tasks runs long-lived goroutines that follow records in the catalog.
package tasks

import (
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Set keeps at most one goroutine per key. One goroutine at a time may use it.
// The zero value is ready.
type Set[K comparable] struct{ running map[K]*task }

type task struct {
	version string
	cancel  context.CancelFunc
	ended   chan struct{}
}

// Ensure starts run for the key, unless this version of it was already started.
// The key's earlier task is cancelled, and has ended before run begins.
func (s *Set[K]) Ensure(ctx context.Context, key K, version string, run func(context.Context)) {
	before := s.running[key]
	if before != nil && before.version == version {
		return
	}
	s.Cancel(key)
	ctx, cancel := context.WithCancel(ctx)
	t := &task{version, cancel, make(chan struct{})}
	if s.running == nil {
		s.running = map[K]*task{}
	}
	s.running[key] = t
	go func() {
		defer close(t.ended)
		defer cancel()
		if before != nil {
			<-before.ended
		}
		if ctx.Err() == nil {
			run(ctx)
		}
	}()
}

// Cancel asks the key's task to end, without waiting. It forgets tasks that were cancelled and have ended.
func (s *Set[K]) Cancel(key K) {
	if t := s.running[key]; t != nil {
		t.version = ""
		t.cancel()
	}
	for key, t := range s.running {
		select {
		case <-t.ended:
			if t.version == "" {
				delete(s.running, key)
			}
		default:
		}
	}
}

// Stop cancels every task and waits for them all.
func (s *Set[K]) Stop() {
	for _, t := range s.running {
		t.cancel()
	}
	for _, t := range s.running {
		<-t.ended
	}
	s.running = nil
}

// Retry calls attempt until it returns nil or ctx ends, pausing longer after each
// failure, and reports each failure to failed. It returns ctx's cause if it gave up.
func Retry(ctx context.Context, failed func(error), attempt func() error) error {
	delay := backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.3, MaxInterval: 3 * time.Second}
	for {
		began := time.Now()
		err := attempt()
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			failed(err)
		}
		if time.Since(began) > time.Minute {
			delay.Reset()
		}
		if err := Sleep(ctx, delay.NextBackOff()); err != nil {
			return err
		}
	}
}

// Warn returns a failure reporter for Retry that logs each new error once.
func Warn(logger *slog.Logger, what string) func(error) {
	var last string
	return func(err error) {
		if err.Error() != last {
			last = err.Error()
			logger.Warn(what+" failed; trying again", "error", err)
		}
	}
}

// Poll calls check, at first often and then four times a second, until it is done or fails.
func Poll(ctx context.Context, check func() (done bool, err error)) error {
	for wait := 4 * time.Millisecond; ; wait = min(wait+wait/8, 250*time.Millisecond) {
		if done, err := check(); done || err != nil {
			return err
		}
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// Sleep returns ctx's cause if it ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// UntilTick is the time to the clock's next multiple of every, and never more than every.
// Waking an idle process costs more than most periodic work, so loops that use it share their wake-ups.
func UntilTick(every time.Duration) time.Duration {
	return every - time.Duration(time.Now().UnixNano())%every
}

// Tick sleeps for UntilTick.
func Tick(ctx context.Context, every time.Duration) error { return Sleep(ctx, UntilTick(every)) }

// Signal wakes one waiter. Raising it twice is the same as raising it once.
type Signal chan struct{}

// NewSignal returns a signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns ctx's cause if it ends first.
func (s Signal) Wait(ctx context.Context) error {
	select {
	case <-s:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
