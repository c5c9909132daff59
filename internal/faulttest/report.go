package faulttest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Totals count a history.
type Totals struct {
	Faults, WorkerExits, Writes, Lost, Runs, Repeats, Firings, Cancelled, Letters, Waits int
}

// Totals must follow Check, which puts the runs in order.
func (h *History) Totals() (t Totals) {
	count := func(total *int, holds bool) {
		if holds {
			*total++
		}
	}
	for _, f := range h.Faults {
		count(&t.Faults, f.Kind != exited)
		count(&t.WorkerExits, f.Kind == exited)
	}
	for _, s := range h.Keys {
		t.Writes, t.Runs, t.Firings, t.Letters = t.Writes+len(s.Writes), t.Runs+len(s.Runs), t.Firings+len(s.Firings), t.Letters+len(s.Letters)
		for _, w := range s.Writes {
			count(&t.Lost, w.Lost != 0)
		}
		seen := map[int]bool{}
		for _, r := range s.Runs {
			count(&t.Repeats, seen[r.Version])
			count(&t.Cancelled, r.Cancelled)
			seen[r.Version] = true
		}
	}
	for _, waits := range h.Waits {
		t.Waits += len(waits)
	}
	return t
}

// Schedule lists the faults in order, a line each.
func (h *History) Schedule() string {
	var text strings.Builder
	for _, f := range slices.SortedFunc(slices.Values(h.Faults), func(a, b *Fault) int { return cmp.Compare(a.Began, b.Began) }) {
		fmt.Fprintln(&text, "   ", f)
	}
	return text.String()
}

// Explain tells of the first few violations of each promise, with their keys' stories.
func (h *History) Explain(violations []Violation) string {
	const shown = 3
	var text strings.Builder
	counts := map[int]int{}
	for _, v := range violations {
		if counts[v.Promise]++; counts[v.Promise] <= shown {
			fmt.Fprintf(&text, "%s\n%s", v, h.Keys[v.Key].Around(v.At))
		}
	}
	for _, promise := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "violations of promise %d: %d\n", promise, counts[promise])
	}
	return text.String()
}
