// Package storage keeps what millrace stores within its limits: a log's window and
// size, the budget for all streams, and the room left on the disk.
package storage

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"millrace/internal/usertext"
)

const (
	minLogSize = 64 << 10
	minBudget  = 1 << 20
	// maxDefaultBudget leaves room for four logs of the default size.
	maxDefaultBudget = 16 << 30
)

// Limits are what a user has set. Zero stands for the default.
type Limits struct {
	Window          time.Duration
	LogSize, Budget uint64
}

// Or fills in from other what is not set.
func (l Limits) Or(other Limits) Limits {
	return Limits{cmp.Or(l.Window, other.Window), cmp.Or(l.LogSize, other.LogSize), cmp.Or(l.Budget, other.Budget)}
}

// SetWindow reads a duration of Go's, or a number of days.
func (l *Limits) SetWindow(text string) error {
	window, err := usertext.ParseDuration(text)
	if err != nil || window < time.Second {
		return errors.New("it must be a duration of at least 1s, such as 90m, 24h or 7d")
	}
	l.Window = window
	return nil
}

// SetLogSize reads a size with its unit.
func (l *Limits) SetLogSize(text string) (err error) {
	l.LogSize, err = ParseSize(text, minLogSize)
	return err
}

// SetBudget reads a size with its unit.
func (l *Limits) SetBudget(text string) (err error) {
	l.Budget, err = ParseSize(text, minBudget)
	return err
}

// ParseSize reads a size with its unit.
func ParseSize(text string, least uint64) (uint64, error) {
	size, err := humanize.ParseBytes(text)
	// ParseBytes would take 1,5GB for 15GB.
	if err != nil || size < least || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("it must be a size of at least %s, such as 500MB or 4GiB", humanize.IBytes(least))
	}
	return size, nil
}

// over is how far used lies above limit.
func over(used, limit uint64) uint64 { return used - min(used, limit) }

// headroom is what a trim frees beyond the excess, so that the next one is not due at once.
func headroom(limit uint64) uint64 { return limit / 10 }
