package api

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/api/wire"
	"millrace/schema"
)

func TestLatenessIsSummedUpByQuantile(t *testing.T) {
	stats := timerStats(func() *int { return new(0) }, schema.Lateness{1: 49, 2: 49, 9: 1, 511: 1})
	assert.Equal(t, &wire.TimerStats{Pending: new(0), Lateness: &wire.Lateness{P50: 2, P99: 9, Max: 511}}, stats)
}
