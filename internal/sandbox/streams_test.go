package sandbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
)

func TestSnapshotsHoldEachKeyOnce(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	c.set("a", "1")
	c.set("b", "1")
	c.set("a", "2")
	c.delete("b")
	s := connectDCP(t, server.KVAddr()).open(request{})
	s.expect("disk 0-4", "3 set a", "4 delete b")

	dialBucket(t, server.KVAddr()).succeed(setPacket("a", "3"), setPacket("c", "1"), setPacket("a", "4"))
	require.Equal(t, "4", string(s.expect("memory 5-7", "6 set c", "7 set a").value))
}

func TestBackfillResumesInsideASnapshotAndOvershootsTheEnd(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	uuid := c.set("a", "1").MutationToken.VbUUID
	for _, key := range []string{"b", "c", "d", "c"} {
		c.set(key, "1")
	}
	s := connectDCP(t, server.KVAddr()).open(request{uuid: uuid, snapStart: 1, start: 2, snapEnd: 4, end: 3})
	s.expect("disk 1-5", "4 set d", "5 set c", ended(nil))
	require.Zero(t, server.DCPStreams(bucket))
}

func TestFilters(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	orders, users := c.in(server, "app", "orders"), c.in(server, "app", "users")
	users.set("u", "1")
	orders.set("o", "1")
	users.set("v", "1")
	c.set("d", "1")
	dcp := connectDCP(t, server.KVAddr())

	dcp.open(untilNow).expect("disk 0-7", "1 create scope app", "2 create orders", "3 create users",
		"4 set u", "5 set o", "6 set v", "7 set d", ended(nil))
	dcp.open(untilNow.only(orders.collection)).expect("disk 0-7", "2 create orders", "5 set o", "7 advance", ended(nil))
	_, err := dcp.tryOpen(untilNow.only(99))
	require.ErrorIs(t, err, gocbcore.ErrCollectionNotFound)

	highSeq := func(filter *gocbcore.GetVbucketSeqnoFilterOptions) gocbcore.SeqNo {
		entries, err := awaitCall(func(done func([]gocbcore.VbSeqNoEntry, error)) (gocbcore.PendingOp, error) {
			return dcp.GetVbucketSeqnos(1, memd.VbucketStateActive, gocbcore.GetVbucketSeqnoOptions{FilterOptions: filter}, done)
		})
		require.NoError(t, err)
		return entries[0].SeqNo
	}
	require.EqualValues(t, 7, highSeq(nil))
	require.EqualValues(t, 5, highSeq(&gocbcore.GetVbucketSeqnoFilterOptions{CollectionID: orders.collection}))

	var wholeScope request
	wholeScope.FilterOptions = &gocbcore.OpenStreamFilterOptions{ScopeID: 8}
	s := dcp.open(wholeScope)
	s.expect("disk 0-7", "1 create scope app", "2 create orders", "3 create users", "4 set u", "5 set o", "6 set v", "7 advance")
	late := c.in(server, "app", "late")
	s.expect("memory 8-8", "8 create late")
	late.set("l", "1")
	s.expect("memory 9-9", "9 set l")
	manage(t, server, http.MethodDelete, "/shop/scopes/app", "", http.StatusOK)
	s.expect("memory 10-13", "10 drop 8", "11 drop 9", "12 drop 10", "13 drop scope 8", ended(gocbcore.ErrDCPStreamFilterEmpty))
}

func TestHiddenLiveWritesAreNotAnnounced(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	quiet := c.in(server, "app", "quiet")
	endless := connectDCP(t, server.KVAddr()).open(request{}.only(quiet.collection))
	endless.expect("disk 0-2", "2 create quiet")
	bounded := connectDCP(t, server.KVAddr()).open(request{end: 102}.only(quiet.collection))
	bounded.expect("disk 0-2", "2 create quiet")

	for i := range 100 {
		c.set(numbered(i), "1")
	}
	bounded.expect(ended(nil))
	quiet.set("q", "1")
	endless.expect("memory 3-103", "103 set q")
}

func TestDroppedCollectionLeavesNoDocumentsAndItsIDIsNotReused(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	first := c.in(server, "app", "orders")
	first.set("a", "1")
	dcp := connectDCP(t, server.KVAddr())
	s := dcp.open(request{}.only(first.collection))
	s.expect("disk 0-3", "2 create orders", "3 set a")

	manage(t, server, http.MethodDelete, "/shop/scopes/app/collections/orders", "", http.StatusOK)
	s.expect("memory 4-4", "4 drop 8", ended(gocbcore.ErrDCPStreamFilterEmpty))
	second := c.in(server, "app", "orders")
	require.NotEqual(t, first.collection, second.collection)
	second.requireMissing("a")
	dcp.open(untilNow).expect("disk 0-5", "1 create scope app", "2 create orders", "4 drop 8", "5 create orders", ended(nil))
}

func TestOneStreamPerVBucketAndID(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	dcp := connectDCP(t, server.KVAddr(), func(config *gocbcore.DCPAgentConfig) { config.DCPConfig.UseStreamID = true })
	withID := func(id uint16) (r request) {
		r.StreamOptions = &gocbcore.OpenStreamStreamOptions{StreamID: id}
		return r
	}
	one, two := dcp.open(withID(1)), dcp.open(withID(2))
	_, err := dcp.tryOpen(withID(1))
	require.ErrorIs(t, err, gocbcore.ErrDocumentExists)
	require.Equal(t, 2, server.DCPStreams(bucket))

	_, err = dcp.CloseStream(0, gocbcore.CloseStreamOptions{StreamOptions: &gocbcore.CloseStreamStreamOptions{StreamID: 1}}, func(error) {})
	require.NoError(t, err)
	one.expect(ended(gocbcore.ErrDCPStreamClosed))
	require.Equal(t, 1, server.DCPStreams(bucket))
	c.set("a", "1")
	two.expect("memory 0-1", "1 set a")
}

func TestClientWithoutCollectionsSeesSnapshotsEndOnDocuments(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	c.set("a", "1")
	c.in(server, "app", "orders").set("o", "1")
	dcp := connectDCP(t, server.KVAddr(), func(config *gocbcore.DCPAgentConfig) { config.IoConfig.UseCollections = false })
	dcp.open(untilNow).expect("disk 0-1", "1 set a", ended(nil))
}

func TestEveryVBucketStreamsItsOwnKeys(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{Partitions: 1024})
	c, dcp := connect(t, server.KVAddr()), connectDCP(t, server.KVAddr())
	keys := map[uint16][]string{}
	for i := range 300 {
		c.set(numbered(i), "1")
		vb := vbucketOf(numbered(i), 1024)
		keys[vb] = append(keys[vb], numbered(i))
	}
	for vb, keys := range keys {
		s := dcp.open(request{vb: vb, flags: memd.DcpStreamAddFlagLatest})
		require.True(t, strings.HasPrefix(s.next().line, "disk"))
		for i, key := range keys {
			s.expect(fmt.Sprintf("%d set %s", i+1, key))
		}
		s.expect(ended(nil))
	}
}
