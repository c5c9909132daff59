package consumer

import (
	"sync"
	"time"

	"millrace/schema"
)

// latencies travel with the heartbeat.
type latencies struct {
	mu sync.Mutex
	schema.Latencies
}

// note takes one of l's own histograms.
func (l *latencies) note(in *schema.Latency, took time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	in.Note(took.Microseconds())
}

func (l *latencies) look() (now schema.Latencies) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now.Add(l.Latencies)
	return now
}
