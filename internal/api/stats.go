package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/api/wire"
	"millrace/internal/deployment"
	"millrace/internal/eventlog"
	"millrace/schema"
)

// backlogPatience bounds the wait for a source, so that statistics still answer while it is down.
const backlogPatience = 2 * time.Second

// contextSizeAlias is Couchbase's other name for schema.TimerContextTooLarge.
const contextSizeAlias schema.Counter = "timer_context_size_exceeded_counter"

// The counters of each section, which show as 0 until they have counted.
var (
	executionCounters = []schema.Counter{schema.UpdateSuccess, schema.UpdateFailure, schema.DeleteSuccess, schema.DeleteFailure, schema.NoHandler,
		schema.CurlSuccesses, schema.CurlGets, schema.CurlPosts, schema.CurlPuts, schema.CurlPatches, schema.CurlDeletes, schema.CurlHeads,
		schema.TimersCreated, schema.TimersCancelled, schema.TimersSent, schema.TimerSuccess, schema.TimerFailure}
	failureCounters = []schema.Counter{schema.Timeouts, schema.BucketOpFailures, schema.DeadLetters,
		schema.CASMismatches, schema.CacheMisses, schema.QueryFailures, schema.AnalyticsFailures, schema.SearchFailures, schema.CursorFailures,
		schema.CurlFailures, schema.CurlNon200, schema.CurlTimeouts, schema.CurlTooLarge, schema.TimerCallbackMissing, schema.TimerContextTooLarge}
	// Any counter not named in this block is shown in this section too.
	processingCounters = []schema.Counter{
		schema.MutationsSent, schema.DeletionsSent, schema.ExpiriesSent,
		schema.MutationsSuppressed, schema.DeletionsSuppressed, schema.Replaced, schema.GuardDropped,
	}
)

func (s *server) showingStats(part func(wire.Stats) any) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		record, err := s.record(r)
		if err != nil {
			return err
		}
		stats, err := s.statsOf(r.Context(), &deployment.Survey{Manager: s.Deployments}, record, s.Deployments.CountTimers(r.Context(), record))
		if err != nil {
			return err
		}
		return reply(w, part(stats))
	}
}

func (s *server) allStats(w http.ResponseWriter, r *http.Request) error {
	records, err := s.visible(r)
	if err != nil {
		return err
	}
	all := make([]wire.Stats, len(records))
	pending := make([]deployment.PendingTimers, len(records))
	for i, record := range records {
		pending[i] = s.Deployments.CountTimers(r.Context(), record)
	}
	survey := &deployment.Survey{Manager: s.Deployments}
	var group errgroup.Group
	group.SetLimit(16)
	for i, record := range records {
		group.Go(func() (err error) {
			all[i], err = s.statsOf(r.Context(), survey, record, pending[i])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return reply(w, all)
}

func (s *server) statsOf(ctx context.Context, survey *deployment.Survey, record *schema.FunctionRecord, pending deployment.PendingTimers) (wire.Stats, error) {
	progress, err := s.Deployments.Progress(ctx, record)
	if err != nil {
		return wire.Stats{}, err
	}
	fn, rest := record.Published(), sinceReset(progress.Counters, record.Deployment)
	findings := shownTo(ctx, record, progress.Findings)
	stats := wire.Stats{
		Name: fn.Name, ID: fn.HandlerUUID, Scope: fn.Scope, Boundary: fn.Settings.Text(schema.StreamBoundary),
		Execution:  wire.ExecutionStats(take(rest, executionCounters)),
		Failures:   take(rest, failureCounters),
		Processing: take(rest, processingCounters),
		WorkerPIDs: map[string]int{},
		State:      record.State, Problems: findings.Problems(), Warnings: progress.Warnings, Findings: findings,
	}
	stats.Processing.Add(rest)
	stats.Execution["dcp_mutation_msg_counter"] = stats.Processing[schema.MutationsSent]
	stats.Execution["dcp_delete_msg_counter"] = stats.Processing[schema.DeletionsSent] + stats.Processing[schema.ExpiriesSent]
	stats.Failures[contextSizeAlias] = stats.Failures[schema.TimerContextTooLarge]
	stats.Timers = timerStats(pending, progress.Lateness)
	stats.Latency = latencyOf(progress.Workers)
	for _, worker := range progress.Workers {
		stats.WorkerPIDs[worker.Worker] = worker.PID
		stats.Limited = stats.Limited || worker.Limited
	}
	if stats.DeadLetters, err = s.Deployments.CountDeadLetters(ctx, record); err != nil {
		return wire.Stats{}, err
	}
	if stats.Rearm, err = s.Deployments.RearmProgress(ctx, record); err != nil {
		return wire.Stats{}, err
	}
	// An undeploy may have deleted the log meanwhile.
	if stats.ReplayFrom, err = survey.ReplayFrom(ctx, record); err != nil && !errors.Is(err, eventlog.ErrMissing) {
		return wire.Stats{}, err
	}

	ctx, cancel := context.WithTimeout(ctx, backlogPatience)
	defer cancel()
	if backlog, err := survey.Backlog(ctx, record, progress.Lanes); err != nil {
		stats.Problems = append(stats.Problems, "cannot measure the backlog: "+err.Error())
	} else {
		stats.Remaining = &wire.Remaining{Backlog: backlog}
	}
	return stats, nil
}

// take moves the named counters into a section of their own.
func take(from schema.Counters, names []schema.Counter) schema.Counters {
	section := schema.Counters{}
	for _, name := range names {
		section[name] = from[name]
		delete(from, name)
	}
	return section
}
