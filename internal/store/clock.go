package store

import "time"

// ClockOf returns the clock of stores that keep a time of their own, as a test's do, and otherwise time.Now.
func ClockOf(stores any) func() time.Time {
	if s, ok := stores.(interface{ Now() time.Time }); ok {
		return s.Now
	}
	return time.Now
}
