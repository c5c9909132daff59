package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/broker"
	"millrace/internal/cli/clitest"
	"millrace/internal/client"
	"millrace/internal/config"
	"millrace/internal/e2e/driver"
	"millrace/internal/sandbox"
	"millrace/internal/serve"
	"millrace/internal/stack"
	"millrace/internal/store/couchbase"
	"millrace/schema"
)

func wipe(t *testing.T, dir string) {
	t.Helper()
	require.DirExists(t, filepath.Join(dir, "jetstream"))
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "jetstream")))
}

const survivor = `
function OnDeploy() { couchbase.increment(dst, {id: "deploys"}); }
function OnUpdate(doc, meta) {
	if (doc.bad && !dst.mended) throw new Error("bad");
	if (doc.ring) return createTimer(ring, new Date(Date.now() + doc.ring), meta.id, meta.id);
	couchbase.increment(dst, {id: "runs of " + meta.id});
	dst[meta.id] = doc;
}
function OnDelete(meta) { delete dst[meta.id]; }
function ring(id) {
	if (dst.wiped) dst["rang " + id] = {};
	else createTimer(ring, new Date(Date.now() + 500), id, id);
}`

func TestWipeTheNATSVolumeAndRestore(t *testing.T) {
	ctx, volume, file := t.Context(), t.TempDir(), filepath.Join(t.TempDir(), "backup")
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	source, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), User: "admin", Password: "secret", Partitions: 64})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, source.Close()) })
	for _, keyspace := range []schema.Keyspace{src, dst, schema.NewKeyspace("meta", "", "")} {
		require.NoError(t, source.CreateKeyspace(keyspace))
	}
	nats, err := broker.EmbedWithKey(volume, "", logger)
	require.NoError(t, err)
	t.Cleanup(nats.Close)
	env := map[string]string{
		"MILLRACE_NATS_URLS": nats.URL, "MILLRACE_NATS_TOKEN": nats.Token, "MILLRACE_HEALTH_LISTEN": "127.0.0.1:0",
		"MILLRACE_API_LISTEN": "127.0.0.1:0", "MILLRACE_API_PASSWORD": "secret", "MILLRACE_PASSWORD": "secret",
		"MILLRACE_CLUSTERS_0_URL": "couchbase://" + source.KVAddr(), "MILLRACE_CLUSTERS_0_USER": "admin", "MILLRACE_CLUSTERS_0_PASSWORD": "secret",
	}
	settings, err := config.Read("", func(name string) string { return env[name] })
	require.NoError(t, err)

	// Each role's first run must end by itself.
	ended := make(chan error, 4)
	running, stop := context.WithCancel(ctx)
	defer stop()
	for _, role := range []stack.Role{stack.API, stack.Producer, stack.Consumer, stack.Scheduler} {
		go func() { ended <- serve.Run(running, role, settings, logger) }()
	}
	startAPI := func() (clitest.Shell, *clitest.Job) {
		job := clitest.Shell{T: t, Env: env}.Start("serve", "api")
		job.Expect("msg=ready")
		address := regexp.MustCompile(`api=(\S+)`).FindStringSubmatch(job.Output())[1]
		return clitest.Shell{T: t, Env: map[string]string{"MILLRACE_URL": "http://" + address, "MILLRACE_PASSWORD": "secret"}}, job
	}
	sh, api := startAPI()
	documents := &world{Driver: driver.New(ctx, t, &stack.Stack{Store: couchbase.Open(settings.Clusters)}), t: t}
	defer documents.Store.Close() //nolint:errcheck // The test is over.

	server := client.New(sh.Env["MILLRACE_URL"], wire.User, "secret")
	secretive := func(fn *schema.Function) {
		fn.Config.URLs = []schema.URLBinding{{Alias: "hook", URL: "http://127.0.0.1:1", Auth: "bearer", BearerKey: "hush"}}
	}
	for _, fn := range []schema.Function{define("live", survivor), define("paused", `function OnUpdate() {}`), define("idle", `function OnUpdate() {}`, secretive)} {
		require.NoError(t, server.Import(ctx, fn))
	}
	sh.Run("function", "deploy", "live")
	sh.Run("function", "deploy", "paused")
	large := fmt.Sprintf(`{"bad":true,"text":%q}`, strings.Repeat("x", 3<<20))
	for key, body := range map[string]string{"early": `{}`, "doomed": `{}`, "bad": `{"bad":true}`, "large": large, "distant": `{"ring":86400000}`, "soon": `{"ring":1}`} {
		documents.put(key, body)
	}
	sh.Run("function", "wait", "paused")
	sh.Run("function", "pause", "paused")
	sh.Run("function", "wait", "live")
	exported := sh.Run("function", "export")
	assert.Contains(t, sh.Run("backup", file), "3 functions and 2 dead letters")
	about, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), about.Mode())
	api.Stop()

	nats.Close()
	documents.remove("doomed")
	documents.put("late", `{}`)
	wipe(t, volume)
	require.NoError(t, nats.Restart())
	for range cap(ended) {
		select {
		case err := <-ended:
			require.ErrorContains(t, err, "start the service again, then run millrace restore")
		case <-time.After(patience):
			require.Fail(t, "a service runs on without its data")
		}
	}

	for _, role := range []string{"producer", "consumer", "scheduler"} {
		clitest.Shell{T: t, Env: env}.Start("serve", role).Expect("msg=ready")
	}
	sh, _ = startAPI()
	require.Len(t, documents.dump(schema.NewKeyspace("meta", "", "")), 2)
	sh.Pipe(`{}`, "doc", "put", dst.String(), "wiped")
	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file+".cut", whole[:len(whole)-1], 0o600))
	assert.Contains(t, sh.Fail("restore", file+".cut"), "damaged or cut short")
	assert.Contains(t, sh.Run("restore", file), "idle: undeployed\nlive: deployed\npaused: paused\nRestored 3 functions and 2 dead letters")
	assert.Contains(t, sh.Fail("restore", file), "these exist: idle, live, paused")

	sh.Run("function", "wait", "live")
	documents.Until("the timer has fired", func() bool { return documents.get(dst, "rang soon") != "" })
	assert.Contains(t, sh.Run("timers", "list", "live"), "distant")
	assert.Empty(t, documents.get(dst, "doomed"))
	for _, once := range []string{"deploys", "runs of early", "runs of late"} {
		assert.JSONEq(t, `{"count":1}`, documents.get(dst, once), once)
	}
	assert.Equal(t, exported, sh.Run("function", "export"))

	sh.Pipe(`{}`, "doc", "put", dst.String(), "mended")
	assert.Contains(t, sh.Run("dead-letters", "retry", "--all", "live"), "2 succeeded")
	assert.True(t, large == documents.get(dst, "large"))
	sh.Run("function", "resume", "paused")
	sh.Run("function", "wait", "paused")
	var stats wire.Stats
	sh.JSON(&stats, "function", "stats", "paused")
	assert.EqualValues(t, 7, stats.Execution[schema.UpdateSuccess])

	// No other route shows a secret.
	sh.Run("backup", file)
	again, err := os.Open(file)
	require.NoError(t, err)
	defer again.Close() //nolint:errcheck // It is only read.
	secret := ""
	_, err = schema.ReadBackup(again, func(_ *schema.BackupSummary, line *schema.BackupLine) error {
		if f := line.Function; f != nil && f.Record.Function.Name == "idle" {
			secret = f.Record.Function.Config.URLs[0].BearerKey
		}
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, "hush", secret)
}
