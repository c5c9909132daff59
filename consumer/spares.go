package consumer

import (
	"context"
	"time"

	"millrace/internal/tasks"
)

const (
	// lendAfter is how long handlers may hold every CPU token, with none finishing, before one more may compute.
	lendAfter = 500 * time.Millisecond
	// reclaimAfter is how long events must keep finishing before a spare token is taken back.
	reclaimAfter = 4 * lendAfter
)

// lendSpares makes the pool's CPU tokens, and keeps events moving when more handlers spin than there are tokens.
// Timeouts stretch with each token that it lends, so that a handler that is merely slow does not fail for it.
func (p *pool) lendSpares() (stop func()) {
	tokens := computing()
	spares := 2 * tokens
	p.cpu = make(chan struct{}, tokens+spares)
	for range spares {
		p.cpu <- struct{}{}
	}
	ctx, cancel := context.WithCancel(p.worker.alive)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		var lent, added int
		var batches int64
		var moving time.Duration
		for wasFull := false; tasks.Tick(ctx, lendAfter) == nil; {
			full, before := len(p.cpu) == cap(p.cpu), batches
			batches = p.batches.Load()
			moving += lendAfter
			if full && wasFull && batches == before {
				if moving = 0; lent < spares {
					<-p.cpu
					lent++
				}
			} else if lent > 0 && moving >= reclaimAfter && p.reclaim() {
				lent, moving = lent-1, 0
			}
			if lent > added && !p.strict {
				added++
				p.running.Go(p.execute)
			}
			wasFull = full
			p.worker.program.StretchTimeouts(float64(tokens+lent) / float64(tokens))
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func (p *pool) reclaim() bool {
	select {
	case p.cpu <- struct{}{}:
		return true
	case <-time.After(stuckAfter):
		return false
	}
}
