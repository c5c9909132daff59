package schema

import (
	"maps"
	"math/bits"
	"slices"
)

// The counters of timers.
const (
	TimersCreated        Counter = "timer_create_counter"
	TimersCancelled      Counter = "timer_cancel_counter"
	TimersSent           Counter = "timer_msg_counter"
	TimerSuccess         Counter = "timer_callback_success"
	TimerFailure         Counter = "timer_callback_failure"
	TimerCallbackMissing Counter = "timer_callback_missing_counter"
	TimerContextTooLarge Counter = "timer_context_size_exception_counter"
)

// TimerStats is what a deployment's callbacks have done. Its catalog key is the deployment's id.
type TimerStats struct {
	Counters Counters `json:"counters,omitempty"`
	Lateness Lateness `json:"lateness,omitempty"`
}

// Add adds other's counts to s.
func (s *TimerStats) Add(other TimerStats) {
	if s.Counters == nil {
		s.Counters = Counters{}
	}
	s.Counters.Add(other.Counters)
	for bound, count := range other.Lateness {
		s.Lateness.add(bound, count)
	}
}

// Lateness counts callbacks by the milliseconds that they began late, rounded up by at most an eighth.
type Lateness map[int64]uint64

// Note counts one callback.
func (l *Lateness) Note(milliseconds int64) {
	const keptBits = 4
	dropped := max(bits.Len64(uint64(milliseconds))-keptBits, 0)
	l.add(milliseconds|(1<<dropped-1), 1)
}

func (l *Lateness) add(bound int64, count uint64) {
	if *l == nil {
		*l = Lateness{}
	}
	(*l)[bound] += count
}

// Quantile returns the milliseconds within which a share of the callbacks began.
func (l Lateness) Quantile(share float64) (bound int64) {
	var all, passed uint64
	for _, count := range l {
		all += count
	}
	for _, bound = range slices.Sorted(maps.Keys(l)) {
		if passed += l[bound]; float64(passed) >= share*float64(all) {
			break
		}
	}
	return bound
}
