package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/eventlog"
	"millrace/schema"
)

// A worker whose cluster map lags behind the producer's asks the old node, which knows nothing of the new history.
func TestFramesOfAHistoryThatTheSourceDoesNotListYetAreNotSkipped(t *testing.T) {
	w := start(t)
	w.deploy("f", logCode)
	w.Wait("f")
	w.awaitLog("f")
	w.Producer.Stop()
	log := *w.Record("f").Deployment.Log
	ends, err := eventlog.Ends(w.Ctx, w.JetStream, w.Catalog, log, 0)
	require.NoError(t, err)
	branch := schema.PositionAt(ends[0].Position.History+1, ends[0].Position.Seq)
	_, err = eventlog.Lane(w.JetStream, log, 0).Append(w.Ctx, &schema.Frame{Span: schema.Span{From: branch, To: branch}}, ends[0].Seq)
	require.NoError(t, err)
	w.awaitProblem("f", "has yet to hear of a failover")

	// Here it is the log that was wrong, and the producer mends it.
	w.Producer.Start()
	w.put(neighbours(0, 1)[0], `{}`)
	assert.EqualValues(t, 1, w.Wait("f")[schema.UpdateSuccess])
}
