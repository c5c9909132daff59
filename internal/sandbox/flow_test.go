package sandbox_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
	"millrace/internal/sandbox/wire"
)

func TestFlowControlStopsAtAFullWindow(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{})
	large := strings.Repeat("x", 5000)
	dialBucket(t, server.KVAddr()).succeed(setPacket("a", large), setPacket("b", large))
	r := dialBucket(t, server.KVAddr())
	r.succeed(openDCPPacket("reader"), controlPacket("connection_buffer_size", "100"),
		controlPacket("enable_noop", "true"), controlPacket("set_noop_interval", "1"), endlessStreamPacket())
	// nextData skips noops, which flow control does not count or hold back.
	nextData := func() wire.Packet {
		for {
			if p := r.read(); p.Opcode != memd.CmdDcpNoop {
				return p
			}
		}
	}

	marker := nextData()
	used := len(marker.Append(nil))
	first := nextData()
	require.Equal(t, "a", string(first.Key), "a document larger than the window passes")
	used += len(first.Append(nil))

	r.send(ackPacket(used - 100))
	require.Equal(t, memd.CmdDcpNoop, r.read().Opcode, "the window is exactly full")
	r.send(ackPacket(1))
	require.Equal(t, "b", string(nextData().Key))
}

func TestSlowReaderMovesToStorageAndMissesNothing(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{})
	r := dialBucket(t, server.KVAddr())
	r.succeed(openDCPPacket("slow"), controlPacket("connection_buffer_size", "1"), endlessStreamPacket())

	// 24 MB is more than a feed holds in memory.
	const writes, keys = 240, 200
	writer, body := dialBucket(t, server.KVAddr()), strings.Repeat("x", 100_000)
	want := map[string]uint64{}
	for i := range writes {
		writer.succeed(setPacket(numbered(i%keys), body))
		want[numbered(i%keys)] = uint64(i + 1)
	}

	got := map[string]uint64{}
	var seq, snapEnd uint64
	var fromDisk bool
	for !maps.Equal(want, got) {
		p := r.read()
		if p.Opcode == memd.CmdDcpSnapshotMarker {
			require.Equal(t, snapEnd, seq, "a snapshot ends on its end seqno")
			snapEnd, fromDisk = be.Uint64(p.Extras[8:]), be.Uint32(p.Extras[16:]) == 2
		} else {
			require.Greater(t, be.Uint64(p.Extras), seq)
			seq = be.Uint64(p.Extras)
			got[string(p.Key)] = seq
		}
		r.send(ackPacket(len(p.Append(nil))))
	}
	require.True(t, fromDisk)

	writer.succeed(setPacket("live", "1"))
	require.EqualValues(t, 1, be.Uint32(r.read().Extras[16:]), "it is back in memory")
	r.send(ackPacket(1 << 20))
	require.Equal(t, "live", string(r.read().Key))
}

func TestDCPNameClosesItsPreviousOwner(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{})
	older, newer := dialBucket(t, server.KVAddr()), dialBucket(t, server.KVAddr())
	older.succeed(openDCPPacket("name"), endlessStreamPacket())
	newer.succeed(openDCPPacket("name"))
	older.requireClosed()
	require.Eventually(t, func() bool { return server.DCPStreams(bucket) == 0 }, patience, time.Millisecond)
}
