package stack

import (
	"context"
	"time"

	"millrace/internal/broker"
	"millrace/internal/sandbox"
	"millrace/internal/storage"
	"millrace/internal/tasks"
)

// stuckPatience is how long the sandbox may wait for space while it opens or closes.
const stuckPatience = 3 * time.Second

// OpenSandbox opens a sandbox that refuses writes while the disk is full, which must be being watched.
func OpenSandbox(disk *storage.Disk, options sandbox.Options) (server *sandbox.Server, closeServer func() error, err error) {
	var opened *sandbox.Server
	err = unlessStuck(disk, func() (err error) {
		opened, err = sandbox.Open(options)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	opened.RefuseWritesWhile(disk.Full)
	disk.Add(waitingStore{opened})
	return opened, func() error { return unlessStuck(disk, opened.Close) }, nil
}

// unlessStuck abandons a step that waits for space. The process should then exit,
// which to the sandbox is a kill, and loses nothing.
func unlessStuck(disk *storage.Disk, step func() error) error {
	done := make(chan error, 1)
	go func() { done <- step() }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(stuckPatience):
			if full := disk.Full(); full != nil && disk.Stuck() {
				return full
			}
		}
	}
}

// waitingStore goes on by itself once there is room.
type waitingStore struct{ *sandbox.Server }

func (waitingStore) Recover() error { return nil }

// restartedStore needs a restart, which is over once the stack is connected again.
type restartedStore struct {
	*broker.Embedded
	stack *Stack
}

func (s restartedStore) Recover() error {
	if err := s.Restart(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return tasks.Retry(ctx, func(error) {}, func() error { return s.stack.JetStream.Conn().FlushWithContext(ctx) })
}

// anewAfterReconnect spares a service the wait for its watches to notice that JetStream has restarted.
func (s *Stack) anewAfterReconnect(run func(context.Context)) func(context.Context) {
	return func(ctx context.Context) {
		for ctx.Err() == nil {
			connected, stop := broker.UntilReconnect(ctx, s.JetStream.Conn())
			run(connected)
			stop()
		}
	}
}
