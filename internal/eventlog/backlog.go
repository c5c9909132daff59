package eventlog

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/broker"
	"millrace/internal/tasks"
)

// doubtPull is how often a reader that is owed messages looks whether they are coming.
const doubtPull = 100 * time.Millisecond

// backlog is how far a stream is known to go. nats.go makes no pull while its last is still being
// sent, so if that one's whole answer comes first, it asks for no more until a heartbeat is missed, in 30 s.
type backlog struct {
	end   atomic.Uint64
	grown tasks.Signal
}

func (b *backlog) reach(end uint64) {
	b.end.Store(end)
	b.grown.Raise()
}

// awaitLostPull returns when ctx ends, or when messages wait and none is asked for or on its way.
// reached is the last sequence number handled, or broker.Busy.
func (b *backlog) awaitLostPull(ctx context.Context, consumer jetstream.Consumer, reached func() uint64) {
	// One look could come just before a pull does.
	for looks := 0; looks < 2; {
		before := reached()
		if before >= b.end.Load() && before != broker.Busy {
			select {
			case <-b.grown:
			case <-ctx.Done():
			}
		}
		if tasks.Sleep(ctx, doubtPull) != nil {
			return
		}
		if looks++; before == broker.Busy || reached() != before || !unasked(ctx, consumer, before) {
			looks = 0
		}
	}
}

// unasked leaves a server that does not answer to the reader's other checks.
func unasked(ctx context.Context, consumer jetstream.Consumer, reached uint64) bool {
	info, err := consumer.Info(ctx)
	return err == nil && info.NumPending > 0 && info.NumWaiting == 0 && info.Delivered.Stream <= reached
}
