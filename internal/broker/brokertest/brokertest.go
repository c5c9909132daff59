// Package brokertest gives a test a JetStream of its own, which ends with it.
package brokertest

import (
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker"
)

// Start starts an embedded server.
func Start(t testing.TB) *broker.Embedded {
	t.Helper()
	server, err := broker.EmbedWithKey(t.TempDir(), "", slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

// Connect opens one more connection to it.
func Connect(t testing.TB, server *broker.Embedded) jetstream.JetStream {
	t.Helper()
	js, err := broker.Connect(server.Address, "test")
	require.NoError(t, err)
	t.Cleanup(js.Conn().Close)
	return js
}

// New connects to a new server.
func New(t testing.TB) jetstream.JetStream {
	t.Helper()
	return Connect(t, Start(t))
}
