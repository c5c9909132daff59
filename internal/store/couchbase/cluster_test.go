package couchbase

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/stretchr/testify/assert"

	"millrace/internal/store"
)

// wedged is an agent whose handshake never ends, and that says so twice.
type wedged struct{ released <-chan struct{} }

func (w wedged) Close() error {
	<-w.released
	return nil
}

func (wedged) WaitUntilReady(_ time.Time, _ gocbcore.WaitUntilReadyOptions, done gocbcore.WaitUntilReadyCallback) (gocbcore.PendingOp, error) {
	done(nil, gocbcore.ErrUnambiguousTimeout)
	done(nil, gocbcore.ErrUnambiguousTimeout)
	return nil, nil
}

func TestADialFailsEvenIfItsAgentNeverCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.ErrorIs(t, new(cluster).awaitReady(t.Context(), "b", wedged{t.Context().Done()}), store.ErrUnavailable)
	})
}
