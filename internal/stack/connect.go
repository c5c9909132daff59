package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/consumer"
	"millrace/internal/broker"
	"millrace/internal/catalog"
	"millrace/internal/sandbox"
	"millrace/internal/storage"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/internal/store/postgres"
	"millrace/internal/tasks"
	"millrace/schema"
)

// joinPatience bounds one attempt: a cluster that is choosing a leader does not answer.
const joinPatience = 3 * time.Second

// connections is what a worker process needs.
type connections struct {
	NATS     broker.Address
	Clusters []couchbase.Cluster
	Postgres []postgres.Connection
	JSONLogs bool
}

func (c connections) openStore() store.Store {
	router := couchbase.Open(c.Clusters).(*store.Router)
	for _, connection := range c.Postgres {
		router.Add(postgres.Open(connection), []string{connection.Name})
	}
	return router
}

// RunWorkerIfAsked must be the first call of any executable that starts a Stack:
// workers are that executable, run again.
func RunWorkerIfAsked() {
	consumer.RunWorkerIfAsked(func(c connections) (jetstream.JetStream, store.Store, error) {
		if c.JSONLogs {
			slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)).With("role", "worker"))
		}
		js, err := broker.Connect(c.NATS, "millrace worker")
		return js, c.openStore(), err
	})
}

// embed starts JetStream and the sandbox, and adds them to reach.
func (s *Stack) embed(ctx context.Context, o Options, reach *connections) (err error) {
	if s.Disk, err = storage.OpenDisk(o.Dir, o.Logger); err != nil {
		return err
	}
	s.run(s.Disk.Watch)
	if !o.NoSandbox {
		var closeSandbox func() error
		s.Sandbox, closeSandbox, err = OpenSandbox(s.Disk, sandbox.Options{Dir: SandboxDir(o.Dir), KVListen: o.KVListen, User: o.User, Password: o.Password, Logger: o.Logger})
		if err != nil {
			return err
		}
		s.closers = append(s.closers, closeSandbox)
		reach.Clusters = append(reach.Clusters, couchbase.Cluster{URL: "couchbase://" + s.Sandbox.KVAddr(), User: o.User, Password: o.Password})
	}
	embedded, err := broker.EmbedWithKey(o.Dir, o.EncryptionKey, o.Logger)
	if err != nil {
		return err
	}
	s.onClose(embedded.Close)
	reach.NATS = embedded.Address
	if s.JetStream, err = broker.Connect(reach.NATS, "millrace"); err != nil {
		return err
	}
	s.onClose(s.JetStream.Conn().Close)
	if err := embedded.ServeSyncs(s.JetStream.Conn()); err != nil {
		return err
	}
	s.onClose(s.Disk.Add(restartedStore{embedded, s}))
	if s.Catalog, err = catalog.Open(ctx, s.JetStream); err != nil {
		return err
	}
	// Workers die with their parent, so the lanes and timers of a run that was killed are free already.
	return errors.Join(s.Catalog.Heartbeats.DeleteAll(ctx, catalog.All), s.Catalog.Services().DeleteAll(ctx, catalog.All))
}

// join waits for an external NATS.
func (s *Stack) join(ctx context.Context, o Options) error {
	var last string
	waiting := func(err error) {
		if o.Waiting != nil {
			o.Waiting(err)
		}
		if err.Error() != last {
			last = err.Error()
			o.Logger.Warn("waiting for NATS", "urls", o.NATS.URL, "error", err)
		}
	}
	if err := tasks.Retry(ctx, waiting, func() (err error) {
		s.JetStream, err = broker.Connect(o.NATS, "millrace "+string(o.Role))
		return err
	}); err != nil {
		return err
	}
	s.onClose(s.JetStream.Conn().Close)
	var newer error
	if err := tasks.Retry(ctx, waiting, func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, joinPatience)
		defer cancel()
		if s.Disk, err = storage.OpenAccount(s.JetStream, o.NATS.Replicas, o.Logger); err != nil {
			return fmt.Errorf("JetStream is not enabled, or its cluster has no leader yet: %w", err)
		}
		if s.Catalog, err = catalog.Open(ctx, s.JetStream); errors.Is(err, schema.ErrNewerFormat) {
			newer = err // No waiting mends that.
		} else if err != nil {
			return fmt.Errorf("with nats.replicas at %d: %w", o.NATS.Replicas, err)
		}
		return nil
	}); err != nil || newer != nil {
		return cmp.Or(newer, err)
	}
	s.run(s.Disk.Watch)
	s.run(s.Catalog.AvoidCutOffNode)
	s.run(func(ctx context.Context) {
		_ = tasks.Retry(ctx, tasks.Warn(o.Logger, "applying nats.replicas"), func() error {
			return broker.Replicate(ctx, s.JetStream, o.NATS.Replicas, o.Logger)
		})
	})
	return nil
}
