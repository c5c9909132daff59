package sandbox_test

import (
	"encoding/json"
	"testing"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
	"millrace/internal/sandbox/wire"
)

func TestAFlushStartsANewHistoryWithoutDeletions(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := open(t, sandbox.Options{Dir: dir})
	orders := connect(t, server.KVAddr()).in(server, "app", "orders")
	old := orders.set("a", "1").MutationToken
	dcp := connectDCP(t, server.KVAddr())
	s := dcp.open(resumeAt(old.VbUUID, old.SeqNo))
	manage(t, server, "POST", "/"+bucket+"/controller/doFlush", "", 200)
	s.expect(ended(gocbcore.ErrDCPStreamStateChanged))
	dcp.requireRollback(resumeAt(old.VbUUID, old.SeqNo), 0)
	orders.requireMissing("a")
	require.NoError(t, server.Close())

	server = open(t, sandbox.Options{Dir: dir})
	s = connectDCP(t, server.KVAddr()).open(request{}.only(orders.collection))
	require.Len(t, s.history, 1)
	s.expect("disk 0-2", "2 create orders")
}

func TestADeletedBucketLeavesNothingToItsSuccessor(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := open(t, sandbox.Options{Dir: dir})
	raw := dialBucket(t, server.KVAddr())
	raw.succeed(setPacket("a", "1"))
	manage(t, server, "DELETE", "/"+bucket, "", 200)
	raw.requireClosed()
	manage(t, server, "DELETE", "/"+bucket, "", 404)
	require.NoError(t, server.Close())

	server = open(t, sandbox.Options{Dir: dir})
	c := connect(t, server.KVAddr())
	c.requireMissing("a")
	require.EqualValues(t, 1, c.set("a", "2").MutationToken.SeqNo)
	manage(t, server, "POST", "", "name=huge&numVBuckets=1025", 400)
}

func TestAnEphemeralBucketPersistsNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := open(t, sandbox.Options{Dir: dir})
	manage(t, server, "DELETE", "/"+bucket, "", 200)
	manage(t, server, "POST", "", "name="+bucket+"&bucketType=ephemeral", 202)
	c := connect(t, server.KVAddr())
	state := c.observe(c.set("a", "1").MutationToken.VbUUID)
	require.Equal(t, []gocbcore.SeqNo{1, 0}, []gocbcore.SeqNo{state.CurrentSeqNo, state.PersistSeqNo})
	require.NoError(t, server.Close())

	connect(t, open(t, sandbox.Options{Dir: dir}).KVAddr()).requireMissing("a")
}

func TestAMovedVBucketIsRefusedWithTheNewMap(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{})
	second, err := server.AddNode()
	require.NoError(t, err)
	second.Rebalance(func(uint16) bool { return true })
	dialBucket(t, second.KVAddr()).succeed(setPacket("a", "1"))

	first := dialBucket(t, server.KVAddr())
	first.send(wire.Packet{Opcode: memd.CmdGet, Key: []byte("a")})
	refusal := first.read()
	require.Equal(t, wire.NotMyVBucket, refusal.Status)
	var config struct{ VBucketServerMap struct{ VBucketMap [][]int } }
	require.NoError(t, json.Unmarshal(refusal.Value, &config))
	require.Equal(t, [][]int{{1, 0}}, config.VBucketServerMap.VBucketMap)
}
