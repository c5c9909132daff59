// Package couchbase is the store for Couchbase Server and the sandbox, on gocbcore.
package couchbase

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"golang.org/x/sync/singleflight"

	"millrace/internal/certs"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// opTimeout bounds every request: gocbcore would otherwise wait for ever.
	opTimeout = 5 * time.Second
	// closeTimeout is how long an agent is given to close.
	closeTimeout = time.Second
	// refusalGrace is below the time after which gocbcore dials a node again.
	refusalGrace = 750 * time.Millisecond
	// queueSize is above the number of requests that millrace keeps in flight.
	queueSize = 8192
	// readBuffer replaces gocbcore's 20 MiB for each connection.
	readBuffer = 256 << 10
	// dcpWindow is how much a DCP connection may be sent ahead of its reader.
	dcpWindow = 8 << 20
	// idleWindow is for DCP connections that open no stream; gocbcore allocates a third of it.
	idleWindow = 64 << 10
	// idleHTTPConnections replaces net/http's two, so that concurrent queries reuse theirs.
	idleHTTPConnections = 256
	// httpDialTimeout is below a query's timeout, so that a dead node is told from a slow query.
	httpDialTimeout = 2 * time.Second
)

// Cluster says how to reach a Couchbase cluster.
type Cluster struct {
	// URL is couchbase[s]://host[:KV port][,host...][?options].
	URL      string
	User     string
	Password string
	// CAFile takes the place of the system's and Capella's authorities.
	CAFile string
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
	// managers has one agent, with no bucket.
	managers  shared[*gocbcore.Agent]
	connected shared[*bucket]
	// managerTurn picks the node that is asked first. It moves on when that one fails.
	managerTurn atomic.Uint32
	// seeking is set while dropIfMoved runs.
	seeking atomic.Bool
}

func (c *cluster) String() string { return c.URL }

func (c *cluster) Close() error { return errors.Join(c.connected.close(), c.managers.close()) }

func (c *cluster) signIn() gocbcore.PasswordAuthProvider {
	return gocbcore.PasswordAuthProvider{Username: c.User, Password: c.Password}
}

func (c *cluster) agentConfig(bucket string, auth gocbcore.AuthProvider) (gocbcore.AgentConfig, error) {
	config := gocbcore.AgentConfig{
		UserAgent:      "millrace",
		SecurityConfig: gocbcore.SecurityConfig{Auth: auth},
		IoConfig:       gocbcore.IoConfig{UseCollections: true, UseOutOfOrderResponses: true},
		KVConfig:       gocbcore.KVConfig{MaxQueueSize: queueSize, ConnectionBufferSize: readBuffer, ServerWaitBackoff: time.Second},
		HTTPConfig:     gocbcore.HTTPConfig{MaxIdleConnsPerHost: idleHTTPConnections, ConnectTimeout: httpDialTimeout},
	}
	if err := config.FromConnStr(c.URL); err != nil {
		return config, fmt.Errorf("read Couchbase address %q: %w", c.URL, err)
	}
	// A path in the URL would otherwise stand for every bucket.
	config.BucketName = bucket
	if c.CAFile != "" {
		roots, err := certs.Roots(c.CAFile)
		if err != nil {
			return config, fmt.Errorf("%w: ca_file: %w", store.ErrUnavailable, err)
		}
		config.SecurityConfig.TLSRootCAProvider = func() *x509.CertPool { return roots }
	}
	return config, nil
}

// dial goes on if ctx ends, since other callers may be waiting for it.
func (c *cluster) dial(ctx context.Context, bucket string, auth gocbcore.AuthProvider) (*gocbcore.Agent, error) {
	config, err := c.agentConfig(bucket, auth)
	if err != nil {
		return nil, err
	}
	agent, err := gocbcore.CreateAgent(&config)
	if err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	if err := c.awaitReady(ctx, bucket, agent); err != nil {
		return nil, err
	}
	// gocbcore is ready once its KV side has the first config, which its HTTP side gets a moment later.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = tasks.Poll(ctx, func() (bool, error) { return len(agent.MgmtEps()) > 0, nil }) // A call that needs one says so.
	return agent, nil
}

