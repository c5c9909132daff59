package metrics

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"millrace/internal/deployment"
	"millrace/schema"
)

var (
	functionState   = gauge("millrace_function_state", "1 for the state that a function is in.", "function", "state")
	functionStalled = gauge("millrace_function_stalled", "Whether the function's work should advance and does not.", "function")
	functionProblem = gauge("millrace_function_stopped", "Whether millrace has stopped the function, or given up starting it.", "function")
	lagEvents       = gauge("millrace_function_lag_events", "Changes between the function's checkpoints and its source, at most.", "function")
	lagSeconds      = gauge("millrace_function_lag_seconds", "How long the oldest change that is not checkpointed has waited, at least.", "function")
	events          = counter("millrace_function_events_total", "Events and timers whose handlers have finished.", "function", "handler", "result")
	lanes           = gauge("millrace_function_lanes", "The function's lanes.", "function")
	lanesOwned      = gauge("millrace_function_lanes_owned", "The lanes that a consumer's live worker holds.", "function", "consumer")
	lanesCatchingUp = gauge("millrace_function_lanes_catching_up", "The lanes that read from the source, and not from the log.", "function")
	restarts        = counter("millrace_function_worker_restarts_total", "Workers that have died since the last deploy or resume.", "function", "consumer")
	deadLetters     = gauge("millrace_function_dead_letters", "Failed events that wait for a retry or a drop.", "function")
	timersPending   = gauge("millrace_function_timers_pending", "Timers that have yet to fire.", "function")
	timerLateness   = prometheus.NewDesc("millrace_function_timer_lateness_seconds", "How late timers' callbacks began.", []string{"function"}, nil)

	totals = map[schema.Counter]metric{
		schema.Timeouts:     counter("millrace_function_timeouts_total", "Handlers that passed execution_timeout.", "function"),
		schema.Retries:      counter("millrace_function_retries_total", "Attempts that retry_count has added.", "function"),
		schema.GuardDropped: counter("millrace_function_guard_dropped_total", "Write-backs dropped because the document had moved on.", "function"),
	}
	outcomes = map[schema.Counter][2]string{
		schema.UpdateSuccess: {"update", "success"}, schema.UpdateFailure: {"update", "failure"},
		schema.DeleteSuccess: {"delete", "success"}, schema.DeleteFailure: {"delete", "failure"},
		schema.TimerSuccess: {"timer", "success"}, schema.TimerFailure: {"timer", "failure"},
	}
	// latenessBounds are in seconds.
	latenessBounds = []float64{0.01, 0.05, 0.25, 1, 5, 30, 120, 600, 3600}
)

// countersOf is nil if a part is unknown, since the rest would look like a reset.
func countersOf(f *deployment.FunctionReadings) schema.Counters {
	if f.Counters == nil || f.Record.Deployment.Timers && f.Timers == nil {
		return nil
	}
	all := schema.Counters{}
	if all.Add(f.Counters); f.Timers != nil {
		all.Add(f.Timers.Counters)
	}
	return all
}

func addFunction(out samples, f *deployment.FunctionReadings) {
	out.add(functionState, 1, f.Name, string(f.Record.State))
	out.add(functionProblem, oneIf(f.Record.Problem != ""), f.Name)
	if f.Backlog != nil {
		out.add(lagEvents, float64(*f.Backlog), f.Name)
	}
	if f.Lag != nil {
		out.add(lagSeconds, f.Lag.Seconds(), f.Name)
	}
	if f.DeadLetters != nil {
		out.add(deadLetters, float64(*f.DeadLetters), f.Name)
	}
	if f.PendingTimers != nil {
		out.add(timersPending, float64(*f.PendingTimers), f.Name)
	}
	if f.Timers != nil {
		out <- latenessOf(f.Name, f.Timers.Lateness)
	}
	if counters := countersOf(f); counters != nil {
		for name, labels := range outcomes {
			out.add(events, float64(counters[name]), f.Name, labels[0], labels[1])
		}
		for name, total := range totals {
			out.add(total, float64(counters[name]), f.Name)
		}
	}
	if f.Lanes != nil {
		addLanes(out, f)
	}
}

func addLanes(out samples, f *deployment.FunctionReadings) {
	held, catchingUp := map[string]int{}, 0
	for _, lane := range f.Lanes {
		if held[lane.Owner]++; lane.Behind || lane.CatchUp != nil {
			catchingUp++
		}
	}
	out.add(lanes, float64(len(f.Lanes)), f.Name)
	out.add(lanesCatchingUp, float64(catchingUp), f.Name)
	// A worker's heartbeat can outlast the start of its successor.
	owned, deaths := map[string]int{}, map[string]int{}
	for id, worker := range f.Workers {
		consumer := cmp.Or(worker.Consumer, id)
		owned[consumer], deaths[consumer] = owned[consumer]+held[id], max(deaths[consumer], worker.Deaths)
	}
	for consumer := range owned {
		out.add(lanesOwned, float64(owned[consumer]), f.Name, consumer)
		out.add(restarts, float64(deaths[consumer]), f.Name, consumer)
	}
}

func latenessOf(function string, lateness schema.Lateness) prometheus.Metric {
	var count uint64
	var sum float64
	buckets := map[float64]uint64{}
	for _, bound := range latenessBounds {
		buckets[bound] = 0
	}
	for milliseconds, callbacks := range lateness {
		seconds := float64(milliseconds) / 1000
		count, sum = count+callbacks, sum+seconds*float64(callbacks)
		for _, bound := range latenessBounds {
			if seconds <= bound {
				buckets[bound] += callbacks
			}
		}
	}
	histogram, err := prometheus.NewConstHistogram(timerLateness, count, sum, buckets, function)
	if err != nil {
		return prometheus.NewInvalidMetric(timerLateness, err)
	}
	return histogram
}
