// Package sandbox is an embedded document store that speaks Couchbase's KV,
// sub-document, DCP and management protocols, for development and tests.
// It has no query service. An acknowledged write survives a kill of the process.
package sandbox

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/kv"
	"millrace/internal/sandbox/topology"
	"millrace/schema"
)

const (
	defaultListen         = "127.0.0.1:0"
	maxPartitions         = topology.MaxPartitions
	defaultExpiryInterval = time.Second
)

// Options configures a Server. Dir, User and Password are required.
type Options struct {
	Dir string
	// An empty address listens on a free port of 127.0.0.1.
	KVListen, MgmtListen string
	User, Password       string
	// OnBehalfOf are users that a test's queries may be sent on behalf of.
	OnBehalfOf []string
	// Partitions is the number of vBuckets in a new bucket; 0 means 1024.
	// A bucket keeps the number that it was created with.
	Partitions int
	// ExpiryInterval is how often expired documents that nobody reads are deleted; 0 means a second.
	ExpiryInterval time.Duration
	// Compress sends values as snappy to the clients that accept it.
	Compress bool
	// TLS, if set, is spoken on every port.
	TLS *tls.Config
	// A nil Logger discards the log.
	Logger *slog.Logger
}

func (o *Options) check() error {
	switch {
	case o.Dir == "":
		return errors.New("sandbox needs a directory")
	case o.User == "" || o.Password == "":
		return errors.New("sandbox needs a user and a password")
	case o.Partitions < 0 || o.Partitions > maxPartitions:
		return fmt.Errorf("sandbox partitions must be from 1 to %d, not %d", maxPartitions, o.Partitions)
	case o.ExpiryInterval < 0:
		return fmt.Errorf("sandbox expiry interval must be positive, not %v", o.ExpiryInterval)
	}
	return nil
}

// Server is a running sandbox. Once Close is called, only Close and the addresses may be used.
type Server struct {
	engine     *engine.Engine
	log        *slog.Logger
	partitions int
	options    Options
	account    *kv.Account
	first      *node
	cluster    *topology.Cluster
	outages    kv.Outages
	// ctx ends at Close, which then waits for what is running.
	ctx     context.Context
	running sync.WaitGroup
	close   func() error
}

// Open starts a sandbox on the data in options.Dir, creating it if need be.
func Open(options Options) (*Server, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	first, err := listen(cmp.Or(options.KVListen, defaultListen), cmp.Or(options.MgmtListen, defaultListen))
	if err != nil {
		return nil, err
	}
	s := &Server{
		log:        cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		partitions: cmp.Or(options.Partitions, maxPartitions),
		options:    options,
		account:    kv.NewAccount(options.User, options.Password),
		first:      first,
	}
	if s.engine, err = engine.Open(options.Dir, s.log); err != nil {
		return nil, errors.Join(fmt.Errorf("sandbox directory %s: %w", options.Dir, err), first.kv.Close(), first.mgmt.Close())
	}

	s.cluster = topology.NewCluster(s.engine.Starts(), first.ports())
	if options.TLS != nil {
		s.cluster.Edit(func(m *topology.Map) { m.TLS = true })
	}
	var stop context.CancelFunc
	s.ctx, stop = context.WithCancel(context.Background())
	s.serve(s.ctx, first, 0)
	s.running.Go(func() { s.expireEvery(s.ctx, cmp.Or(options.ExpiryInterval, defaultExpiryInterval)) })
	s.close = sync.OnceValue(func() error {
		stop()
		s.running.Wait()
		return s.engine.Close()
	})
	return s, nil
}

// KVAddr is the host:port of the KV and DCP service.
func (s *Server) KVAddr() string { return s.first.kv.Addr().String() }

// MgmtAddr is the host:port of the management service.
func (s *Server) MgmtAddr() string { return s.first.mgmt.Addr().String() }

// AdvertiseQueries tells clients that this port of the sandbox's host has the query,
// analytics and search services, or with 0 that none has. Clients that are
// connected already find out when they next poll the cluster map over KV.
func (s *Server) AdvertiseQueries(port int) {
	s.cluster.Edit(func(m *topology.Map) {
		if m.Others = nil; port != 0 {
			m.Others = topology.Object{"n1ql": port, "cbas": port, "fts": port}
		}
	})
}

// Close drops every connection and releases the directory. It is safe to repeat.
func (s *Server) Close() error { return s.close() }

// CreateKeyspace creates whichever of the bucket, scope and collection are missing.
func (s *Server) CreateKeyspace(keyspace schema.Keyspace) error {
	keyspace = schema.NewKeyspace(keyspace.Bucket, keyspace.Scope, keyspace.Collection)
	failed := func(err error) bool { return err != nil && !errors.Is(err, engine.ErrExists) }
	var bucket *engine.Bucket
	err := s.engine.CreateBucket(keyspace.Bucket, engine.BucketSpec{Partitions: s.partitions})
	if !failed(err) {
		bucket, err = s.engine.Bucket(keyspace.Bucket)
	}
	if !failed(err) {
		_, err = bucket.CreateScope(keyspace.Scope)
	}
	if !failed(err) {
		_, err = bucket.CreateCollection(keyspace.Scope, keyspace.Collection, 0)
	}
	if failed(err) {
		return fmt.Errorf("create keyspace %s: %w", keyspace, err)
	}
	return nil
}

func (s *Server) expireEvery(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, bucket := range s.engine.Buckets() {
			if err := bucket.Expire(ctx); err != nil && bucket.Lasts().Err() == nil {
				s.log.Error("sandbox cannot expire documents", "bucket", bucket.Name(), "error", err)
			}
		}
	}
}
