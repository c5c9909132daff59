package couchbase

import (
	"errors"
	"testing"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
)

// These are answers of a real cluster that the sandbox never gives.
func TestOnlyHopelessRequestsAreRefused(t *testing.T) {
	answer := func(status memd.StatusCode, cause error) error {
		return translate(&gocbcore.KeyValueError{StatusCode: status, InnerError: cause})
	}
	for name, err := range map[string]error{
		"LCB_ERR_DURABILITY_LEVEL_NOT_AVAILABLE": answer(memd.StatusDurabilityInvalidLevel, gocbcore.ErrDurabilityLevelNotAvailable),
		"LCB_ERR_SUBDOC_XATTR_INVALID_KEY_COMBO": answer(memd.StatusSubDocXattrInvalidKeyCombo, gocbcore.ErrMemdSubDocXattrInvalidKeyCombo),
		"LCB_ERR_INVALID_ARGUMENT":               answer(memd.StatusSubDocBadCombo, gocbcore.ErrMemdSubDocBadCombo),
	} {
		refusal, ok := errors.AsType[*store.Refusal](err)
		require.True(t, ok, name)
		assert.Equal(t, name, refusal.Name)
	}
	assert.ErrorIs(t, answer(memd.StatusSyncWriteAmbiguous, gocbcore.ErrDurabilityAmbiguous), store.ErrUnavailable)
	assert.ErrorIs(t, answer(memd.StatusSyncWriteInProgress, gocbcore.ErrDurableWriteInProgress), store.ErrUnavailable)
	assert.ErrorIs(t, answer(memd.StatusLocked, gocbcore.ErrDocumentLocked), store.ErrUnavailable)
}
