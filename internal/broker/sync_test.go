package broker

import (
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
)

func TestAnAcknowledgedMessageIsInAFileThatGetsSynced(t *testing.T) {
	dir := t.TempDir()
	embedded, err := EmbedWithKey(dir, "", slog.Default())
	require.NoError(t, err)
	defer embedded.Close()
	js, err := Connect(embedded.Address, "test")
	require.NoError(t, err)
	defer js.Conn().Close()
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "millrace_log_a_0", Subjects: []string{"a"}})
	require.NoError(t, err)
	_, err = js.Publish(t.Context(), "a", []byte("acknowledged"))
	require.NoError(t, err)

	blocks, err := filepath.Glob(filepath.Join(dir, "*/*/streams/millrace_log_a_0/msgs/*.blk"))
	require.NoError(t, err)
	require.Len(t, blocks, 1)
	written, err := os.ReadFile(blocks[0])
	require.NoError(t, err)
	require.Contains(t, string(written), "acknowledged")

	require.NoError(t, os.Chtimes(blocks[0], time.Time{}, time.Now().Add(-time.Minute)))
	syncer := &Syncer{Dir: dir}
	require.NoError(t, syncer.Sync(t.Context()))
	require.Contains(t, slices.Collect(maps.Keys(syncer.synced)), blocks[0])
}
