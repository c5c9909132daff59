// Package faulttest breaks a cluster while an application writes, and then checks promises 1 to 5
// of docs/guarantees.md against what was written and what the handlers saw.
package faulttest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Time is Unix milliseconds, on the clock that the test and the handlers share.
type Time int64

func now() Time { return Time(time.Now().UnixMilli()) }

func (t Time) String() string { return time.UnixMilli(int64(t)).Format("15:04:05.000") }

// The start of a key says what the handlers do with its document.
const (
	// mirrored documents are copied to another keyspace.
	mirrored = "copy"
	// enriched documents are written back.
	enriched = "order"
	// timed documents arm a timer, which their deletion cancels.
	timed = "alarm"
)

// The functions.
const mirror, enrich = "mirror", "enrich"

func functionOf(key string) string {
	if strings.HasPrefix(key, mirrored) {
		return mirror
	}
	return enrich
}

// History is all that the checker knows.
type History struct {
	Keys   map[string]*Story
	Faults []*Fault
	// Waits are the calls of "function wait" that succeeded, by function, in order.
	Waits map[string][]Span
}

// Span is a stretch of time.
type Span struct{ Began, Ended Time }

// Story is what happened to one key.
type Story struct {
	// Writes are the application's. Writes[i] has version i+1.
	Writes  []Write
	Runs    []*Run
	Firings []Firing
	// Letters are the versions that have dead letters.
	Letters []int
	// Final and Copy are the document at the end, in the source and in the mirror.
	Final, Copy Document
}

// Document is the zero value if there is none.
type Document struct {
	Version int `json:"v"`
	// Enriched is the version that a handler had when it wrote the document back.
	Enriched int `json:"enriched,omitempty"`
	// Fail makes the handler throw, and Slow makes it wait so many milliseconds.
	Fail bool `json:"fail,omitempty"`
	Slow int  `json:"slow,omitempty"`
	// Delay is the milliseconds from the handler's start to its timer.
	Delay int `json:"delay,omitempty"`
}

// Write is one version of a document.
type Write struct {
	Span
	Document
	Delete bool
	CAS    string
	// Found is the version that the source held just before, or 0.
	Found int
	// Lost is when a failover undid it, or 0.
	Lost Time
}

// Run is one invocation of OnUpdate or OnDelete. Its times are the handler's, taken before a call that a
// worker makes only while it holds its lease: so a report that lands late is still put in its place.
type Run struct {
	// Ended is 0 if the handler did not get to its last line.
	Span
	ID string
	// Document is what OnUpdate was given. The checker finds the version of a deletion.
	Document
	Delete bool
	CAS    string
	// Cancelled is what cancelTimer returned.
	Cancelled bool
}

// Firing is the start of a timer's callback.
type Firing struct {
	At Time
	// ArmedBy is the id of the run that created this version of the timer.
	ArmedBy string
}

// Fault is one that the test caused, or the exit of a worker that a consumer reported.
type Fault struct {
	Span
	Kind, Target string
	Effect       Effect
	// Since is the time that a failover or a power cut went back to.
	Since Time
	// Affects, unless nil, reports the only keys that the fault can touch.
	Affects func(key string) bool
}

// Effect is what a fault can excuse.
type Effect int

const (
	// Delays excuses nothing.
	Delays Effect = iota
	// BreaksFeed can make the producer start again inside a snapshot.
	BreaksFeed
	// KillsWorkers ends them at some moment of the fault.
	KillsWorkers
	// FreezesWorkers is like KillsWorkers, but calls that they had begun land at its end.
	FreezesWorkers
	// RewindsSource is a failover.
	RewindsSource
	// RewindsNATS is a power cut of every node.
	RewindsNATS
)

func (f *Fault) String() string {
	text := fmt.Sprintf("%s to %s %s %s", f.Began, f.Ended, f.Kind, f.Target)
	if f.Since != 0 {
		text += fmt.Sprint(", back to ", f.Since)
	}
	return text
}

func (h *History) story(key string) *Story {
	if h.Keys[key] == nil {
		h.Keys[key] = &Story{}
	}
	return h.Keys[key]
}

// Around tells what happened to the key shortly before a time, and just after.
func (s *Story) Around(at Time) string {
	type line struct {
		at   Time
		text string
	}
	var lines []line
	add := func(at Time, format string, args ...any) {
		lines = append(lines, line{at, fmt.Sprintf(format, args...)})
	}
	for _, w := range s.Writes {
		add(w.Began, "written  %+v delete=%t over v%d", w.Document, w.Delete, w.Found)
		if w.Lost != 0 {
			add(w.Lost, "lost     v%d", w.Version)
		}
	}
	for _, r := range s.Runs {
		end := "unfinished"
		if r.Ended != 0 {
			end = fmt.Sprint("until ", r.Ended)
		}
		add(r.Began, "ran      %+v delete=%t cancelled=%t %s, as %s", r.Document, r.Delete, r.Cancelled, end, r.ID)
	}
	for _, f := range s.Firings {
		add(f.At, "fired    the timer of %s", f.ArmedBy)
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.at, b.at) })
	middle, _ := slices.BinarySearchFunc(lines, at, func(l line, at Time) int { return cmp.Compare(l.at, at) })
	var text strings.Builder
	for _, l := range lines[max(0, middle-30):min(len(lines), middle+10)] {
		fmt.Fprintln(&text, "   ", l.at, l.text)
	}
	fmt.Fprintf(&text, "    at the end: source %+v, mirror %+v, dead letters %v\n", s.Final, s.Copy, s.Letters)
	return text.String()
}
