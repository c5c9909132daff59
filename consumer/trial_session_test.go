package consumer

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"millrace/internal/script/debug"
	"millrace/schema"
)

func TestADebuggerEndsOnceItHasBeenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancelCause(t.Context())
		session := newDebugSession(debug.New(func(schema.TrialNews) {}), stop)
		command, err := schema.EncodeRecord(schema.DebugCommand{Command: schema.DebugPause})
		require.NoError(t, err)

		time.Sleep(debugIdle - time.Second)
		session.answer(&nats.Msg{Data: command})
		last := time.Now()
		<-ctx.Done()
		require.Equal(t, debugIdle, time.Since(last))
		require.ErrorContains(t, context.Cause(ctx), "no command for 15m")
	})
}
