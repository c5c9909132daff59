package functest

import (
	"fmt"

	"millrace/internal/usertext"
)

const (
	// A suite that runs on a server has at most maxCases. So many run at once, each in so many MiB.
	maxCases, boundedAtOnce, boundedMemory = 100, 2, 256
	// A result then has at most keptItems failures and log lines, whose texts have at most keptText bytes.
	keptItems, keptText = 20, 2 << 10
)

// Bound makes the suite fit to run beside a server's other work.
func (s *Suite) Bound() error {
	if len(s.cases) > maxCases {
		return fmt.Errorf("there are %d cases; the limit is %d", len(s.cases), maxCases)
	}
	s.bounded = true
	s.function.Settings["memory_limit"] = float64(min(s.function.Settings.Int("memory_limit"), boundedMemory))
	return nil
}

// shorten keeps nothing of a long result alive.
func (r *Result) shorten() {
	r.Logs = firstFew(r.Logs, clipped)
	r.Failures = firstFew(r.Failures, func(f Failure) Failure {
		return Failure{f.Place, clipped(f.What), clipped(f.Expected), clipped(f.Actual)}
	})
}

func firstFew[T any](all []T, shorten func(T) T) []T {
	kept := make([]T, min(len(all), keptItems))
	for i := range kept {
		kept[i] = shorten(all[i])
	}
	return kept
}

func clipped(text string) string { return usertext.Shorten(text, keptText) }
