package catalog

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker/brokertest"
)

func TestOnlyANewBucketIsALoss(t *testing.T) {
	server := brokertest.Start(t)
	js := brokertest.Connect(t, server)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c, err := Open(ctx, js)
	require.NoError(t, err)
	lost := make(chan error, 1)
	go func() { lost <- c.AwaitLoss(ctx) }()
	quietFor := func(span time.Duration) {
		select {
		case err := <-lost:
			require.Fail(t, "nothing was lost", err)
		case <-time.After(span):
		}
	}

	quietFor(1500 * time.Millisecond)
	require.NoError(t, server.Restart())
	quietFor((lossLooks + 1) * time.Second)

	// A service that starts first makes the buckets again, before the others have looked.
	require.NoError(t, js.DeleteKeyValue(ctx, c.Functions.kv.Bucket()))
	_, err = Open(ctx, js)
	require.NoError(t, err)
	assert.ErrorIs(t, <-lost, ErrLost)
}
