package couchbase

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"

	"millrace/internal/certs/certstest"
	"millrace/internal/sandbox"
	"millrace/internal/store"
	"millrace/internal/store/couchbase/cbtest"
)

// records has the dnsmessage.ResourceBody of each name. There are no other names.
var records sync.Map

// TestMain replaces the resolver that gocbcore uses with one that never leaves the process,
// unless there is a cluster whose names must resolve.
func TestMain(m *testing.M) {
	if !cbtest.Named() {
		net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go answerQuery(server)
			return client, nil
		}}
	}
	os.Exit(m.Run())
}

func answerQuery(conn net.Conn) {
	defer conn.Close() //nolint:errcheck // It is a pipe.
	var size uint16
	var message dnsmessage.Message
	_ = binary.Read(conn, binary.BigEndian, &size)
	packet := make([]byte, size)
	if _, err := io.ReadFull(conn, packet); err != nil || message.Unpack(packet) != nil {
		return
	}
	question := message.Questions[0]
	message.Response, message.Authoritative, message.Additionals = true, true, nil
	if body, ok := records.Load(question.Name.String()); !ok {
		message.RCode = dnsmessage.RCodeNameError
	} else if question.Type != dnsmessage.TypeAAAA {
		message.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: body.(dnsmessage.ResourceBody)}}
	}
	packet, _ = message.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...))
}

func secureSandbox(t *testing.T, authority *certstest.Authority) (server *sandbox.Server, port string) {
	if cbtest.Named() {
		t.Skip("this test's names are made up, and the real resolver is in use")
	}
	t.Parallel()
	records.Store("node.test.", &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}})
	server, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), User: "admin", Password: "secret", Partitions: 2, TLS: authority.Server("node.test")})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	require.NoError(t, server.CreateKeyspace(orders))
	_, port, _ = net.SplitHostPort(server.KVAddr())
	return server, port
}

func reach(t *testing.T, url, caFile string) store.Store {
	s := Open([]Cluster{{URL: url, CAFile: caFile, User: "admin", Password: "secret"}})
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func TestEveryAgentFollowsSRVAndExternalAddressesOverTLS(t *testing.T) {
	authority := certstest.New(t)
	server, port := secureSandbox(t, authority)
	server.AdvertiseExternal("inside.test", "node.test")
	number, _ := strconv.Atoi(port)
	records.Store("_couchbases._tcp.cluster.test.", &dnsmessage.SRVResource{Target: dnsmessage.MustNewName("node.test."), Port: uint16(number)})

	for _, url := range []string{"couchbases://cluster.test", "couchbases://node.test:" + port + "/another?network=external"} {
		s := reach(t, url, authority.File)
		require.NoError(t, s.CheckKeyspace(t.Context(), orders), "management")
		documents, err := s.Documents(t.Context(), orders)
		require.NoError(t, err)
		_, err = documents.Write(t.Context(), store.Write{Key: []byte("k"), Body: []byte("1")})
		require.NoError(t, err, "KV")
		source, err := s.Source(t.Context(), orders)
		require.NoError(t, err)
		seqs, err := source.HighSeqs(t.Context())
		require.NoError(t, err, "DCP")
		assert.NotEqual(t, []uint64{0, 0}, seqs)
	}
}

func TestAFailedHandshakeNamesItsCause(t *testing.T) {
	authority := certstest.New(t)
	_, port := secureSandbox(t, authority)
	plain, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), User: "admin", Password: "secret"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, plain.Close()) })
	var dials sync.WaitGroup
	defer dials.Wait()
	for want, s := range map[string]store.Store{
		"unknown authority: give":  reach(t, "couchbases://node.test:"+port, ""),
		"in the cluster's ca_file": reach(t, "couchbases://node.test:"+port, certstest.New(t).File),
		"connect by a name":        reach(t, "couchbases://127.0.0.1:"+port, authority.File),
		"does not speak TLS":       reach(t, "couchbases://"+plain.KVAddr(), authority.File),
	} {
		dials.Go(func() {
			_, err := s.Documents(t.Context(), orders)
			assert.ErrorIs(t, err, store.ErrUnavailable)
			assert.ErrorContains(t, err, want)
		})
	}
}
