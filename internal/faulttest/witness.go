package faulttest

import (
	"encoding/json"
	"net/http"
	"regexp"
	"sync"
	"time"
)

const (
	// callbackTakes leaves time for a cancellation to meet a timer that is firing.
	callbackTakes = 150 * time.Millisecond
	// exitNoticedIn bounds the time from the end of a worker's lease to its consumer's report, on a starved machine.
	exitNoticedIn = 3000
)

// recorder builds a History. It is the endpoint to which handlers report.
type recorder struct {
	mu      sync.Mutex
	history History
	// running are the runs that have begun and not ended, by id.
	running map[string]*Run
}

func newRecorder() *recorder {
	return &recorder{history: History{Keys: map[string]*Story{}, Waits: map[string][]Span{}}, running: map[string]*Run{}}
}

func (r *recorder) with(use func(*History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	use(&r.history)
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var report struct {
		Key string
		Run
		Firing
	}
	if err := json.NewDecoder(request.Body).Decode(&report); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var takes time.Duration
	r.with(func(h *History) {
		story := h.story(report.Key)
		if report.ArmedBy != "" {
			story.Firings, takes = append(story.Firings, report.Firing), callbackTakes
		} else if report.Ended == 0 {
			story.Runs, takes = append(story.Runs, &report.Run), time.Duration(report.Slow)*time.Millisecond
			r.running[report.ID] = &report.Run
		} else if run := r.running[report.ID]; run != nil {
			run.Ended, run.Cancelled = report.Ended, report.Cancelled
			delete(r.running, report.ID)
		}
	})
	time.Sleep(takes)
}

var workerExit = regexp.MustCompile(`the worker process ended: ([^"]*).* function=(\S+)`)

// heard takes a worker's exit for a fault: one that has lost NATS for a while exits by design.
func (r *recorder) heard(process, line string) {
	if match := workerExit.FindStringSubmatch(line); match != nil {
		r.with(func(h *History) {
			h.Faults = append(h.Faults, &Fault{Span: Span{now() - exitNoticedIn, now()}, Kind: exited, Effect: KillsWorkers,
				Target: process + "/" + match[2] + ": " + match[1], Affects: func(key string) bool { return functionOf(key) == match[2] }})
		})
	}
}
