package postgres

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A trigger that rewrites keys fails every COPY of rows that exist, and each failure is in the server's log.
func TestCopiesThatKeepFailingGrowRare(t *testing.T) {
	var record copyRecord
	for range 100 {
		record.note(0, true)
	}
	assert.WithinRange(t, record.pausedUntil, time.Now().Add(time.Minute), time.Now().Add(time.Hour))
}
