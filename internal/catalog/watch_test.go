package catalog

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker"
	"millrace/internal/broker/brokertest"
	"millrace/schema"
)

func TestAWatchStartsOverAfterAReconnectAndEndsWithItsContext(t *testing.T) {
	js := brokertest.New(t)
	c, err := Open(t.Context(), js)
	require.NoError(t, err)
	require.NoError(t, c.Lanes.Put(t.Context(), "lost", schema.LaneRecord{}))

	patient, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	ctx, end := context.WithCancelCause(patient)
	defer end(nil)
	ended := make(chan error, 1)
	go func() {
		ended <- c.Lanes.Watch(ctx, All, func(entry *Entry[schema.LaneRecord]) {
			if entry == nil {
				// A purge leaves no marker, like a power cut.
				stream, err := js.Stream(ctx, "KV_"+c.Lanes.kv.Bucket())
				assert.True(t, assert.NoError(t, err) && assert.NoError(t, stream.Purge(ctx)))
				assert.NoError(t, js.Conn().ForceReconnect())
			} else if entry.Deleted {
				// Its caller's context can end for the very cause that the watch rides out.
				end(broker.ErrReconnected)
			}
		})
	}()
	select {
	case err := <-ended:
		assert.ErrorIs(t, err, broker.ErrReconnected)
	case <-patient.Done():
		t.Fatal("the watch has not ended")
	}
}
