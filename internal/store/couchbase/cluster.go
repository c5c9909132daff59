// Package couchbase is the store for Couchbase Server and the sandbox, on gocbcore.
package couchbase

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/store"
	"millrace/schema"
)

const (
	// opTimeout bounds every request: gocbcore would otherwise wait for ever.
	opTimeout = 5 * time.Second
	// queueSize is above the number of requests that millrace keeps in flight.
	queueSize = 8192
	// readBuffer replaces gocbcore's 20 MiB for each connection.
	readBuffer = 256 << 10
	// dcpWindow is how much a DCP connection may be sent ahead of its reader.
	dcpWindow = 8 << 20
	// idleWindow is for DCP connections that open no stream; gocbcore allocates a third of it.
	idleWindow = 64 << 10
)

// Cluster says how to reach a Couchbase cluster.
type Cluster struct {
	// URL is couchbase://host[:KV port][,host...].
	URL      string
	User     string
	Password string
	// Buckets are those to use it for; none means every bucket that no other cluster names.
	Buckets []string
}

// Open returns one store over the clusters, of which one must name no buckets.
// It connects to each bucket on first use.
func Open(clusters []Cluster) store.Store {
	router := &store.Router{}
	for _, c := range clusters {
		router.Add(&cluster{Cluster: c}, c.Buckets)
	}
	return router
}

type cluster struct {
	Cluster
	// agents has a KV agent per bucket, and one under "" for management.
	agents shared[*gocbcore.Agent]
	// inspectors has a DCP agent per bucket, for the questions that only DCP answers.
	inspectors shared[*gocbcore.DCPAgent]
}

func (c *cluster) Close() error { return errors.Join(c.inspectors.close(), c.agents.close()) }

func (c *cluster) agentConfig(bucket string) (gocbcore.AgentConfig, error) {
	config := gocbcore.AgentConfig{
		UserAgent:      "millrace",
		BucketName:     bucket,
		SecurityConfig: gocbcore.SecurityConfig{Auth: gocbcore.PasswordAuthProvider{Username: c.User, Password: c.Password}},
		IoConfig:       gocbcore.IoConfig{UseCollections: true, UseOutOfOrderResponses: true},
		KVConfig:       gocbcore.KVConfig{MaxQueueSize: queueSize, ConnectionBufferSize: readBuffer, ServerWaitBackoff: time.Second},
	}
	if err := config.FromConnStr(c.URL); err != nil {
		return config, fmt.Errorf("read Couchbase address %q: %w", c.URL, err)
	}
	return config, nil
}

func (c *cluster) agent(ctx context.Context, bucket string) (*gocbcore.Agent, error) {
	return c.agents.get(bucket, func() (*gocbcore.Agent, error) {
		config, err := c.agentConfig(bucket)
		if err != nil {
			return nil, err
		}
		agent, err := gocbcore.CreateAgent(&config)
		if err != nil {
			return nil, err
		}
		return agent, c.awaitReady(ctx, bucket, agent)
	})
}

func (c *cluster) inspector(ctx context.Context, bucket string) (*gocbcore.DCPAgent, error) {
	return c.inspectors.get(bucket, func() (*gocbcore.DCPAgent, error) { return c.dialDCP(ctx, bucket, idleWindow) })
}

func (c *cluster) dialDCP(ctx context.Context, bucket string, window int) (*gocbcore.DCPAgent, error) {
	config, err := c.agentConfig(bucket)
	if err != nil {
		return nil, err
	}
	// A name in use would close its owner's connection.
	name := "millrace:" + schema.NewID()
	agent, err := gocbcore.CreateDcpAgent(&gocbcore.DCPAgentConfig{
		UserAgent: config.UserAgent, BucketName: bucket, SeedConfig: config.SeedConfig,
		SecurityConfig: config.SecurityConfig, KVConfig: config.KVConfig,
		IoConfig:  gocbcore.IoConfig{UseCollections: true, NetworkType: config.IoConfig.NetworkType},
		DCPConfig: gocbcore.DCPConfig{UseExpiryOpcode: true, BufferSize: window},
	}, name, memd.DcpOpenFlagProducer|memd.DcpOpenFlagIncludeXattrs|memd.DcpOpenFlagIncludeDeleteTimes)
	if err != nil {
		return nil, err
	}
	return agent, c.awaitReady(ctx, bucket, agent)
}

type connection interface {
	io.Closer
	WaitUntilReady(time.Time, gocbcore.WaitUntilReadyOptions, gocbcore.WaitUntilReadyCallback) (gocbcore.PendingOp, error)
}

// awaitReady closes a connection that does not come up.
func (c *cluster) awaitReady(ctx context.Context, bucket string, conn connection) error {
	_, err := await(ctx, func(done func(*gocbcore.WaitUntilReadyResult, error)) (gocbcore.PendingOp, error) {
		return conn.WaitUntilReady(deadline(), gocbcore.WaitUntilReadyOptions{
			DesiredState:  gocbcore.ClusterStateDegraded,
			ServiceTypes:  []gocbcore.ServiceType{gocbcore.MemdService},
			RetryStrategy: whileConnecting{},
		}, done)
	})
	if err != nil {
		_ = conn.Close()
		return fmt.Errorf("connect to %s, bucket %q: %w", c.URL, bucket, err)
	}
	return nil
}

// whileConnecting polls a connection that is on its way, and gives up on one that was refused.
type whileConnecting struct{}

func (whileConnecting) RetryAfter(_ gocbcore.RetryRequest, reason gocbcore.RetryReason) gocbcore.RetryAction {
	if reason == gocbcore.NotReadyRetryReason {
		return &gocbcore.WithDurationRetryAction{WithDuration: 2 * time.Millisecond}
	}
	return &gocbcore.NoRetryRetryAction{}
}

// shared keeps one connection per bucket. A failed dial is not remembered.
type shared[T io.Closer] struct {
	mu     sync.Mutex
	open   map[string]T
	closed bool
}

func (s *shared[T]) get(bucket string, dial func() (T, error)) (conn T, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return conn, gocbcore.ErrShutdown
	}
	conn, ok := s.open[bucket]
	if ok {
		return conn, nil
	}
	if conn, err = dial(); err != nil {
		return conn, err
	}
	if s.open == nil {
		s.open = map[string]T{}
	}
	s.open[bucket] = conn
	return conn, nil
}

func (s *shared[T]) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.open {
		err = errors.Join(err, conn.Close())
	}
	s.open, s.closed = nil, true
	return err
}
