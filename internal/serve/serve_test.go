package serve_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/broker"
	"millrace/internal/cli/clitest"
)

func TestRolesOnANATSCluster(t *testing.T) {
	nats := planCluster(t)
	sh := with(with(install(t), "MILLRACE_NATS_URLS", nats.urls), "MILLRACE_NATS_TOKEN", secret)

	first := start(sh, "all")
	first.Expect("waiting for NATS")
	assert.Contains(t, first.Fail("serve", "probe"), "not ready: waiting for NATS")
	assert.Contains(t, first.Fail("function", "list"), "waiting for NATS")
	nats.start(t)
	first.Expect("now the active producer")
	require.Eventually(t, func() bool { return first.Try("", "serve", "probe").Stdout == "ok: active producer\n" }, patience, 10*time.Millisecond)
	first.deploy("copy")
	first.requireCopied("copy", "a")

	// Processes with a higher replica count join, and take over.
	sh = with(sh, "MILLRACE_NATS_REPLICAS", "3")
	api, otherAPI, producer := start(sh, "api"), start(sh, "api"), start(sh, "producer")
	all := []service{api, otherAPI, producer, start(sh, "consumer"), start(sh, "scheduler")}
	for _, s := range all {
		require.Eventually(t, func() bool { return s.Try("", "serve", "probe").Status == 0 }, patience, 10*time.Millisecond)
	}
	assert.Equal(t, "ok: standby producer\n", producer.Run("serve", "probe"))
	first.Stop()
	producer.Expect("now the active producer")
	api.requireCopied("copy", "b")
	otherAPI.deploy("second")
	api.requireCopied("second", "c")
	assert.Contains(t, api.Output()+otherAPI.Output(), "now the active controller")
	assert.Contains(t, api.Output()+otherAPI.Output(), "standing by: another controller is active")

	js := connect(t, broker.Address{URL: nats.urls, Token: secret})
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		count := 0
		for info := range js.ListStreams(t.Context()).Info() {
			count++
			assert.Equal(c, 3, info.Config.Replicas, info.Config.Name)
			assert.False(c, info.Config.AllowDirect, "a follower may answer for %s", info.Config.Name)
		}
		assert.GreaterOrEqual(c, count, 9, "3 buckets, 4 lanes and 2 functions' lines")
	}, patience, 50*time.Millisecond)

	otherAPI.Run("function", "undeploy", "copy")
	api.Run("function", "undeploy", "second")
	for name := range js.StreamNames(t.Context()).Name() {
		assert.NotContains(t, name, "millrace_log_", "two controllers left a log behind")
	}
	for _, s := range append(all, first) {
		assert.NotContains(t, s.Output(), secret)
	}
}

func TestAllEmbedsJetStreamInAPrivateFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	sh := with(install(t), "MILLRACE_DATA_DIR", dir)
	s := start(sh, "all")
	s.Expect("msg=ready")
	s.deploy("copy")
	s.requireCopied("copy", "a")
	assert.Contains(t, s.Fail("keyspace", "create", "elsewhere"), "neither clusters nor postgres")
	assert.Contains(t, sh.Fail("serve", "all"), "already running")
	s.Stop()

	info, err := os.Stat(dir)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
	assert.NoDirExists(t, filepath.Join(dir, "sandbox"))

	s = start(sh, "all")
	s.Expect("msg=ready")
	s.requireCopied("copy", "b")
	s.Stop()

	job := with(sh, "MILLRACE_LOG_FORMAT", "json").Start("serve", "all")
	job.Expect(`"msg":"ready"`)
	job.Stop()
	for line := range strings.Lines(job.Output()) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
}

func TestAnAccountsLimitIsTheDisk(t *testing.T) {
	config := filepath.Join(t.TempDir(), "nats.conf")
	require.NoError(t, os.WriteFile(config, []byte(`listen: "127.0.0.1:-1", jetstream: enabled
		accounts { shared { jetstream { max_file: 64MB }, users: [{user: u, password: "`+secret+`"}] } }`), 0o600))
	options, err := server.ProcessConfigFile(config)
	require.NoError(t, err)
	options.StoreDir = t.TempDir()
	nats := startNATS(t, options)
	t.Cleanup(func() { stopNATS(nats) })
	sh := with(with(install(t), "MILLRACE_NATS_URLS", nats.ClientURL()), "MILLRACE_NATS_USER", "u")

	refused := start(with(sh, "MILLRACE_NATS_PASSWORD", "wrong"), "consumer")
	refused.Expect("Authorization Violation")
	refused.Stop()
	s := start(with(sh, "MILLRACE_NATS_PASSWORD", secret), "all")
	s.Expect("msg=ready")
	s.deploy("copy")

	js := connect(t, broker.Address{URL: nats.ClientURL(), User: "u", Password: secret})
	other, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "other"})
	require.NoError(t, err)
	for range 124 {
		_, err := js.Publish(t.Context(), "other", make([]byte, 512<<10))
		require.NoError(t, err)
	}
	s.Expect("the NATS account's storage is full")
	var usage wire.Storage
	s.JSON(&usage, "storage")
	assert.EqualValues(t, 16<<20, usage.Budget)
	assert.Less(t, usage.Bytes, uint64(1<<20), "another program's stream is not ours")
	assert.Contains(t, s.Fail("function", "wait", "copy"), "the NATS account's storage is full")

	require.NoError(t, other.Purge(t.Context()))
	s.Expect("has room again")
	s.requireCopied("copy", "a")
}

func TestServeRefusesWhatCannotWork(t *testing.T) {
	sh := install(t)
	assert.Contains(t, clitest.Shell{T: t}.Fail("serve", "all"), "names no database")
	assert.Contains(t, sh.Fail("serve", "consumer"), "needs nats.urls")
	assert.Contains(t, with(sh, "MILLRACE_PASSWORD", "").Fail("serve", "all", "--dir", t.TempDir()), "has no password")
	assert.Contains(t, sh.Fail("serve", "consumers"), "did you mean consumer")
}
