package schema

// Latency counts calls by their microseconds, in the bins of Lateness.
type Latency = Lateness

// Latencies is what a worker has timed since it started.
type Latencies struct {
	// Handlers is a sample: the first invocation of each batch.
	Handlers Latency `json:"handlers,omitempty"`
	Curl     Latency `json:"curl,omitempty"`
}

// Add shares nothing with other.
func (l *Latencies) Add(other Latencies) {
	for bound, count := range other.Handlers {
		l.Handlers.add(bound, count)
	}
	for bound, count := range other.Curl {
		l.Curl.add(bound, count)
	}
}
