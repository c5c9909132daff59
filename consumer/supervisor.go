package consumer

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// shutdownGrace is how long a worker may drain once the service stops. In a
	// pause, it has that on top of the time that an invocation may take.
	shutdownGrace = 10 * time.Second
	// undeployGrace is short, since the checkpoint is about to be deleted.
	undeployGrace = time.Second
)

// supervisor runs the worker process of one run of a function.
type supervisor struct {
	*Consumer
	// serving ends when the service stops.
	serving context.Context
	key     string
	record  schema.FunctionRecord
}

// runWorker returns nil if the worker was asked to stop, and otherwise why it ended.
func (s *supervisor) runWorker(wanted context.Context) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	// The arguments only label the process for ps. Secrets go through the pipe.
	process := exec.Command(executable, "worker", s.record.Function.PrintedName())
	process.Env, process.Stderr = append(os.Environ(), workerVariable+"=1"), os.Stderr
	orders, err := process.StdinPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	deployment := s.record.Deployment
	job := assignment{FunctionKey: s.key, Deployment: deployment.ID, Run: deployment.Run, Worker: schema.NewID()}
	// A worker that cannot be written to has exited, and Wait says why.
	_ = json.NewEncoder(orders).Encode(startOrder[any]{job, s.Connections})

	running, exited := context.WithCancel(context.Background())
	go func() {
		defer exited()
		_ = process.Wait() // ProcessState has the outcome.
	}()
	select {
	case <-running.Done():
	case <-wanted.Done():
		_, _ = io.WriteString(orders, stopOrder)
		s.awaitDrain(running, job)
		_ = process.Process.Kill()
		<-running.Done()
	}

	// Its lanes are free at once, without waiting for the heartbeat to expire.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.Catalog.Heartbeats.Delete(ctx, catalog.WorkerKey(job.Deployment, job.Worker), 0)
	if wanted.Err() != nil {
		return nil
	}
	return fmt.Errorf("worker process ended: %s", process.ProcessState)
}

// awaitDrain returns when the worker has exited or has had its time.
func (s *supervisor) awaitDrain(running context.Context, job assignment) {
	began := time.Now()
	_ = tasks.Poll(running, func() (bool, error) { return time.Since(began) > s.grace(running, job), nil })
}

// grace can shrink while a worker drains: an undeploy or a shutdown may follow a pause.
func (s *supervisor) grace(ctx context.Context, job assignment) time.Duration {
	if s.serving.Err() != nil {
		return shutdownGrace
	}
	if now, err := s.Catalog.Functions.Get(ctx, s.key); err == nil && now.Value.State == schema.Undeploying {
		return undeployGrace
	}
	// Events that wait for a store have no timeout, and a pause may be the way to mend their binding.
	if beat, err := s.Catalog.Heartbeats.Get(ctx, catalog.WorkerKey(job.Deployment, job.Worker)); err == nil && beat.Value.Problem != "" {
		return shutdownGrace
	}
	return shutdownGrace + time.Duration(s.record.Function.Settings.Int("execution_timeout"))*time.Second
}
