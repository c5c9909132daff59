// Package lease lets one process at a time do a job, while others stand by.
package lease

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	askEvery   = 200 * time.Millisecond
	renewEvery = 500 * time.Millisecond
	// patience lets several attempts fit in a term.
	patience = time.Second
	// term is counted from before a write, and ends before JetStream lets the record expire.
	term = catalog.HeartbeatLife - 500*time.Millisecond
)

var (
	errTaken  = errors.New("another process holds the lease")
	errLapsed = errors.New("the lease could not be renewed in time")
)

// Lease is one process's part in the job of that name. A holder that is frozen learns of its
// loss only when it wakes, so the job must fence its own writes as well.
type Lease struct {
	Table  catalog.Table[schema.Lease]
	Name   string
	Logger *slog.Logger

	held atomic.Bool
}

// Held reports whether this process is doing the job.
func (l *Lease) Held() bool { return l.held.Load() }

// Run runs job whenever this process holds the lease, until ctx ends. The job must run until
// its context ends. The lease is kept until the job has returned, and then given up.
func (l *Lease) Run(ctx context.Context, job func(context.Context)) {
	holder := schema.NewID()
	warn := tasks.Warn(l.Logger, "asking for the "+l.Name+"'s lease")
	for announced := false; ctx.Err() == nil; _ = tasks.Sleep(ctx, askEvery) {
		switch until, err := l.claim(ctx, holder); {
		case err == nil:
			l.hold(ctx, holder, until, job)
			announced = false
		case errors.Is(err, errTaken) && !announced:
			l.Logger.Info("standing by: another " + l.Name + " is active")
			announced = true
		case !errors.Is(err, errTaken) && ctx.Err() == nil:
			warn(err)
		}
	}
}

// claim takes or renews the lease. It reads first, since a write whose reply was lost may have been stored.
func (l *Lease) claim(ctx context.Context, holder string) (until time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	until = time.Now().Add(term)
	_, err = l.Table.Modify(ctx, l.Name, func(lease *schema.Lease, exists bool) error {
		if exists && lease.Holder != holder {
			return errTaken
		}
		lease.Holder = holder
		return nil
	})
	return until, err
}

func (l *Lease) hold(ctx context.Context, holder string, until time.Time, job func(context.Context)) {
	l.Logger.Info("this is now the active " + l.Name)
	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	lapse := time.AfterFunc(time.Until(until), func() { lose(errLapsed) })
	defer lapse.Stop()

	working, done := context.WithCancel(context.Background())
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for tasks.Sleep(working, renewEvery) == nil {
			// A renewal that was cut short could land after the release.
			if until, err := l.claim(context.Background(), holder); err == nil {
				lapse.Reset(time.Until(until))
			} else if errors.Is(err, errTaken) {
				lose(err)
				return
			}
		}
	})
	l.held.Store(true)
	job(held)
	l.held.Store(false)
	done()
	renewing.Wait()
	if ctx.Err() == nil {
		l.Logger.Warn("this is no longer the active "+l.Name, "error", context.Cause(held))
	}
	l.release(holder)
}

// release only spares a standby the wait for the record to expire.
func (l *Lease) release(holder string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if entry, err := l.Table.Get(ctx, l.Name); err == nil && entry.Value.Holder == holder {
		_ = l.Table.Delete(ctx, l.Name, entry.Revision)
	}
}
