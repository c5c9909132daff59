package serve_test

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker"
	"millrace/internal/cli/clitest"
	"millrace/internal/sandbox"
	"millrace/internal/stack"
	"millrace/schema"
)

const (
	patience = time.Minute
	// secret would be a number to NATS, if it were not quoted.
	secret = "1e5c0ffee"
)

func TestMain(m *testing.M) {
	stack.RunWorkerIfAsked()
	os.Exit(m.Run())
}

// install returns a shell whose environment names a sandbox as its cluster, and no NATS.
func install(t *testing.T) clitest.Shell {
	store, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), User: "admin", Password: secret, Partitions: 4})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	for _, bucket := range []string{"in", "out", "meta"} {
		require.NoError(t, store.CreateKeyspace(schema.NewKeyspace(bucket, "", "")))
	}
	return clitest.Shell{T: t, Env: map[string]string{
		"MILLRACE_CLUSTERS_0_URL": "couchbase://" + store.KVAddr(), "MILLRACE_CLUSTERS_0_BUCKETS": "in,out,meta",
		"MILLRACE_CLUSTERS_0_USER": "admin", "MILLRACE_CLUSTERS_0_PASSWORD": secret,
		"MILLRACE_API_LISTEN": "127.0.0.1:0", "MILLRACE_HEALTH_LISTEN": "127.0.0.1:0", "MILLRACE_PASSWORD": secret,
	}}
}

func with(sh clitest.Shell, name, value string) clitest.Shell {
	sh.Env = maps.Clone(sh.Env)
	sh.Env[name] = value
	return sh
}

// service is a running role. Its shell reaches its own API and health listener.
type service struct {
	*clitest.Job
	clitest.Shell
}

func start(sh clitest.Shell, role string) service {
	job := sh.Start("serve", role)
	job.Expect("health=")
	for _, found := range regexp.MustCompile(` (api|health)=(\S+)`).FindAllStringSubmatch(job.Output(), -1) {
		if found[1] == "api" {
			sh = with(sh, "MILLRACE_URL", "http://"+found[2])
		} else {
			sh = with(sh, "MILLRACE_HEALTH_LISTEN", found[2])
		}
	}
	return service{job, sh}
}

// deploy starts a function that copies the bucket in to the bucket out, and logs each key.
func (s service) deploy(name string) {
	file := filepath.Join(s.T.TempDir(), "function.json")
	require.NoError(s.T, os.WriteFile(file, fmt.Appendf(nil, `{"appname": %q, "settings": {},
		"appcode": "function OnUpdate(doc, meta) { log(meta.id); out[meta.id] = doc; }",
		"depcfg": {"source_bucket": "in", "metadata_bucket": "meta", "buckets": [{"alias": "out", "bucket_name": "out", "access": "rw"}]}}`, name), 0o600))
	s.Run("function", "import", file)
	s.Run("function", "deploy", name)
}

func (s service) requireCopied(function, key string) {
	s.Pipe(`{"n":1}`, "doc", "put", "in", key)
	s.Run("function", "wait", function)
	require.JSONEq(s.T, `{"n":1}`, s.Run("doc", "get", "out", key))
}

// freePorts are apart from each other, since all are held until the last is found.
func freePorts(t *testing.T, count int) (ports []int) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close() //nolint:errcheck // It took no connection.
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// cluster is three servers of deploy/nats/cluster.conf, moved to loopback.
type cluster struct {
	options []*server.Options
	servers []*server.Server
	urls    string
}

func planCluster(t *testing.T) *cluster {
	c, ports := &cluster{}, freePorts(t, 6)
	var urls, routes []string
	for i := range 3 {
		urls = append(urls, fmt.Sprint("nats://127.0.0.1:", ports[i]))
		routes = append(routes, fmt.Sprintf(`"nats://route:%s@127.0.0.1:%d"`, secret, ports[3+i]))
	}
	c.urls = strings.Join(urls, ",")
	t.Setenv("NATS_TOKEN", `"`+secret+`"`)
	t.Setenv("NATS_ROUTE_PASSWORD", `"`+secret+`"`)
	t.Setenv("NATS_ROUTES", "["+strings.Join(routes, ", ")+"]")
	for i := range 3 {
		t.Setenv("NATS_NAME", fmt.Sprint("nats-", i))
		o, err := server.ProcessConfigFile("../../deploy/nats/cluster.conf")
		require.NoError(t, err)
		o.Host, o.Port, o.Cluster.Host, o.Cluster.Port, o.HTTPPort, o.StoreDir = "127.0.0.1", ports[i], "127.0.0.1", ports[3+i], 0, t.TempDir()
		c.options = append(c.options, o)
	}
	// This runs after the services that start later have stopped.
	t.Cleanup(func() {
		for _, s := range c.servers {
			stopNATS(s)
		}
	})
	return c
}

func (c *cluster) start(t *testing.T) {
	for _, o := range c.options {
		c.servers = append(c.servers, startNATS(t, o))
	}
}

func startNATS(t *testing.T, o *server.Options) *server.Server {
	o.NoSigs = true
	s, err := server.NewServer(o)
	require.NoError(t, err)
	s.Start()
	require.True(t, s.ReadyForConnections(patience))
	return s
}

func stopNATS(s *server.Server) {
	s.Shutdown()
	s.WaitForShutdown()
}

// connect gives a plain JetStream, which sets nothing on the streams that it makes.
func connect(t *testing.T, address broker.Address) jetstream.JetStream {
	js, err := broker.Connect(address, "test")
	require.NoError(t, err)
	t.Cleanup(js.Conn().Close)
	return js
}
