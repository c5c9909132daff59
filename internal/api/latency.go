package api

import (
	"strconv"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// latencyOf sums what the live workers have timed.
func latencyOf(workers []schema.Heartbeat) wire.Latency {
	sum := schema.Latencies{Handlers: schema.Latency{}, Curl: schema.Latency{}}
	for _, worker := range workers {
		sum.Add(worker.Latencies)
	}
	latency := wire.Latency{Percentiles: map[string]int64{}, Handlers: sum.Handlers, Curl: sum.Curl}
	for _, percent := range []int{50, 80, 90, 95, 99, 100} {
		latency.Percentiles[strconv.Itoa(percent)] = sum.Handlers.Quantile(float64(percent) / 100)
	}
	return latency
}
