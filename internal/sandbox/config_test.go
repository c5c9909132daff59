package sandbox_test

import (
	"encoding/json"
	"testing"

	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox/wire"
)

func TestAPollGetsTheConfigOnlyIfItHasChanged(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	raw := dialBucket(t, server.KVAddr(), memd.FeatureClusterMapKnownVersion)
	poll := func(known []byte) []byte {
		raw.send(wire.Packet{Opcode: memd.CmdGetClusterConfig, Extras: known})
		reply := raw.read()
		require.Zero(t, reply.Status)
		return reply.Value
	}
	var config struct{ Rev, RevEpoch uint64 }
	require.NoError(t, json.Unmarshal(poll(nil), &config))
	version := func(epoch uint64) []byte {
		return be.AppendUint64(be.AppendUint64(nil, epoch), config.Rev)
	}
	require.Empty(t, poll(version(config.RevEpoch)))
	require.NotEmpty(t, poll(version(config.RevEpoch-1)))
	c.in(server, "sales", "orders")
	require.NotEmpty(t, poll(version(config.RevEpoch)))
}
