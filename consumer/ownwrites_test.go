package consumer

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/internal/trouble"
	"millrace/schema"
)

func TestALogThatWaitsForAStandbyIsNotTakenForFull(t *testing.T) {
	log := schema.Log{ID: "log"}
	producers := func(id string, cause error) []catalog.Entry[schema.ServiceHeartbeat] {
		return []catalog.Entry[schema.ServiceHeartbeat]{
			{Value: schema.ServiceHeartbeat{Service: schema.Producer}},
			{Value: schema.ServiceHeartbeat{Service: schema.Producer, Troubles: map[string][]schema.Trouble{id: {trouble.Of("", cause)}}}},
		}
	}
	assert.False(t, mayBeFull(log, nil))
	assert.False(t, mayBeFull(log, producers(log.ID, store.ErrCommitUnseen)))
	assert.True(t, mayBeFull(log, producers("another", store.ErrCommitUnseen)))
	assert.True(t, mayBeFull(log, producers(log.ID, errors.New("the log is full"))))
}
