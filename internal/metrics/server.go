package metrics

import (
	"millrace/internal/api/wire"
	"millrace/internal/deployment"
	"millrace/schema"
)

var (
	jetStreamUp  = gauge("millrace_jetstream_up", "Whether JetStream is working. If not, only this and millrace_ready are served.")
	ready        = gauge("millrace_ready", "Whether nothing is stalled, as /readyz says.")
	services     = gauge("millrace_services", "Copies of a service that are alive.", "service")
	sourceUp     = gauge("millrace_source_up", "Whether a source answered. If not, its functions have no lag.", "source")
	storageUp    = gauge("millrace_storage_up", "Whether the streams were measured in time. If not, sizes and dead letters are left out.")
	storageBytes = gauge("millrace_storage_bytes", "All that JetStream holds.")
	budgetBytes  = gauge("millrace_storage_budget_bytes", "The storage budget.")
	logBytes     = gauge("millrace_log_bytes", "The size of a source's log.", "source")
	replayFrom   = gauge("millrace_log_replay_from_timestamp_seconds", "The earliest time that a replay can start at.", "source")
	queueBytes   = gauge("millrace_function_queue_bytes", "The size of a function's catch-up queues.", "function")
	letterBytes  = gauge("millrace_function_dead_letter_bytes", "The size of a function's dead letters. At 1 GiB the function waits.", "function")
)

// Millrace is the page of our own metrics.
func Millrace(out samples, r *deployment.Readings) {
	stalled := map[string]bool{}
	for _, finding := range r.Findings {
		if finding.Severity == schema.Stalled {
			stalled[finding.Function] = true
		}
	}
	out.add(jetStreamUp, oneIf(!r.Outage))
	out.add(ready, oneIf(len(stalled) == 0))
	if r.Outage {
		return
	}
	for service, copies := range r.Services {
		out.add(services, float64(copies), string(service))
	}
	for source, answered := range r.Sources {
		out.add(sourceUp, oneIf(answered), source)
	}
	if out.add(storageUp, oneIf(r.Storage != nil)); r.Storage != nil {
		addStorage(out, r.Storage)
	}
	for _, f := range r.Functions {
		// A stall with no function is a missing service, which holds up every one that runs.
		out.add(functionStalled, oneIf(stalled[f.Name] || stalled[""] && f.Record.WantsWorkers()), f.Name)
		addFunction(out, f)
	}
}

func addStorage(out samples, usage *wire.Storage) {
	out.add(storageBytes, float64(usage.Bytes))
	out.add(budgetBytes, float64(usage.Budget))
	// A source that has been replaced has two logs for a while.
	logs := map[string]wire.LogUsage{}
	for _, log := range usage.Logs {
		other := logs[log.Source]
		if log.Bytes += other.Bytes; other.ReplayFrom.After(log.ReplayFrom) {
			log.ReplayFrom = other.ReplayFrom
		}
		logs[log.Source] = log
	}
	for source, log := range logs {
		out.add(logBytes, float64(log.Bytes), source)
		out.add(replayFrom, float64(log.ReplayFrom.UnixMilli())/1000, source)
	}
	for _, f := range usage.Functions {
		out.add(queueBytes, float64(f.QueueBytes), f.Name)
		out.add(letterBytes, float64(f.DeadLetterBytes), f.Name)
	}
}
