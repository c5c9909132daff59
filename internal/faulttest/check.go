package faulttest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const never Time = math.MaxInt64

// Violation is a broken promise.
type Violation struct {
	Promise int
	Key     string
	At      Time
	Text    string
}

func (v Violation) String() string {
	return fmt.Sprintf("promise %d, key %s, at %s: %s", v.Promise, v.Key, v.At, v.Text)
}

// Check returns the violations, earliest first. The history must end with the
// faults mended, a wait for each function, and no timer left.
func (h *History) Check() (violations []Violation) {
	for _, key := range slices.Sorted(maps.Keys(h.Keys)) {
		c := h.checkerOf(key)
		c.checkNothingSkipped()
		c.checkOrder()
		c.checkWriteBacks()
		c.checkDeadLetters()
		c.checkTimers()
		violations = append(violations, c.found...)
	}
	slices.SortStableFunc(violations, func(a, b Violation) int { return cmp.Compare(a.At, b.At) })
	return violations
}

// checker judges one key.
type checker struct {
	*Story
	key    string
	faults []*Fault
	waits  []Span
	found  []Violation
}

func (h *History) checkerOf(key string) *checker {
	c := &checker{Story: h.Keys[key], key: key, waits: h.Waits[functionOf(key)]}
	for _, f := range h.Faults {
		if f.Effect != Delays && (f.Affects == nil || f.Affects(key)) {
			c.faults = append(c.faults, f)
		}
	}
	slices.SortStableFunc(c.Runs, func(a, b *Run) int { return cmp.Compare(a.Began, b.Began) })
	slices.SortStableFunc(c.Firings, func(a, b Firing) int { return cmp.Compare(a.At, b.At) })
	last := 0
	for _, r := range c.Runs {
		if r.Delete {
			r.Version = c.deletionOf(r, last)
		}
		last = r.Version
	}
	return c
}

// deletionOf returns 0 for a deletion that nobody wrote. Where the source tells no CAS, it takes the next after last.
func (c *checker) deletionOf(r *Run, last int) (version int) {
	for _, w := range c.Writes {
		if w.Delete && w.Began <= r.Began && (w.CAS == r.CAS || w.CAS == "" && version <= last) {
			version = w.Version
		}
	}
	return version
}

func (c *checker) fail(promise int, at Time, format string, args ...any) {
	c.found = append(c.found, Violation{promise, c.key, at, fmt.Sprintf(format, args...)})
}

// surviving returns the last of the first n writes that had not been lost by a time. With none, it is a deletion.
func (c *checker) surviving(n int, at Time) Write {
	for _, w := range slices.Backward(c.Writes[:n]) {
		if w.Lost == 0 || w.Lost > at {
			return w
		}
	}
	return Write{Delete: true}
}

// held is the version that the source holds after a write, or 0.
func (w Write) held() int {
	if w.Delete {
		return 0
	}
	return w.Version
}

// confirmed returns when a wait first said that all that happened before a time was handled and checkpointed.
func (c *checker) confirmed(at Time) Time {
	i, _ := slices.BinarySearchFunc(c.waits, at+1, func(wait Span, at Time) int { return cmp.Compare(wait.Began, at) })
	if i == len(c.waits) {
		return never
	}
	return c.waits[i].Ended
}

func (c *checker) checkNothingSkipped() {
	for i, w := range c.Writes {
		by := c.confirmed(w.Ended)
		if w.Lost != 0 || i+1 < len(c.Writes) && c.Writes[i+1].Began <= by {
			continue
		}
		if !slices.ContainsFunc(c.Runs, func(r *Run) bool { return r.Version == w.Version && r.Ended != 0 && r.Ended <= by }) {
			c.fail(1, min(by, w.Ended), "v%d was the latest version, and had not been handled when a wait returned at %s", w.Version, by)
		}
	}
	if len(c.Runs) == 0 {
		return
	}
	final, last := c.surviving(len(c.Writes), never), c.Runs[len(c.Runs)-1]
	if last.Version != final.Version && (!last.Delete || !final.Delete) && !c.erasedByPowerCut(last.Version) {
		c.fail(1, last.Began, "the last version to run is v%d, and the source ends with v%d", last.Version, final.Version)
	}
	// A handler that fails leaves the copy as it was.
	if strings.HasPrefix(c.key, mirrored) && !final.Fail && c.Copy.Version != final.held() &&
		!c.erasedByPowerCut(last.Version) && !slices.ContainsFunc(c.Runs, func(r *Run) bool { return c.landsAfter(r, last.Began) }) {
		c.fail(1, last.Began, "the mirror ends with v%d, and the source with v%d", c.Copy.Version, final.held())
	}
}

