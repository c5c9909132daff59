package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/eventlog"
)

func TestReplayReachesTheLogsCreationOrItsLatestTrim(t *testing.T) {
	w := start(t)
	before := time.Now()
	w.deploy("f", logCode, setting("dcp_stream_boundary", "from_now"))
	log := *w.record("f").Deployment.Log
	earliest := func() time.Time {
		at, err := eventlog.Earliest(w.ctx, w.JetStream, w.Catalog, log)
		require.NoError(t, err)
		return at
	}
	created := earliest()
	assert.WithinRange(t, created, before, time.Now())

	number := log.LaneOf(partitionOf("a"))
	lane := eventlog.Lane(w.JetStream, log, number)
	w.put("a", `{"v":1}`)
	w.awaitLog("f")
	first, err := lane.End(w.ctx)
	require.NoError(t, err)
	w.put("a", `{"v":2}`)
	w.wait("f")
	second, err := lane.End(w.ctx)
	require.NoError(t, err)
	assert.Equal(t, created, earliest())

	require.NoError(t, eventlog.TrimLane(w.ctx, w.JetStream, w.Catalog, log, number, first.Seq))
	assert.Equal(t, first.Time+1, earliest().UnixNano())
	require.NoError(t, eventlog.TrimLane(w.ctx, w.JetStream, w.Catalog, log, number, second.Seq))
	assert.Equal(t, second.Time+1, earliest().UnixNano(), "an empty lane")
}
