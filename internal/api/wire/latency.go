package wire

import "millrace/schema"

// Latency is in microseconds. The percentiles are those of Handlers, and 0 if that is empty.
type Latency struct {
	Percentiles map[string]int64 `json:"latency_percentile_stats"`
	Handlers    schema.Latency   `json:"latency_stats"`
	Curl        schema.Latency   `json:"curl_latency_stats"`
}
