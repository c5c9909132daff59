// Package cbtest gives a test a Couchbase bucket to make scopes in: that of the cluster which
// MILLRACE_TEST_COUCHBASE names, or else a new sandbox's. See docs/architecture.md.
package cbtest

import (
	"encoding/json"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
	"millrace/schema"
)

const (
	urlVariable = "MILLRACE_TEST_COUCHBASE"
	patience    = time.Minute
	// sandboxPartitions is the fewest that Couchbase has.
	sandboxPartitions = 64
)

// Server is a bucket that may hold other people's data. A test must keep to the scopes that it makes.
type Server struct {
	URL, Bucket, User, Password string
	// Agent is connected to the bucket.
	Agent *gocbcore.Agent

	t      *testing.T
	faults faults
}

// Named reports whether the environment names a cluster.
func Named() bool { return os.Getenv(urlVariable) != "" }

// Open returns the named cluster, or else a sandbox.
func Open(t *testing.T) *Server {
	t.Helper()
	if !Named() {
		return Sandbox(t)
	}
	variable := func(name string) string {
		require.NotEmpty(t, os.Getenv(name), "%s is set, so %s must be too", urlVariable, name)
		return os.Getenv(name)
	}
	s := &Server{t: t, URL: variable(urlVariable), Bucket: variable("MILLRACE_TEST_BUCKET"),
		User: variable("MILLRACE_TEST_USER"), Password: variable("MILLRACE_TEST_PASSWORD")}
	s.faults = hook{}
	s.connect()
	return s
}

// Sandbox returns a new sandbox, whatever the environment names.
func Sandbox(t *testing.T) *Server {
	t.Helper()
	s := &Server{t: t, Bucket: "test", User: "admin", Password: "secret"}
	own := &ownSandbox{options: sandbox.Options{Dir: t.TempDir(), User: s.User, Password: s.Password, Partitions: sandboxPartitions}}
	require.NoError(t, own.open())
	t.Cleanup(func() { assert.NoError(t, own.Close()) })
	require.NoError(t, own.CreateKeyspace(schema.NewKeyspace(s.Bucket, "", "")))
	s.URL, s.faults = "couchbase://"+own.KVAddr(), own
	s.connect()
	return s
}

// AgentConfig reaches the bucket.
func (s *Server) AgentConfig() gocbcore.AgentConfig {
	config := gocbcore.AgentConfig{
		BucketName:     s.Bucket,
		SecurityConfig: gocbcore.SecurityConfig{Auth: gocbcore.PasswordAuthProvider{Username: s.User, Password: s.Password}},
		IoConfig:       gocbcore.IoConfig{UseCollections: true},
		KVConfig:       gocbcore.KVConfig{ConnectionBufferSize: 64 << 10, ServerWaitBackoff: 100 * time.Millisecond},
	}
	require.NoError(s.t, config.FromConnStr(s.URL))
	return config
}

func (s *Server) connect() {
	config := s.AgentConfig()
	var err error
	s.Agent, err = gocbcore.CreateAgent(&config)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, s.Agent.Close()) })
	_, err = Await(func(done func(*gocbcore.WaitUntilReadyResult, error)) (gocbcore.PendingOp, error) {
		return s.Agent.WaitUntilReady(Deadline(), gocbcore.WaitUntilReadyOptions{ServiceTypes: []gocbcore.ServiceType{gocbcore.MemdService}}, done)
	})
	require.NoError(s.t, err, "connect to %s, bucket %q", s.URL, s.Bucket)
}

// Partitions counts the bucket's vBuckets.
func (s *Server) Partitions() int {
	topology, err := s.Agent.ConfigSnapshot()
	require.NoError(s.t, err)
	count, err := topology.NumVbuckets()
	require.NoError(s.t, err)
	return count
}

// Before reports whether some node of the cluster runs an older release.
func (s *Server) Before(major, minor int) bool {
	var bucket struct {
		Nodes []struct {
			Compatibility int `json:"clusterCompatibility"`
		} `json:"nodes"`
	}
	require.NoError(s.t, json.Unmarshal(s.manage(http.MethodGet, "", ""), &bucket))
	require.NotEmpty(s.t, bucket.Nodes)
	return bucket.Nodes[0].Compatibility < major<<16|minor
}

// Deadline is for one request.
func Deadline() time.Time { return time.Now().Add(patience) }

// Await waits for the answer to one gocbcore call.
func Await[T any](start func(done func(T, error)) (gocbcore.PendingOp, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	answered := make(chan answer, 1)
	if _, err := start(func(value T, err error) { answered <- answer{value, err} }); err != nil {
		return *new(T), err
	}
	a := <-answered
	return a.value, a.err
}
