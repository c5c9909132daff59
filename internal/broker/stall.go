package broker

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/nats-io/nats.go"

	"millrace/internal/tasks"
)

// stallGrace is how long a stored message may take to reach a reader that is waiting for it.
const stallGrace = 500 * time.Millisecond

// Busy is what a reader has reached while it takes no messages by choice.
const Busy = math.MaxUint64

// ErrStalled means that a reader must start again.
var ErrStalled = errors.New("JetStream has stopped delivering")

// AwaitStall returns ErrStalled once a reader stands still below its stream's last sequence
// number, or ctx's cause. In a cluster, a reader's node can die, fall behind or lose a message on
// a route, and the client is told late or never. A single server does that only with the connection.
func AwaitStall(ctx context.Context, conn *nats.Conn, every time.Duration, reached func() uint64, last func(context.Context) (uint64, error)) error {
	// A new reader gets a whole interval for its first message.
	for before, wait := reached(), every; tasks.Sleep(ctx, wait) == nil; before, wait = reached(), tasks.UntilTick(every) {
		if before == Busy || reached() != before || conn.ConnectedClusterName() == "" {
			continue
		}
		asking, cancel := context.WithTimeout(ctx, every)
		stored, err := last(asking)
		cancel()
		if err == nil && stored > before && tasks.Sleep(ctx, stallGrace) == nil && reached() == before {
			return ErrStalled
		}
	}
	return context.Cause(ctx)
}
