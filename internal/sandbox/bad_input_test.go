package sandbox_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
	"millrace/internal/sandbox/wire"
)

func TestNothingWorksWithoutThePassword(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{})
	r := dial(t, server.KVAddr())
	selectBucket := wire.Packet{Opcode: memd.CmdSelectBucket, Key: []byte(bucket)}
	require.Equal(t, wire.NoAccess, r.status(selectBucket))
	require.Equal(t, wire.AuthFailed, r.status(plainAuth("wrong")))
	require.Equal(t, wire.AuthFailed, r.status(wire.Packet{Opcode: memd.CmdSASLStep}))
	require.Equal(t, wire.NoAccess, r.status(setPacket("a", "1")))
	r.succeed(plainAuth(password))
	require.Equal(t, wire.NoBucket, r.status(setPacket("a", "1")))
	require.Equal(t, wire.NoAccess, r.status(wire.Packet{Opcode: memd.CmdSelectBucket, Key: []byte("other")}))
}

func TestEachSCRAMMechanismChecksThePassword(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{})
	signIn := func(mechanism gocbcore.AuthMechanism, password string) error {
		agent, err := gocbcore.CreateAgent(&gocbcore.AgentConfig{
			BucketName: bucket, SeedConfig: gocbcore.SeedConfig{MemdAddrs: []string{server.KVAddr()}},
			SecurityConfig: gocbcore.SecurityConfig{
				Auth:           gocbcore.PasswordAuthProvider{Username: user, Password: password},
				AuthMechanisms: []gocbcore.AuthMechanism{mechanism},
			},
		})
		require.NoError(t, err)
		defer func() { _ = agent.Close() }()
		_, err = awaitCall(func(done func(*gocbcore.WaitUntilReadyResult, error)) (gocbcore.PendingOp, error) {
			return agent.WaitUntilReady(time.Now().Add(patience), gocbcore.WaitUntilReadyOptions{}, done)
		})
		return err
	}
	for _, mechanism := range []gocbcore.AuthMechanism{
		gocbcore.ScramSha1AuthMechanism, gocbcore.ScramSha256AuthMechanism, gocbcore.ScramSha512AuthMechanism,
	} {
		require.NoError(t, signIn(mechanism, password))
		require.ErrorIs(t, signIn(mechanism, "wrong"), gocbcore.ErrAuthenticationFailure)
	}
}

func TestBadRequestsAreRefusedAndTheConnectionStays(t *testing.T) {
	t.Parallel()
	r := dialBucket(t, open(t, sandbox.Options{}).KVAddr(), memd.FeatureCollections, memd.FeatureSnappy)
	get := func(key string) wire.Packet { return wire.Packet{Opcode: memd.CmdGet, Key: []byte(key)} }
	lookup := func(value string) wire.Packet {
		return wire.Packet{Opcode: memd.CmdSubDocMultiLookup, Key: []byte("\x00a"), Value: []byte(value)}
	}
	withDatatype := func(p wire.Packet, datatype uint8) wire.Packet {
		p.Datatype = datatype
		return p
	}
	for name, test := range map[string]struct {
		request wire.Packet
		want    wire.Status
	}{
		"unknown opcode":        {wire.Packet{Opcode: 0x77}, wire.UnknownCommand},
		"longest key":           {get("\x00" + strings.Repeat("k", 250)), wire.NotFound},
		"key too long":          {get("\x00" + strings.Repeat("k", 251)), wire.Invalid},
		"empty key":             {get("\x00"), wire.Invalid},
		"endless collection id": {get("\xff\xff"), wire.Invalid},
		"events' collection":    {get("\x01a"), wire.UnknownCollection},
		"vBucket out of range":  {wire.Packet{Opcode: memd.CmdGet, Key: []byte("\x00a"), VB: 1}, wire.NotMyVBucket},
		"missing extras":        {wire.Packet{Opcode: memd.CmdSet, Key: []byte("\x00a")}, wire.Invalid},
		"datatype not agreed":   {withDatatype(setPacket("\x00a", "1"), wire.JSON), wire.Invalid},
		"broken snappy":         {withDatatype(setPacket("\x00a", "\x05\xff"), wire.Snappy), wire.Invalid},
		"snappy too large":      {withDatatype(setPacket("\x00a", "\xff\xff\xff\x7f"), wire.Snappy), wire.TooBig},
		"cut-off frame":         {wire.Packet{Opcode: memd.CmdNoop, Frames: []byte{0x13, 1}}, wire.Invalid},
		"cut-off path":          {lookup("\xc5\x00\x00\x09a"), wire.Invalid},
		"17 paths":              {lookup(strings.Repeat("\xc5\x00\x00\x01a", 17)), wire.BadCombination},
		"xattr after body":      {lookup("\xc5\x00\x00\x01a\xc5\x04\x00\x01a"), wire.BadXattrOrder},
		"long xattr name":       {lookup("\xc5\x04\x00\x10" + strings.Repeat("x", 16)), wire.BadXattrName},
		"stream before open":    {endlessStreamPacket(), wire.Invalid},
	} {
		require.Equal(t, test.want, r.status(test.request), name)
	}
}

