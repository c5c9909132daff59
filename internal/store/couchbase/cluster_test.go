package couchbase

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/stretchr/testify/assert"

	"millrace/internal/store"
)

// wedged is an agent whose handshake never ends.
type wedged struct{ released <-chan struct{} }

func (w wedged) Close() error {
	<-w.released
	return nil
}

func (wedged) WaitUntilReady(time.Time, gocbcore.WaitUntilReadyOptions, gocbcore.WaitUntilReadyCallback) (gocbcore.PendingOp, error) {
	return nil, gocbcore.ErrUnambiguousTimeout
}

func TestADialFailsEvenIfItsAgentNeverCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.ErrorIs(t, new(cluster).awaitReady(t.Context(), "b", wedged{t.Context().Done()}), store.ErrUnavailable)
	})
}
