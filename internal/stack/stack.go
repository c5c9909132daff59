// Package stack wires up one process: some or all of the pipeline's services, and
// the sandbox and JetStream if they are embedded.
package stack

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/consumer"
	"millrace/internal/broker"
	"millrace/internal/catalog"
	"millrace/internal/deployment"
	"millrace/internal/lease"
	"millrace/internal/sandbox"
	"millrace/internal/storage"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/internal/store/postgres"
	"millrace/internal/tasks"
	"millrace/producer"
	"millrace/scheduler"
	"millrace/schema"
)

// Role is the part of the work that a process does.
type Role string

// The roles. That of API includes ending lifecycle transitions.
const (
	All       Role = "all"
	API       Role = "api"
	Producer  Role = "producer"
	Consumer  Role = "consumer"
	Scheduler Role = "scheduler"
)

// Has reports whether r includes other.
func (r Role) Has(other Role) bool { return r == All || r == other }

// Options configure a Stack.
type Options struct {
	// Role is All if it is empty.
	Role Role
	// NATS, if it has a URL, takes the place of both the embedded JetStream and the sandbox.
	NATS broker.Address
	// Waiting is told why an external NATS cannot be used yet.
	Waiting func(error)
	// Dir holds the sandbox's and JetStream's data.
	Dir       string
	NoSandbox bool
	// EncryptionKey, unless empty, is that of the embedded JetStream's files.
	EncryptionKey string
	// KVListen, User and Password are the sandbox's.
	KVListen, User, Password string
	// Clusters serve the buckets that they claim, and the sandbox the rest.
	Clusters []couchbase.Cluster
	Postgres []postgres.Connection
	// Retention takes from producer.DefaultRetention whatever it leaves zero.
	Retention producer.Retention
	// Budget bounds all of JetStream's data. Zero stands for a share of the disk.
	Budget uint64
	Logger *slog.Logger
	// JSONLogs is for workers, which have loggers of their own.
	JSONLogs bool
}

// SandboxDir is where the sandbox keeps its data under Options.Dir.
func SandboxDir(dir string) string { return filepath.Join(dir, "sandbox") }

// Stack is everything but the REST API.
type Stack struct {
	Sandbox     *sandbox.Server
	NATS        broker.Address
	JetStream   jetstream.JetStream
	Catalog     *catalog.Catalog
	Store       store.Store
	Deployments *deployment.Manager
	// Producer, Scheduler and Consumer are running when Start returns, if the role has them.
	Producer, Scheduler, Consumer *Service
	// Lease is the producer's on an external NATS. An embedded one has its folder's lock instead.
	Lease *lease.Lease
	Disk  *storage.Disk

	// closers run last to first.
	closers []func() error
}

// Start returns once the stack can take requests. ctx bounds only that.
func Start(ctx context.Context, o Options) (*Stack, error) {
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	o.Retention.Window = cmp.Or(o.Retention.Window, producer.DefaultRetention.Window)
	o.Retention.MaxBytes = cmp.Or(o.Retention.MaxBytes, producer.DefaultRetention.MaxBytes)
	o.Role = cmp.Or(o.Role, All)
	s := &Stack{}
	if err := s.start(ctx, o); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stack) start(ctx context.Context, o Options) error {
	reach := connections{o.NATS, slices.Clone(o.Clusters), o.Postgres, o.JSONLogs}
	external := o.NATS.URL != ""
	var err error
	if external {
		err = s.join(ctx, o)
	} else {
		err = s.embed(ctx, o, &reach)
	}
	if err != nil {
		return err
	}
	// A full disk takes no write, and must not hold up the start.
	s.run(func(ctx context.Context) {
		_ = tasks.Retry(ctx, tasks.Warn(o.Logger, "marking the data's format"), func() error { return s.Catalog.MarkFormat(ctx) })
	})
	s.NATS, s.Store = reach.NATS, reach.openStore()
	s.closers = append(s.closers, s.Store.Close)

	keeper := &storage.Keeper{JetStream: s.JetStream, Catalog: s.Catalog, Disk: s.Disk, Logger: o.Logger,
		Limits: storage.Limits{Window: o.Retention.Window, LogSize: o.Retention.MaxBytes, Budget: o.Budget}}
	o.Retention.QueueBytes, o.Retention.Crowded = keeper.QueueBytes, keeper.Crowded
	awaitSync := o.NATS.AwaitSync
	if !external {
		awaitSync = (&broker.Syncer{Dir: o.Dir}).Sync
	}
	s.Deployments = &deployment.Manager{Storage: keeper, JetStream: s.JetStream, Catalog: s.Catalog, Store: s.Store, Logger: o.Logger}
	produce := s.Disk.WhileRoom((&producer.Producer{JetStream: s.JetStream, Catalog: s.Catalog, Store: s.Store, Retention: o.Retention, AwaitSync: awaitSync, Logger: o.Logger}).Run)
	switch {
	case !external:
		s.run(keeper.Run)
		s.Producer = s.run(produce)
	case o.Role.Has(Producer):
		s.Lease = &lease.Lease{Table: s.Catalog.Leases(), Name: string(Producer), Logger: o.Logger}
		s.Producer = s.run(func(ctx context.Context) { s.Lease.Run(ctx, together(keeper.Run, produce)) })
	}
	if o.Role.Has(Scheduler) {
		s.Scheduler = s.run(s.Disk.WhileRoom(s.anewAfterReconnect((&scheduler.Scheduler{JetStream: s.JetStream, Catalog: s.Catalog, Store: s.Store, Logger: o.Logger}).Run)))
	}
	if o.Role.Has(API) {
		if external {
			s.run(keeper.Observe)
			s.Deployments.Lease = &lease.Lease{Table: s.Catalog.Leases(), Name: string(schema.Controller), Logger: o.Logger}
		}
		s.run(s.anewAfterReconnect(s.Deployments.Run))
	}
	if o.Role.Has(Consumer) {
		s.Consumer = s.run(s.Disk.WhileRoom((&consumer.Consumer{JetStream: s.JetStream, Catalog: s.Catalog, Connections: reach, Logger: o.Logger}).Run))
	}
	return nil
}

func (s *Stack) onClose(stop func()) {
	s.closers = append(s.closers, func() error {
		stop()
		return nil
	})
}

func (s *Stack) run(run func(context.Context)) *Service {
	service := &Service{run: run}
	service.Start()
	s.onClose(service.Stop)
	return service
}

// Close drains the workers and then stops everything. It may be repeated.
func (s *Stack) Close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	s.closers = nil
	return err
}
