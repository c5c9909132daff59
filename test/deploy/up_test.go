package deploy

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheStackRunsTheSampleFunction(t *testing.T) {
	h := newHost(t)
	h.startCouchbase()
	h.startNATS()
	// No function here uses PostgreSQL, so nothing answers at its address.
	h.addresses["postgres:5432"] = h.listen().Addr().String()
	h.finish(h.container("couchbase-init").main())
	h.finish(h.container("couchbase-init").main())
	api := h.up("api")
	h.finish(h.container("samples").main())
	for _, service := range []string{"producer", "scheduler", "consumer", "consumer", "consumer", "consumer"} {
		h.up(service)
	}

	run := func(args ...string) string {
		command := api.command(append([]string{"millrace"}, args...)...)
		command.Env = append(command.Env, "MILLRACE_URL=http://"+h.addresses["api:8096"])
		return h.finish(command)
	}
	run("function", "import", "/examples/enrich/enrich.json")
	run("function", "deploy", "enrich")
	run("function", "wait", "enrich")
	assert.Contains(t, run("doc", "get", "geoip", "range::1"), `"ip_num_start":118242305`)
}

// startCouchbase starts the sandbox. It needs no setting up, so a front plays the part of a new node.
func (h *host) startCouchbase() {
	sandbox := exec.Command(h.binary, "sandbox", "--dir", h.t.TempDir(), "--kv-listen", "127.0.0.1:0", "--mgmt-listen", "127.0.0.1:0")
	sandbox.Env = []string{"MILLRACE_PASSWORD=" + secrets["COUCHBASE_PASSWORD"]}
	addresses := h.launch(sandbox, `couchbase://(\S+)\s+Management\s+http://(\S+)\n`)
	management := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: addresses[1]})
	var initialised atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/clusterInit":
			assert.Equal(h.t, secrets["COUCHBASE_PASSWORD"], r.PostFormValue("password"))
			assert.False(h.t, initialised.Swap(true), "initialised twice")
		case !initialised.Load():
			http.NotFound(w, r)
		case r.URL.Path == "/settings/indexes":
			_, _ = w.Write([]byte(`{"storageMode":"forestdb"}`))
		default:
			management.ServeHTTP(w, r)
		}
	}))
	h.t.Cleanup(front.Close)
	h.addresses["couchbase:11210"], h.addresses["couchbase:8091"] = addresses[0], front.Listener.Addr().String()
}

// startNATS runs the server of the file's config, moved to loopback.
func (h *host) startNATS() {
	c := h.container("nats")
	for name, value := range c.service.Environment {
		h.t.Setenv(name, *value)
	}
	options, err := server.ProcessConfigFile(c.localise(c.service.Command[1]))
	require.NoError(h.t, err)
	assert.Equal(h.t, 4222, options.Port)
	assert.Equal(h.t, "nats:"+server.VERSION+"-alpine", c.service.Image)
	assert.True(h.t, options.SyncAlways)
	assert.Equal(h.t, "always", *h.project.Services["producer"].Environment["MILLRACE_NATS_SYNC_INTERVAL"])
	options.Host, options.Port, options.HTTPPort, options.StoreDir, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, 0, h.t.TempDir(), true
	nats, err := server.NewServer(options)
	require.NoError(h.t, err)
	nats.Start()
	h.t.Cleanup(nats.WaitForShutdown)
	h.t.Cleanup(nats.Shutdown)
	require.True(h.t, nats.ReadyForConnections(patience))
	h.addresses["nats:4222"] = nats.Addr().String()
}