func (c *checker) checkOrder() {
	for i, r := range c.Runs {
		if r.Version > len(c.Writes) || r.Version == 0 && !c.rewound(r.Began) {
			c.fail(2, r.Began, "a version ran that nobody wrote")
			continue
		}
		if i == 0 {
			continue
		}
		before := c.Runs[i-1]
		if r.Began < before.Ended && !c.leaseOutlivedNATS(r.Began) || before.Ended == 0 && !c.workerLost(before.Began, r.Began) {
			c.fail(2, r.Began, "v%d began while v%d was running", r.Version, before.Version)
		}
		// A write-back that runs is promise 3's.
		if r.Enriched == 0 && r.Version <= before.Version && !c.mayRepeat(before, r) {
			c.fail(2, r.Began, "v%d ran after v%d, and no fault explains it", r.Version, before.Version)
		}
	}
}

func (c *checker) checkWriteBacks() {
	for i, w := range c.Writes {
		if expected := c.surviving(i, w.Began).held(); w.Found != expected {
			c.fail(3, w.Began, "the application had left v%d, and found v%d", expected, w.Found)
		}
	}
	final := c.surviving(len(c.Writes), never)
	if c.Final.Version != final.held() {
		c.fail(3, final.Ended, "the application left v%d, and the source ends with v%d", final.held(), c.Final.Version)
	} else if strings.HasPrefix(c.key, enriched) && c.Final.Enriched != final.held() && !c.writeBackErased(final) {
		c.fail(3, final.Ended, "the write-back of the latest version, v%d, is missing", final.Version)
	}
	for i, r := range c.Runs {
		if r.Enriched != 0 && (i == 0 || !c.mayRepeat(c.Runs[i-1], r) && !c.feedBroke(c.Runs[i-1], r)) {
			c.fail(3, r.Began, "the function ran on its own write-back of v%d, and no fault explains it", r.Version)
		}
	}
}

func (c *checker) checkDeadLetters() {
	failed := map[int]bool{}
	for _, r := range c.Runs {
		failed[r.Version] = failed[r.Version] || r.Fail
		if !r.Fail || r.Ended == 0 || slices.Contains(c.Letters, r.Version) {
			continue
		}
		// A fault can come before the letter is stored. The event then runs again, unless it has been replaced.
		by := c.confirmed(r.Ended)
		replaced := c.surviving(len(c.Writes), never).Version != r.Version
		if !replaced || !c.workerLost(r.Began, by) && !c.powerCutUndid(r.Began, by) {
			c.fail(4, r.Began, "v%d failed, and has no dead letter", r.Version)
		}
	}
	for _, version := range c.Letters {
		if !failed[version] {
			c.fail(4, c.surviving(len(c.Writes), never).Ended, "v%d has a dead letter, and its handler did not fail", version)
		}
	}
}

func (c *checker) checkTimers() {
	if !strings.HasPrefix(c.key, timed) {
		return
	}
	for i, r := range c.Runs {
		if r.Delete {
			continue
		}
		firings := slices.DeleteFunc(slices.Clone(c.Firings), func(f Firing) bool { return f.ArmedBy != r.ID })
		for n, f := range firings {
			if due := r.Began + Time(r.Delay); f.At < due {
				c.fail(5, f.At, "the timer of %s fired %d ms early", r.ID, due-f.At)
			}
			if n > 0 && !c.workerLost(firings[n-1].At, f.At) && !c.powerCutUndid(firings[n-1].At, f.At) {
				c.fail(5, f.At, "the timer of %s fired again, and no fault explains it", r.ID)
			}
		}
		if r.Ended == 0 || slices.ContainsFunc(c.Runs[:i], func(earlier *Run) bool { return c.landsAfter(earlier, r.Began) }) {
			continue
		}
		// A cancellation that returned false changed nothing.
		next := slices.IndexFunc(c.Runs[i+1:], func(later *Run) bool { return !later.Delete || later.Cancelled || later.Ended == 0 })
		if next < 0 && len(firings) == 0 {
			c.fail(5, r.Began, "the timer of %s never fired", r.ID)
		} else if next >= 0 && c.Runs[i+1+next].Cancelled && len(firings) > 0 {
			c.fail(5, firings[0].At, "the timer of %s fired, though its cancellation returned true", r.ID)
		}
	}
}
