package deployment

import (
	"context"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/schema"
)

// Progress is how a deployment is doing.
type Progress struct {
	// Counters are those of the last checkpoints, up to a second old.
	Counters schema.Counters
	Workers  []schema.Heartbeat
	// Problems hold something up now. Warnings tell of history that is gone, or of calls that cannot succeed.
	Problems, Warnings []string
}

// Progress is zero for a function that is not deployed.
func (m *Manager) Progress(ctx context.Context, record *schema.FunctionRecord) (Progress, error) {
	p, deployment := Progress{Counters: schema.Counters{}}, record.Deployment
	if deployment == nil || deployment.Log == nil {
		return p, nil
	}
	lanes, err := m.lanes(ctx, deployment)
	if err != nil {
		return p, err
	}
	for _, lane := range lanes {
		p.Counters.Add(lane.Counters)
	}
	if p.Workers, err = m.workers(ctx, deployment); err != nil {
		return p, err
	}
	for _, worker := range p.Workers {
		if worker.Problem != "" {
			p.Problems = append(p.Problems, worker.Problem)
		}
	}
	if len(p.Workers) == 0 && record.State == schema.Deployed {
		p.Problems = append(p.Problems, "no worker is running")
	}
	for _, id := range []string{deployment.ID, deployment.Log.ID} {
		warnings, err := values(m.Catalog.Warnings.List(ctx, catalog.Under(id)))
		if err != nil {
			return p, err
		}
		for _, warning := range warnings {
			p.Warnings = append(p.Warnings, warning.Time.Format(time.RFC3339)+": "+warning.Text)
		}
	}
	return p, nil
}

// WorkerProblems returns what is holding a worker up, by deployment id.
func (m *Manager) WorkerProblems(ctx context.Context) (map[string]string, error) {
	workers, err := values(m.Catalog.Heartbeats.List(ctx, catalog.All))
	problems := map[string]string{}
	for _, worker := range workers {
		problems[worker.Deployment] = max(problems[worker.Deployment], worker.Problem)
	}
	return problems, err
}

func (m *Manager) lastChanges(ctx context.Context, log schema.Log) ([]uint64, error) {
	source, err := store.SourceOf(ctx, m.Store, log)
	if err != nil {
		return nil, err
	}
	return source.LastChanges(ctx)
}

// Backlog counts the seqnos between the function's checkpoints and its source's
// last changes. Replaced versions and other collections use seqnos too.
func (m *Manager) Backlog(ctx context.Context, record *schema.FunctionRecord) (backlog uint64, err error) {
	if record.Deployment == nil || record.Deployment.Log == nil {
		return 0, nil
	}
	log := *record.Deployment.Log
	last, err := m.lastChanges(ctx, log)
	if err != nil {
		return 0, err
	}
	lanes, err := m.lanes(ctx, record.Deployment)
	for _, lane := range lanes {
		for slot, partition := range log.PartitionsOf(lane.Lane) {
			backlog += last[partition] - min(last[partition], lane.Positions[slot].Seq)
		}
	}
	return backlog, err
}