func (b *bucket) dialDCP(ctx context.Context, window int) (*gocbcore.DCPAgent, error) {
	gate := &gate{PasswordAuthProvider: b.cluster.signIn()}
	config, err := b.cluster.agentConfig(b.name, gate)
	if err != nil {
		return nil, err
	}
	// A name in use would close its owner's connection.
	name := "millrace:" + schema.NewID()
	agent, err := gocbcore.CreateDcpAgent(&gocbcore.DCPAgentConfig{
		UserAgent: config.UserAgent, BucketName: b.name, SeedConfig: config.SeedConfig,
		SecurityConfig: config.SecurityConfig, KVConfig: config.KVConfig,
		IoConfig:  gocbcore.IoConfig{UseCollections: true, NetworkType: config.IoConfig.NetworkType},
		DCPConfig: gocbcore.DCPConfig{UseExpiryOpcode: true, BufferSize: window},
	}, name, memd.DcpOpenFlagProducer|memd.DcpOpenFlagIncludeXattrs|memd.DcpOpenFlagIncludeDeleteTimes)
	if err != nil {
		return nil, err
	}
	if err := b.cluster.awaitReady(ctx, b.name, agent); err != nil {
		return nil, err
	}
	gate.bucket.Store(b)
	topology, err := agent.ConfigSnapshot()
	if err == nil {
		err = b.confirm(topology.BucketUUID())
	}
	if err != nil {
		return nil, errors.Join(err, hangUp(agent))
	}
	return agent, nil
}

type connection interface {
	io.Closer
	WaitUntilReady(time.Time, gocbcore.WaitUntilReadyOptions, gocbcore.WaitUntilReadyCallback) (gocbcore.PendingOp, error)
}

// awaitReady closes a connection that does not come up.
func (c *cluster) awaitReady(ctx context.Context, bucket string, conn connection) error {
	_, err := await(ctx, func(done func(*gocbcore.WaitUntilReadyResult, error)) (gocbcore.PendingOp, error) {
		// gocbcore answers twice if the deadline passes as the connection comes up or fails.
		var first sync.Once
		return conn.WaitUntilReady(deadline(), gocbcore.WaitUntilReadyOptions{
			DesiredState:  gocbcore.ClusterStateDegraded,
			ServiceTypes:  []gocbcore.ServiceType{gocbcore.MemdService},
			RetryStrategy: whileConnecting{time.Now()},
		}, func(result *gocbcore.WaitUntilReadyResult, err error) { first.Do(func() { done(result, err) }) })
	})
	if errors.Is(err, gocbcore.ErrAuthenticationFailure) {
		err = fmt.Errorf("%w: %w", store.ErrUnavailable, store.ErrSignIn)
	}
	if err != nil {
		_ = hangUp(conn)
		return fmt.Errorf("connect to %s, bucket %q: %w", c.URL, bucket, c.explainDial(err))
	}
	return nil
}

// hangUp does not wait long. If a server drops a first connection as it selects its
// bucket, gocbcore's handshake blocks for ever, and with it the agent's Close.
func hangUp(conn io.Closer) error {
	closed := make(chan error, 1)
	go func() { closed <- conn.Close() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(closeTimeout):
		return nil
	}
}

// whileConnecting polls a connection that is on its way, and gives up on one that was refused.
// A dead node refuses sooner than the others answer, so they get a moment.
type whileConnecting struct{ began time.Time }

func (w whileConnecting) RetryAfter(_ gocbcore.RetryRequest, reason gocbcore.RetryReason) gocbcore.RetryAction {
	if reason == gocbcore.NotReadyRetryReason || time.Since(w.began) < refusalGrace {
		return &gocbcore.WithDurationRetryAction{WithDuration: 2 * time.Millisecond}
	}
	return &gocbcore.NoRetryRetryAction{}
}

// shared keeps one connection per bucket. A failed dial is not remembered, and a
// slow one holds up no other bucket.
type shared[T io.Closer] struct {
	// closing is read-held by every get.
	closing sync.RWMutex
	closed  bool
	open    sync.Map
	dials   singleflight.Group
}

func (s *shared[T]) get(bucket string, dial func() (T, error)) (none T, err error) {
	s.closing.RLock()
	defer s.closing.RUnlock()
	if s.closed {
		return none, gocbcore.ErrShutdown
	}
	conn, err, _ := s.dials.Do(bucket, func() (any, error) {
		if conn, ok := s.open.Load(bucket); ok {
			return conn, nil
		}
		conn, err := dial()
		if err == nil {
			s.open.Store(bucket, conn)
		}
		return conn, err
	})
	return conn.(T), err
}

// drop closes a connection, unless another has taken its place. The next get dials anew.
func (s *shared[T]) drop(bucket string, conn T) {
	if s.open.CompareAndDelete(bucket, conn) {
		_ = hangUp(conn) // Nothing more is wanted of it.
	}
}

func (s *shared[T]) close() (err error) {
	s.closing.Lock()
	defer s.closing.Unlock()
	for _, conn := range s.open.Range {
		err = errors.Join(err, hangUp(conn.(T)))
	}
	s.open.Clear()
	s.closed = true
	return err
}
