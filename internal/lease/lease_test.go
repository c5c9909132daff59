package lease

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker/brokertest"
	"millrace/internal/catalog"
)

type process struct {
	*Lease
	conn *nats.Conn
	stop func()
}

func TestOneProcessAtATimeHoldsTheLease(t *testing.T) {
	server := brokertest.Start(t)
	var working, terms atomic.Int32
	start := func() process {
		js := brokertest.Connect(t, server)
		c, err := catalog.Open(t.Context(), js)
		require.NoError(t, err)
		l := &Lease{Table: c.Leases(), Name: "job", Logger: slog.New(slog.DiscardHandler)}
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			l.Run(ctx, func(ctx context.Context) {
				terms.Add(1)
				assert.EqualValues(t, 1, working.Add(1), "holders at once")
				<-ctx.Done()
				working.Add(-1)
			})
		}()
		stop := func() {
			cancel()
			<-ended
		}
		t.Cleanup(stop)
		return process{l, js.Conn(), stop}
	}
	awaitHeld := func(p process) { require.Eventually(t, p.Held, time.Minute, time.Millisecond) }

	first := start()
	awaitHeld(first)
	second := start()
	require.Never(t, second.Held, catalog.HeartbeatLife+renewEvery, 10*time.Millisecond, "a lease that is renewed does not expire")

	first.conn.Close()
	awaitHeld(second)
	assert.False(t, first.Held(), "a holder that is cut off gives up before another begins")

	second.stop()
	_, err := second.Table.Get(t.Context(), "job")
	assert.ErrorIs(t, err, catalog.ErrNotFound, "a holder that stops leaves nothing to wait for")
	assert.EqualValues(t, 2, terms.Load())
}
