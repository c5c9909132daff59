package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Finding is one thing that is wrong. Its text stays the same for as long as it lasts.
type Finding struct {
	Severity Severity `json:"severity"`
	// Function is empty if the finding is about the server, and Lanes if it is not confined to some.
	Function string `json:"function,omitempty"`
	Lanes    []int  `json:"lanes,omitempty"`
	Cause    string `json:"cause"`
	Advice   string `json:"advice,omitempty"`
	// Outline is Cause without the key of a document, if it names one.
	Outline string `json:"-"`
}

// CannotStart comes before the error of a function whose own code has kept it from starting.
const CannotStart = "the function cannot start"

// OutlineOf returns a problem without such an error, which can say anything.
func OutlineOf(problem string) string {
	if before, _, found := strings.Cut(problem, CannotStart); found {
		return before + CannotStart + ": its error is shown only to those who may read its log"
	}
	return problem
}

// Severity says what a finding means for the work.
type Severity string

// The severities. The first two are problems.
const (
	// Stalled is work that should be advancing and is not.
	Stalled Severity = "stalled"
	// Failed holds no work up, as with a deploy that was given up.
	Failed Severity = "failed"
	Notice Severity = "warning"
)

// Summary is the lanes and the cause, as in "lanes 0-3, 7: ...". Lanes must be in order.
func (f Finding) Summary() string {
	var runs []string
	for rest := f.Lanes; len(rest) > 0; {
		length, run := 1, fmt.Sprint(rest[0])
		for ; length < len(rest) && rest[length] == rest[0]+length; length++ {
			run = fmt.Sprintf("%d-%d", rest[0], rest[length])
		}
		runs, rest = append(runs, run), rest[length:]
	}
	switch len(f.Lanes) {
	case 0:
		return f.Cause
	case 1:
		return "lane " + runs[0] + ": " + f.Cause
	}
	return "lanes " + strings.Join(runs, ", ") + ": " + f.Cause
}

// String is the function and the summary.
func (f Finding) String() string {
	if f.Function == "" {
		return f.Summary()
	}
	return "function " + f.Function + ": " + f.Summary()
}

// Findings is a diagnosis.
type Findings []Finding

// Outlined returns a copy for someone who may not see the function's documents.
func (all Findings) Outlined() Findings {
	all = slices.Clone(all)
	for i := range all {
		all[i].Cause = cmp.Or(all[i].Outline, OutlineOf(all[i].Cause))
	}
	return all
}

// Problems returns the summaries of all but the warnings.
func (all Findings) Problems() []string { return all.summaries(false) }

// Warnings returns the summaries of the warnings.
func (all Findings) Warnings() []string { return all.summaries(true) }

func (all Findings) summaries(ofWarnings bool) (texts []string) {
	for _, f := range all {
		if (f.Severity == Notice) == ofWarnings {
			texts = append(texts, f.Summary())
		}
	}
	return texts
}

// Checkup is what was looked at, and what was found.
type Checkup struct {
	Checks   []Check  `json:"checks"`
	Findings Findings `json:"findings"`
}

// Check is one part of a server. Warnings leave it OK.
type Check struct {
	Subject string `json:"subject"`
	OK      bool   `json:"ok"`
}
