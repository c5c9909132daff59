package consumer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"sync"
	"time"

	"millrace/internal/script"
	"millrace/internal/tasks"
)

const (
	// Repeats are summed soon at first, and then less and less often.
	firstSum, slowestSum = time.Second, time.Minute
	// Past maxKinds, failures at one place in the code count as one, whatever their messages.
	maxKinds = 100
)

// failureLine is a handler's failure in the function's log.
type failureLine struct {
	Exception  string `json:"exception"`
	Function   string `json:"function"`
	ID         string `json:"id,omitempty"`
	File       string `json:"file,omitempty"`
	Line       int    `json:"line,omitempty"`
	Column     int    `json:"column,omitempty"`
	SourceLine string `json:"srcLine,omitempty"`
	Stack      string `json:"stack,omitempty"`
	// In a sum, Count failures have followed the line printed at Since, and the rest is the last of them.
	Count int       `json:"count,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// failureLog prints the first failure of each kind, and sums its repeats.
type failureLog struct {
	function string
	print    func(line []byte)
	opened   tasks.Signal

	mu    sync.Mutex
	kinds map[string]*repeats
}

type repeats struct {
	last      failureLine
	count     int
	printedAt time.Time
	interval  time.Duration
}

func newFailureLog(function string, print func(line []byte)) *failureLog {
	return &failureLog{function: function, print: print, opened: tasks.NewSignal(), kinds: map[string]*repeats{}}
}

func (f *failureLog) add(failure error, key []byte) {
	line := failureLine{Exception: failure.Error(), Function: f.function, ID: string(key)}
	if e, ok := errors.AsType[*script.Exception](failure); ok {
		line.Exception, line.Line, line.Column, line.SourceLine, line.Stack = e.Message, e.Line, e.Column, e.SourceLine, e.Stack
	}
	if line.Line != 0 {
		line.File = path.Base(f.function) + ".js"
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	kind := line.Exception + "\n" + line.Stack
	if f.kinds[kind] == nil && len(f.kinds) >= maxKinds {
		kind = fmt.Sprint(line.Line, line.Column)
	}
	if seen := f.kinds[kind]; seen != nil {
		seen.last, seen.count = line, seen.count+1
		return
	}
	f.kinds[kind] = &repeats{printedAt: time.Now(), interval: firstSum}
	f.opened.Raise()
	f.write(line)
}

func (f *failureLog) write(line failureLine) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(line) // Strings, numbers and the present time always encode.
	f.print(bytes.TrimSuffix(text.Bytes(), []byte("\n")))
}

// run prints sums as they fall due, until ctx ends.
func (f *failureLog) run(ctx context.Context) {
	for f.opened.Wait(ctx) == nil {
		for open := true; open && tasks.Sleep(ctx, firstSum/4) == nil; {
			open = f.sum(time.Now(), false)
		}
	}
}

// sum prints the sums that are due, or all of them. A kind that has not been
// repeated for slowestSum is forgotten. It reports whether any are left.
func (f *failureLog) sum(now time.Time, all bool) (open bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for kind, seen := range f.kinds {
		switch {
		case !all && now.Sub(seen.printedAt) < seen.interval:
		case seen.count > 0:
			seen.last.Count, seen.last.Since = seen.count, seen.printedAt.Truncate(time.Millisecond)
			f.write(seen.last)
			*seen = repeats{printedAt: now, interval: min(2*seen.interval, slowestSum)}
		case now.Sub(seen.printedAt) >= slowestSum:
			delete(f.kinds, kind)
		}
	}
	return len(f.kinds) > 0
}
