package main

import (
	"fmt"
	"slices"
	"time"
)

// cost is what one timed stretch of work took, over all processes.
type cost struct {
	// Rate is in events a second.
	Rate         float64 `json:"rate"`
	CPUPerEvent  float64 `json:"cpu_us_per_event"`
	PeakMemoryMB float64 `json:"peak_memory_mb"`
	// PeakDiskMB is the size of JetStream's files, in the cases that watch them.
	PeakDiskMB float64 `json:"peak_disk_mb,omitempty"`
}

type result struct {
	Name string `json:"name"`
	cost
	// Also are the case's other sizes or baselines.
	Also     []result `json:"also,omitempty"`
	Baseline *cost    `json:"baseline,omitempty"`
	// Ratio is the rate over the baseline's, or null for a case with no baseline.
	Ratio *float64 `json:"ratio"`
	*delays
	*rest
	Chores []chore `json:"chores,omitempty"`
}

type delays struct {
	P50 float64 `json:"p50_ms"`
	P99 float64 `json:"p99_ms"`
	Max float64 `json:"max_ms"`
}

func against(ours, baseline cost) result {
	return result{cost: ours, Baseline: &baseline, Ratio: new(ours.Rate / baseline.Rate)}
}

func (r result) named(name string) result {
	r.Name = name
	return r
}

func mean(a, b cost) cost {
	return cost{Rate: (a.Rate + b.Rate) / 2, CPUPerEvent: (a.CPUPerEvent + b.CPUPerEvent) / 2, PeakMemoryMB: max(a.PeakMemoryMB, b.PeakMemoryMB)}
}

func summarise(milliseconds []float64) *delays {
	slices.Sort(milliseconds)
	n := len(milliseconds)
	return &delays{P50: milliseconds[n/2], P99: milliseconds[n*99/100], Max: milliseconds[n-1]}
}

func inMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func (c cost) String() string {
	line := fmt.Sprintf("%9.0f/s %9.1f µs CPU/event %5.0f MB", c.Rate, c.CPUPerEvent, c.PeakMemoryMB)
	if c.PeakDiskMB > 0 {
		line += fmt.Sprintf(" %5.0f MB disk", c.PeakDiskMB)
	}
	return line
}

func (r result) String() string {
	line := fmt.Sprintf("%-17s %s", r.Name, r.cost)
	if r.rest != nil {
		line = fmt.Sprintf("%-17s %s", r.Name, r.rest)
	}
	for _, chore := range r.Chores {
		line += "\n" + chore.String()
	}
	if r.delays != nil {
		line += fmt.Sprintf("   p50 %.1f ms, p99 %.1f ms, max %.1f ms", r.P50, r.P99, r.Max)
	}
	if r.Baseline != nil {
		line += fmt.Sprintf("   ratio %.2f\n%-17s %s", *r.Ratio, "  baseline", r.Baseline)
	}
	for _, other := range r.Also {
		line += "\n" + other.named("  "+other.Name).String()
	}
	return line
}
