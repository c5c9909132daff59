package deployment

import (
	"context"
	"errors"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/store"
	"millrace/schema"
)

// Progress is how a deployment is doing.
type Progress struct {
	// Lanes are the last checkpoints, up to a second old, and Counters are theirs.
	Lanes    []schema.LaneRecord
	Counters schema.Counters
	// Lateness is that of the timers that have fired.
	Lateness schema.Lateness
	Workers  []schema.Heartbeat
	Findings schema.Findings
	// Problems hold something up now, or ended a transition. Warnings tell of history that is gone, or of calls that cannot succeed.
	Problems, Warnings []string
}

// Progress has only findings for a function that is not deployed.
func (m *Manager) Progress(ctx context.Context, record *schema.FunctionRecord) (Progress, error) {
	findings := m.Diagnose(record)
	p := Progress{Counters: schema.Counters{}, Findings: findings, Problems: findings.Problems()}
	deployment := record.Deployment
	if deployment == nil || deployment.Log == nil {
		return p, nil
	}
	var err error
	if p.Lanes, err = m.lanes(ctx, deployment); err != nil {
		return p, err
	}
	for _, lane := range p.Lanes {
		p.Counters.Add(lane.Counters)
	}
	if deployment.Timers {
		stats, err := m.Catalog.TimerStats().Get(ctx, deployment.ID)
		if err != nil && !errors.Is(err, catalog.ErrNotFound) {
			return p, err
		}
		p.Counters.Add(stats.Value.Counters)
		p.Lateness = stats.Value.Lateness
	}
	if p.Workers, err = m.workers(ctx, deployment); err != nil {
		return p, err
	}
	p.Warnings, err = m.warnings(ctx, deployment)
	p.Warnings = append(p.Warnings, findings.Warnings()...)
	return p, err
}

// warnings returns those that are stored against a deployment, which may be nil, and its log.
func (m *Manager) warnings(ctx context.Context, deployment *schema.Deployment) (texts []string, err error) {
	if deployment == nil || deployment.Log == nil {
		return nil, nil
	}
	for _, id := range []string{deployment.ID, deployment.Log.ID} {
		warnings, err := values(m.Catalog.Warnings.List(ctx, catalog.Under(id)))
		if err != nil {
			return nil, err
		}
		for _, warning := range warnings {
			texts = append(texts, warning.Time.Format(time.RFC3339)+": "+warning.Text)
		}
	}
	return texts, nil
}

// ReplayFrom returns how far back the function's log reaches, or zero if it has none.
func (m *Manager) ReplayFrom(ctx context.Context, record *schema.FunctionRecord) (time.Time, error) {
	if record.Deployment == nil || record.Deployment.Log == nil {
		return time.Time{}, nil
	}
	return eventlog.Earliest(ctx, m.JetStream, m.Catalog, *record.Deployment.Log)
}

func (m *Manager) lastChanges(ctx context.Context, log schema.Log) ([]uint64, error) {
	source, err := store.SourceOf(ctx, m.Store, log)
	if err != nil {
		return nil, err
	}
	return source.LastChanges(ctx)
}
