package broker

import (
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
)

func TestAnEmbeddedServerFindsTheFilesOfAStreamToSync(t *testing.T) {
	embedded, err := EmbedWithKey(t.TempDir(), "", slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer embedded.Close()
	js, err := Connect(embedded.Address, "test")
	require.NoError(t, err)
	defer js.Conn().Close()
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "kept"})
	require.NoError(t, err)
	require.NoError(t, SyncStream(t.Context(), js.Conn(), "missing"), "nobody answers, as on an external server")

	require.NoError(t, embedded.ServeSyncs(js.Conn()))
	require.NoError(t, SyncStream(t.Context(), js.Conn(), "kept"))
	require.ErrorContains(t, SyncStream(t.Context(), js.Conn(), "missing"), "no such file")
}
