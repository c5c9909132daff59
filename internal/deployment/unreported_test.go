package deployment

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDeathsBeforeAResumeAreNoStall(t *testing.T) {
	died := time.Now().Add(-time.Second)
	d := deploymentView{deaths: slices.Repeat([]time.Time{died}, manyDeaths)}
	assert.True(t, d.keepsDying(died.Add(-time.Hour)))
	assert.False(t, d.keepsDying(time.Now()))
}
