package consumer

import (
	"context"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// undeployGrace is short, since the checkpoint is about to be deleted.
	undeployGrace = time.Second
	// deathWarning is the kind of warning that tells of the last death, until a worker has lived for recoveredAfter.
	deathWarning, recoveredAfter = "death", time.Minute
)

// supervisor runs the worker process of one run of a function.
type supervisor struct {
	*Consumer
	// serving ends when the service stops.
	serving context.Context
	key     string
	record  schema.FunctionRecord
	past    past
	diedAt  time.Time
}

// run keeps a worker running until wanted ends. Only deaths that no event explains delay the next one.
func (s *supervisor) run(wanted context.Context) {
	_ = tasks.Retry(wanted, func(error) {}, func() error {
		for {
			d := s.runWorker(wanted)
			if d == nil {
				return nil
			} else if wanted.Err() != nil {
				s.Logger.Warn(d.Error(), "function", s.record.Function.PrintedName())
				return nil
			}
			s.past.learn(d)
			s.report(wanted, d)
			if !d.byEvents() {
				return d
			}
		}
	})
}

// runWorker returns nil if the worker stopped as it was asked to.
func (s *supervisor) runWorker(wanted context.Context) *death {
	deployment := s.record.Deployment
	job := assignment{FunctionKey: s.key, Deployment: deployment.ID, Run: deployment.Run, Worker: schema.NewID(), Past: s.past}
	if !s.past.strained() {
		defer time.AfterFunc(recoveredAfter, func() { _ = s.Catalog.Unwarn(wanted, deployment.ID, deathWarning) }).Stop()
	}
	d := serveLanes.launch(wanted, s.Consumer, &s.record.Function, job, func(running context.Context) { s.awaitDrain(running, job) })

	// Its lanes are free at once, without waiting for the heartbeat to expire.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.Catalog.Heartbeats.Delete(ctx, catalog.WorkerKey(job.Deployment, job.Worker), 0)
	if d == nil && wanted.Err() == nil {
		return &death{cause: "it exited unasked"}
	}
	return d
}

// report tells the server's log, and status unless the death is a lone mishap. The next worker tells the function's log.
func (s *supervisor) report(wanted context.Context, d *death) {
	s.Logger.Warn(s.past.LastDeath, "function", s.record.Function.PrintedName())
	lone := d.kind == external && time.Since(s.diedAt) > recoveredAfter
	if s.diedAt = time.Now(); lone {
		s.past.LastDeath = ""
		return
	}
	ctx, cancel := context.WithTimeout(wanted, time.Second)
	defer cancel()
	_ = s.Catalog.Warn(ctx, s.record.Deployment.ID, deathWarning, s.past.LastDeath) // The logs have it too.
}

// awaitDrain returns when the worker has exited or has had its time.
func (s *supervisor) awaitDrain(running context.Context, job assignment) {
	began := time.Now()
	_ = tasks.Poll(running, func() (bool, error) { return time.Since(began) > s.grace(running, job), nil })
}

// grace can shrink while a worker drains: an undeploy or a shutdown may follow a pause.
func (s *supervisor) grace(ctx context.Context, job assignment) time.Duration {
	if s.serving.Err() != nil {
		return schema.DrainGrace
	}
	if now, err := s.Catalog.Functions.Get(ctx, s.key); err == nil && now.Value.State == schema.Undeploying {
		return undeployGrace
	}
	// Events that wait for a store have no timeout, and a pause may be the way to mend their binding.
	if beat, err := s.Catalog.Heartbeats.Get(ctx, catalog.WorkerKey(job.Deployment, job.Worker)); err == nil && beat.Value.Problem != "" {
		return schema.DrainGrace
	}
	return schema.DrainGrace + time.Duration(s.record.Function.Settings.Int("execution_timeout"))*time.Second
}
