package api

import (
	"net/http"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/schema"
)

// resetStats notes where the counters stand. They go on counting, since checkpoints and metrics rely on that.
func (s *server) resetStats(w http.ResponseWriter, r *http.Request) error {
	// Couchbase makes this change with a GET, which another site's page can send.
	asChange := r.Clone(r.Context())
	asChange.Method = http.MethodPost
	if err := s.crossOrigin.Check(asChange); err != nil {
		return wire.NewError(wire.Forbidden, err.Error())
	}
	if _, err := s.record(r); err != nil {
		return err
	}
	_, err := s.Catalog.Functions.Modify(r.Context(), catalog.TextKey(nameOf(r)), func(record *schema.FunctionRecord, _ bool) error {
		if record.Deployment == nil {
			return wire.Errorf(wire.NotDeployed, "function %s is undeployed, so it has no counters", nameOf(r))
		}
		progress, err := s.Deployments.Progress(r.Context(), record)
		record.Deployment.CountedBefore = progress.Counters
		return err
	})
	return acknowledge(w, err, "Function: %s counters reset", nameOf(r))
}

// sinceReset returns a copy.
func sinceReset(counters schema.Counters, deployment *schema.Deployment) schema.Counters {
	since := schema.Counters{}
	for name, count := range counters {
		if deployment != nil {
			count -= min(count, deployment.CountedBefore[name])
		}
		since[name] = count
	}
	return since
}