func TestBadHeadersAreRefusedWithoutWaitingForTheBody(t *testing.T) {
	t.Parallel()
	addr := open(t, sandbox.Options{}).KVAddr()
	header := func(magic, keySize byte, bodySize uint32) []byte {
		return slices.Concat([]byte{magic, 0, 0, keySize, 0, 0, 0, 0}, be.AppendUint32(nil, bodySize), make([]byte, 12))
	}
	for _, test := range []struct {
		client rawClient
		header []byte
		want   wire.Status
	}{
		{dialBucket(t, addr), header(0x80, 0, 1<<31), wire.TooBig},
		{dial(t, addr), header(0x80, 0, 1<<20), wire.TooBig},
		{dial(t, addr), header(0x80, 9, 1), wire.Invalid},
		{dial(t, addr), header('G', 0, 0), wire.Invalid},
	} {
		_, err := test.client.socket.Write(test.header)
		require.NoError(t, err)
		require.Equal(t, test.want, test.client.read().Status)
		test.client.requireClosed()
	}
}

func TestDamagedRequestsAreAllAnswered(t *testing.T) {
	t.Parallel()
	addr := open(t, sandbox.Options{}).KVAddr()
	key, random := []byte("\x00a"), rand.New(rand.NewPCG(1, 2))
	mutation := func(op memd.SubDocOpType, flags memd.SubdocFlag, path, value string) wire.Packet {
		spec := be.AppendUint32(be.AppendUint16([]byte{byte(op), byte(flags)}, uint16(len(path))), uint32(len(value)))
		return wire.Packet{Opcode: memd.CmdSubDocMultiMutation, Key: key, Extras: []byte{1}, Value: append(spec, path+value...)}
	}
	filtered := endlessStreamPacket()
	filtered.Value = []byte(`{"collections":["0"],"uid":"0"}`)
	samples := []wire.Packet{
		setPacket("\x00a", `{"a":[1,{"b":2}],"c":"d"}`), filtered, controlPacket("connection_buffer_size", "999999999"),
		mutation(memd.SubDocOpDictSet, 0x15, "_x.y[0].z", `"${Mutation.value_crc32c}"`),
		mutation(memd.SubDocOpDictSet, 0x05, "x.`y`", `[1]`),
		mutation(memd.SubDocOpArrayInsert, 0, "a[1]", "1,2"), mutation(memd.SubDocOpCounter, 1, "a[-1].b", "5"),
		mutation(memd.SubDocOpDelete, 0, "a[0]", ""), mutation(memd.SubDocOpArrayPushFirst, 0, "", "1"),
		{Opcode: memd.CmdSubDocMultiLookup, Key: key, Value: []byte("\xc5\x04\x00\x09$document\xd2\x00\x00\x01a")},
		{Opcode: memd.CmdIncrement, Key: key, Extras: make([]byte, 20), Frames: []byte{0x11, 1, 0x50}},
		{Opcode: memd.CmdObserveSeqNo, Value: make([]byte, 8)}, {Opcode: memd.CmdGetAllVBSeqnos, Extras: make([]byte, 8)},
	}
	damage := func(part []byte) []byte {
		if len(part) == 0 || random.IntN(3) > 0 {
			return part
		}
		part = slices.Clone(part)
		at := random.IntN(len(part))
		if random.IntN(4) == 0 {
			return part[:at]
		}
		part[at] ^= 1 << random.IntN(8)
		return part
	}

	r := dialBucket(t, addr, memd.FeatureCollections)
	r.succeed(openDCPPacket("damaged"))
	for range 100 {
		var batch []wire.Packet
		for range 200 {
			p := samples[random.IntN(len(samples))]
			p.Frames, p.Extras, p.Key, p.Value = damage(p.Frames), damage(p.Extras), damage(p.Key), damage(p.Value)
			batch = append(batch, p)
		}
		r.send(batch...)
		for len(batch) > 0 {
			if p := r.read(); p.Response {
				require.Equal(t, batch[0].Opcode, p.Opcode)
				require.NotEqual(t, wire.Internal, p.Status)
				batch = batch[1:]
			}
		}
	}
}
