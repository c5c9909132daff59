package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/schema"
)

// nodes is what Couchbase's clients are told: to them, millrace is one node.
const nodes = 1

func (s *server) healthRoutes() routes {
	get := func(n need, handle handler) methods { return methods{"GET": n.may(s.namingOutage(handle))} }
	return routes{
		"/api/v1/status":        get(anyUser, s.allStatus),
		"/api/v1/status/{name}": get(viewer, s.oneStatus),
		"/api/v1/stats":         get(anyUser, s.allStats),
		"/api/v1/stats/{name}":  get(viewer, s.showingStats(func(stats wire.Stats) any { return stats })),
		"/getExecutionStats":    get(viewer, s.showingStats(func(stats wire.Stats) any { return stats.Execution })),
		"/getFailureStats":      get(viewer, s.showingStats(func(stats wire.Stats) any { return stats.Failures })),
		"/getLatencyStats":      get(viewer, s.showingStats(func(stats wire.Stats) any { return stats.Handlers })),
		"/resetStatsCounters":   {"GET": manager.may(s.namingOutage(s.resetStats)).withAudit()},
		"/api/v1/health":        {"GET": viewerOfAll.may(s.checkup)},
		"/healthz":              {"GET": open(healthy), "HEAD": open(healthy)},
		"/readyz":               {"GET": open(s.ready), "HEAD": open(s.ready)},
	}
}

func (s *server) statusOf(ctx context.Context, record *schema.FunctionRecord) wire.Status {
	fn := &record.Function
	status := wire.Status{Name: fn.Name, Owner: record.Owner.Name, State: record.State, Scope: fn.Scope, Source: fn.Config.Source().String(), Held: record.Held() != "",
		Problem: strings.Join(shownTo(ctx, record, s.Deployments.Diagnose(record)).Problems(), wire.ProblemSeparator), MissingSecrets: fn.Config.MissingSecrets()}
	status.DeploymentStatus, status.ProcessingStatus = record.State.Flags()
	status.Predecessor, status.Reverted = record.TakesOverFrom(), record.Reverted()
	if access.From(ctx).MayInspect(record) != nil {
		status.Reverted = schema.OutlineOf(status.Reverted)
	}
	if rearm, err := s.Deployments.RearmProgress(ctx, record); err == nil {
		status.Rearm = rearm
	}
	switch record.State {
	case schema.Deployed:
		status.DeployedNodes = nodes
	case schema.Deploying:
		status.BootstrappingNodes = nodes
	}
	return status
}

func (s *server) oneStatus(w http.ResponseWriter, r *http.Request) error {
	record, err := s.record(r)
	if err != nil {
		return err
	}
	return reply(w, wire.OneStatus{App: s.statusOf(r.Context(), record), Nodes: nodes})
}

func (s *server) allStatus(w http.ResponseWriter, r *http.Request) error {
	apps, err := each(s, r, func(record *schema.FunctionRecord) wire.Status { return s.statusOf(r.Context(), record) })
	if err != nil {
		return err
	}
	return reply(w, wire.AllStatus{Apps: apps, Nodes: nodes})
}

func (s *server) listNames(w http.ResponseWriter, r *http.Request) error {
	for name, values := range map[string][2]string{"deployed": {"true", "false"}, "curl_binding": {"true", "false"}, "function_type": {"sbm", "notsbm"}} {
		if given := r.URL.Query().Get(name); given != "" && given != values[0] && given != values[1] {
			return wire.Errorf(wire.InvalidRequest, "%s is %q, but must be %s or %s", name, given, values[0], values[1])
		}
	}
	records, err := s.visible(r)
	if err != nil {
		return err
	}
	names := []string{}
	for _, record := range records {
		if matches(record, r.URL.Query()) {
			names = append(names, record.Function.PrintedName())
		}
	}
	return reply(w, map[string]any{"functions": names})
}

func matches(record *schema.FunctionRecord, filters url.Values) bool {
	config := &record.Function.Config
	deployed, _ := record.State.Flags()
	kind := "notsbm"
	if config.WritesSource() {
		kind = "sbm"
	}
	for name, value := range map[string]string{
		"deployed":          strconv.FormatBool(deployed),
		"source_bucket":     config.SourceBucket,
		"source_scope":      config.SourceScope,
		"source_collection": config.SourceCollection,
		"function_type":     kind,
		"curl_binding":      strconv.FormatBool(len(config.URLs) > 0),
	} {
		if wanted := filters.Get(name); wanted != "" && wanted != value {
			return false
		}
	}
	return true
}
