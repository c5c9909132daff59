package timers

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/schema"
)

// replicated holds one document, and the version of it that a failover would leave.
type replicated struct {
	store.Documents
	active, replica store.Document
}

func (d *replicated) Get(context.Context, []byte) (store.Document, error) {
	return d.active, nil
}

func (d *replicated) Write(_ context.Context, w store.Write) (uint64, error) {
	d.active.Body = w.Body
	if d.active.CAS++; w.Durability != store.NotDurable {
		d.replica = d.active
	}
	return d.active.CAS, nil
}

func TestAFailoverLetsNoClaimedTimerBeCancelled(t *testing.T) {
	documents, timer := &replicated{}, &schema.Timer{Callback: "ring"}
	records := Records{documents, "d"}
	write, err := records.Creation(timer)
	require.NoError(t, err)
	cas, err := documents.Write(t.Context(), write)
	require.NoError(t, err)
	_, err = records.Claim(t.Context(), timer.ID(), timer, cas, "worker")
	require.NoError(t, err)

	documents.active = documents.replica
	cancelled, err := records.Cancel(t.Context(), timer.ID())
	require.NoError(t, err)
	assert.False(t, cancelled, "the worker is about to run it")
}
