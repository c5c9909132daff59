package formats

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker/brokertest"
	"millrace/internal/catalog"
	"millrace/internal/cli/clitest"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

const refusal = "has format version 99, which this millrace cannot read: upgrade it"

var onFreePorts = []string{"dev", "--listen", "127.0.0.1:0", "--kv-listen", "127.0.0.1:0"}

// serveConfig writes a config with the sample's database and more keys.
func (s sample) serveConfig(more string) string {
	path := filepath.Join(s.T.TempDir(), "config.yaml")
	text := fmt.Sprintf("api: {listen: '127.0.0.1:0'}\nhealth: {listen: '127.0.0.1:0'}\npostgres: [{name: postgres, url: %q}]\n%s", s.db.URL, more)
	require.NoError(s.T, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s sample) fingerprints() map[string]string {
	found := map[string]string{}
	require.NoError(s.T, filepath.Walk(s.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path) // A folder has none.
			found[path] = fmt.Sprintf("%s %s %x", info.Mode(), info.ModTime(), sha256.Sum256(content))
		}
		return err
	}))
	return found
}

func TestANewerFolderIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	s := unpack(t, schema.DataFormat)
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "millrace-format"), []byte("99\n"), 0o600))
	before := s.fingerprints()
	for _, args := range [][]string{onFreePorts, {"sandbox", "--kv-listen", "127.0.0.1:0"}, {"serve", "all", "--config", s.serveConfig("")}} {
		assert.Contains(t, s.Fail(args...), s.Dir+" "+refusal)
	}
	assert.Equal(t, before, s.fingerprints())
}

func TestNewerDataInAnExternalNATSIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	s, server := newSample(t), brokertest.Start(t)
	js := brokertest.Connect(t, server)
	s.Dir, s.Env["TOKEN"] = "", server.Token
	config := s.serveConfig(fmt.Sprintf("nats: {urls: [%q], token_env: TOKEN}", server.URL))
	running := make(chan clitest.Result)
	go func() { running <- s.Try("", "serve", "scheduler", "--config", config) }()
	var positions jetstream.KeyValue
	s.until("the service has marked its format", func() bool {
		var err error
		if positions, err = js.KeyValue(t.Context(), "millrace_positions"); err == nil {
			_, err = positions.Get(t.Context(), "format.data")
		}
		return err == nil
	})
	newer, err := schema.EncodeRecord(99)
	require.NoError(t, err)
	_, err = positions.Put(t.Context(), "format.data", newer)
	require.NoError(t, err)
	stopped := <-running
	assert.NotZero(t, stopped.Status)
	assert.Contains(t, stopped.Stderr, "JetStream "+refusal)

	before := lastMessages(t, js)
	for _, role := range []string{"all", "api", "producer", "consumer", "scheduler"} {
		assert.Contains(t, s.Fail("serve", role, "--config", config), "JetStream "+refusal)
	}
	assert.Equal(t, before, lastMessages(t, js))
	_, err = catalog.Open(t.Context(), js)
	assert.ErrorIs(t, err, schema.ErrNewerFormat, "a worker must refuse it too")
}

func lastMessages(t *testing.T, js jetstream.JetStream) map[string]uint64 {
	last, streams := map[string]uint64{}, js.ListStreams(t.Context())
	for info := range streams.Info() {
		last[info.Config.Name] = info.State.LastSeq
	}
	require.NoError(t, streams.Err())
	return last
}

func TestANewerTableOfTimersHoldsItsFunctionUntouched(t *testing.T) {
	t.Parallel()
	s := unpack(t, schema.DataFormat)
	const rows = "SELECT string_agg(t::text, ' ' ORDER BY id) FROM millrace.timers t"
	before := pgtest.Value[string](s.db, rows)
	s.db.Exec("COMMENT ON TABLE millrace.timers IS '" + schema.TimerTableComment + "99'")
	s.dev()
	s.Pipe(`{"remind": true}`, "doc", "put", source, "new")
	s.until("the handler has come to createTimer", func() bool { return s.Try("", "doc", "get", results, "running: new").Status == 0 })
	assert.NotZero(t, s.Try("", "function", "wait", "running", "--timeout", "500ms").Status)
	assert.Contains(t, s.Fail("timers", "list", "running"), "table of timers "+refusal)
	assert.Equal(t, before, pgtest.Value[string](s.db, rows))

	// The event has waited, and goes on once the table can be used.
	s.db.Exec("COMMENT ON TABLE millrace.timers IS '" + schema.TimerTableComment + "1'")
	s.Run("function", "wait", "running")
	assert.Contains(t, s.list("reference", "timers", "list", "running"), "new")
	assert.Equal(t, []string{"bad"}, s.list("id", "dead-letters", "list", "running"))
}
