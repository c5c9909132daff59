// Package stack runs the sandbox, JetStream and the pipeline's services in one process.
package stack

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/consumer"
	"millrace/internal/broker"
	"millrace/internal/catalog"
	"millrace/internal/deployment"
	"millrace/internal/sandbox"
	"millrace/internal/storage"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/producer"
	"millrace/scheduler"
)

// Options configure a Stack.
type Options struct {
	// Dir holds the sandbox's and JetStream's data.
	Dir string
	// KVListen, User and Password are the sandbox's.
	KVListen, User, Password string
	// Clusters serve the buckets that they claim, and the sandbox the rest.
	Clusters []couchbase.Cluster
	// Retention takes from producer.DefaultRetention whatever it leaves zero.
	Retention producer.Retention
	// Budget bounds all of JetStream's data. Zero stands for a share of the disk.
	Budget uint64
	Logger *slog.Logger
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
	// Producer, Scheduler and Consumer are running when Start returns.
	Producer, Scheduler, Consumer *Service

	// closers run last to first.
	closers []func() error
}

// connections is what a worker process needs.
type connections struct {
	NATS     broker.Address
	Clusters []couchbase.Cluster
}

func connect(c connections) (jetstream.JetStream, store.Store, error) {
	js, err := broker.Connect(c.NATS, "millrace")
	return js, couchbase.Open(c.Clusters), err
}

// RunWorkerIfAsked must be the first call of any executable that starts a Stack:
// workers are that executable, run again.
func RunWorkerIfAsked() { consumer.RunWorkerIfAsked(connect) }

// Start returns once the stack can take requests. ctx bounds only that.
func Start(ctx context.Context, o Options) (*Stack, error) {
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	o.Retention.Window = cmp.Or(o.Retention.Window, producer.DefaultRetention.Window)
	o.Retention.MaxBytes = cmp.Or(o.Retention.MaxBytes, producer.DefaultRetention.MaxBytes)
	s := &Stack{}
	if err := s.start(ctx, o); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stack) start(ctx context.Context, o Options) (err error) {
	disk, err := storage.OpenDisk(o.Dir, o.Logger)
	if err != nil {
		return err
	}
	s.run(disk.Watch)
	var closeSandbox func() error
	s.Sandbox, closeSandbox, err = OpenSandbox(disk, sandbox.Options{Dir: SandboxDir(o.Dir), KVListen: o.KVListen, User: o.User, Password: o.Password, Logger: o.Logger})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, closeSandbox)
	embedded, err := broker.Embed(o.Dir, o.Logger)
	if err != nil {
		return err
	}
	s.onClose(embedded.Close)

	s.NATS = embedded.Address
	sandboxCluster := couchbase.Cluster{URL: "couchbase://" + s.Sandbox.KVAddr(), User: o.User, Password: o.Password}
	reach := connections{s.NATS, append(slices.Clone(o.Clusters), sandboxCluster)}
	if s.JetStream, s.Store, err = connect(reach); err != nil {
		return err
	}
	s.onClose(s.JetStream.Conn().Close)
	s.closers = append(s.closers, s.Store.Close)
	s.onClose(disk.Add(restartedStore{embedded, s}))
	if s.Catalog, err = catalog.Open(ctx, s.JetStream); err != nil {
		return err
	}

	// Workers die with their parent, so the lanes and timers of a run that was killed are free already.
	if err := errors.Join(s.Catalog.Heartbeats.DeleteAll(ctx, catalog.All), s.Catalog.Services().DeleteAll(ctx, catalog.All)); err != nil {
		return err
	}

	keeper := &storage.Keeper{JetStream: s.JetStream, Catalog: s.Catalog, Disk: disk, Logger: o.Logger,
		Limits: storage.Limits{Window: o.Retention.Window, LogSize: o.Retention.MaxBytes, Budget: o.Budget}}
	s.run(keeper.Run)
	o.Retention.QueueBytes = keeper.QueueBytes
	s.Deployments = &deployment.Manager{Storage: keeper, JetStream: s.JetStream, Catalog: s.Catalog, Store: s.Store, Logger: o.Logger}
	s.Producer = s.run(disk.WhileRoom((&producer.Producer{JetStream: s.JetStream, Catalog: s.Catalog, Store: s.Store, Retention: o.Retention, Logger: o.Logger}).Run))
	s.Scheduler = s.run(disk.WhileRoom(s.anewAfterReconnect((&scheduler.Scheduler{JetStream: s.JetStream, Catalog: s.Catalog, Store: s.Store, Logger: o.Logger}).Run)))
	s.run(s.anewAfterReconnect(s.Deployments.Run))
	s.Consumer = s.run(disk.WhileRoom((&consumer.Consumer{JetStream: s.JetStream, Catalog: s.Catalog, Connections: reach, Logger: o.Logger}).Run))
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

// Service is one of the pipeline's services. Each Start adds a copy of it.
type Service struct {
	run   func(context.Context)
	stops []func()
}

// Start runs another copy.
func (s *Service) Start() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.run(ctx) })
	s.stops = append(s.stops, func() {
		cancel()
		running.Wait()
	})
}

// StopOne ends the newest copy and waits for it.
func (s *Service) StopOne() {
	last := len(s.stops) - 1
	s.stops[last]()
	s.stops = s.stops[:last]
}

// Stop ends every copy.
func (s *Service) Stop() {
	for len(s.stops) > 0 {
		s.StopOne()
	}
}
