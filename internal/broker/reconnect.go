package broker

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
)

// ErrReconnected is the cause of a context that UntilReconnect ended.
var ErrReconnected = errors.New("lost the connection to NATS")

// UntilReconnect returns a context that ends when the connection breaks or comes
// back. A server that restarted may have lost messages that it had acknowledged,
// so whoever holds a place in a stream must check it again.
func UntilReconnect(ctx context.Context, conn *nats.Conn) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	changed := conn.StatusChanged(nats.RECONNECTING, nats.CONNECTED)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer conn.RemoveStatusListener(changed)
		select {
		case <-changed:
			cancel(ErrReconnected)
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-ended
	}
}
