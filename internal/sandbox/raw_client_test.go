package sandbox_test

import (
	"encoding/binary"
	"math"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox/wire"
)

var be = binary.BigEndian

// rawClient sends packets that gocbcore would not, and controls what arrives together.
// It negotiates no features unless the test does, so keys have no collection id.
type rawClient struct {
	t      testing.TB
	socket net.Conn
	reader *wire.Reader
}

func dial(t testing.TB, addr string) rawClient {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	require.NoError(t, socket.SetDeadline(time.Now().Add(patience)))
	return rawClient{t, socket, wire.NewReader(socket)}
}

func plainAuth(password string) wire.Packet {
	return wire.Packet{Opcode: memd.CmdSASLAuth, Key: []byte("PLAIN"), Value: []byte("\x00" + user + "\x00" + password)}
}

func dialBucket(t testing.TB, addr string, features ...memd.HelloFeature) rawClient {
	t.Helper()
	hello := wire.Packet{Opcode: memd.CmdHello}
	for _, feature := range features {
		hello.Value = be.AppendUint16(hello.Value, uint16(feature))
	}
	r := dial(t, addr)
	r.succeed(hello, plainAuth(password), wire.Packet{Opcode: memd.CmdSelectBucket, Key: []byte(bucket)})
	return r
}

// send writes the packets at once.
func (r rawClient) send(packets ...wire.Packet) {
	r.t.Helper()
	var out []byte
	for _, p := range packets {
		out = p.Append(out)
	}
	_, err := r.socket.Write(out)
	require.NoError(r.t, err)
}

// read returns a packet that is valid until the next one.
func (r rawClient) read() (p wire.Packet) {
	r.t.Helper()
	require.NoError(r.t, r.reader.Read(&p, math.MaxInt32))
	return p
}

func (r rawClient) status(request wire.Packet) wire.Status {
	r.t.Helper()
	r.send(request)
	return r.read().Status
}

func (r rawClient) succeed(requests ...wire.Packet) {
	r.t.Helper()
	r.send(requests...)
	for _, request := range requests {
		reply := r.read()
		require.Equal(r.t, request.Opcode, reply.Opcode)
		require.Equal(r.t, wire.OK, reply.Status)
	}
}

func (r rawClient) requireClosed() {
	r.t.Helper()
	_, err := r.socket.Read(make([]byte, 1))
	require.Error(r.t, err)
	require.NotContains(r.t, err.Error(), "timeout")
}

func setPacket(key, value string) wire.Packet {
	return wire.Packet{Opcode: memd.CmdSet, Extras: make([]byte, 8), Key: []byte(key), Value: []byte(value)}
}

func openDCPPacket(name string) wire.Packet {
	return wire.Packet{Opcode: memd.CmdDcpOpenConnection, Key: []byte(name), Extras: be.AppendUint64(nil, uint64(memd.DcpOpenFlagProducer))}
}

func controlPacket(name, value string) wire.Packet {
	return wire.Packet{Opcode: memd.CmdDcpControl, Key: []byte(name), Value: []byte(value)}
}

func endlessStreamPacket() wire.Packet {
	return wire.Packet{Opcode: memd.CmdDcpStreamReq, Extras: slices.Concat(make([]byte, 16), be.AppendUint64(nil, math.MaxUint64), make([]byte, 24))}
}

func ackPacket(bytes int) wire.Packet {
	return wire.Packet{Opcode: memd.CmdDcpBufferAck, Extras: be.AppendUint32(nil, uint32(bytes))}
}
