package metrics

import (
	"millrace/internal/deployment"
	"millrace/schema"
)

const couchbaseLabel = "functionName"

var (
	couchbaseRestarts = counter("eventing_worker_restart_count", "Workers that have died, of the functions that are running.")
	couchbaseBacklog  = gauge("eventing_dcp_backlog", "As millrace_function_lag_events.", couchbaseLabel)
	couchbaseSpawns   = counter("eventing_worker_spawn_counter", "Workers that have been started in place of one that died.", couchbaseLabel)
	// couchbaseCounters has the counters that each metric sums.
	couchbaseCounters = map[metric][]schema.Counter{
		couchbaseCounter("dcp_mutations_msg_counter"): {schema.MutationsSent},
		couchbaseCounter("dcp_delete_msg_counter"):    {schema.DeletionsSent, schema.ExpiriesSent},
	}
)

func couchbaseCounter(name schema.Counter) metric {
	return counter("eventing_"+string(name), "As in Couchbase Eventing.", couchbaseLabel)
}

func init() {
	for _, name := range []schema.Counter{
		schema.MutationsSent, schema.DeletionsSent, schema.ExpiriesSent, schema.MutationsSuppressed, schema.DeletionsSuppressed,
		schema.UpdateSuccess, schema.UpdateFailure, schema.DeleteSuccess, schema.DeleteFailure, schema.Timeouts,
		schema.BucketOpFailures, schema.CASMismatches, schema.QueryFailures, schema.AnalyticsFailures, schema.SearchFailures, schema.CursorFailures,
		schema.TimersCreated, schema.TimersCancelled, schema.TimersSent, schema.TimerSuccess, schema.TimerFailure,
		schema.TimerCallbackMissing, schema.TimerContextTooLarge,
	} {
		couchbaseCounters[couchbaseCounter(name)] = []schema.Counter{name}
	}
}

func deathsOf(f *deployment.FunctionReadings) (deaths float64) {
	for _, worker := range f.Workers {
		deaths += float64(worker.Deaths)
	}
	return deaths
}

// CouchbaseLow is the page of /_prometheusMetrics.
func CouchbaseLow(out samples, r *deployment.Readings) {
	var deaths float64
	for _, f := range r.Functions {
		deaths += deathsOf(f)
	}
	if !r.Outage {
		out.add(couchbaseRestarts, deaths)
	}
}

// CouchbaseHigh is the page of /_prometheusMetricsHigh.
func CouchbaseHigh(out samples, r *deployment.Readings) {
	for _, f := range r.Functions {
		if f.Backlog != nil {
			out.add(couchbaseBacklog, float64(*f.Backlog), f.Name)
		}
		counters := countersOf(f)
		if counters == nil {
			continue
		}
		out.add(couchbaseSpawns, deathsOf(f), f.Name)
		for m, names := range couchbaseCounters {
			var sum uint64
			for _, name := range names {
				sum += counters[name]
			}
			out.add(m, float64(sum), f.Name)
		}
	}
}
