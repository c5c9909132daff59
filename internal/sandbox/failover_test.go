package sandbox_test

import (
	"testing"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
)

func TestFailoverUndoesWritesAndReusesSeqnos(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := open(t, sandbox.Options{Dir: dir})
	c, dcp := connect(t, server.KVAddr()), connectDCP(t, server.KVAddr())
	original := c.set("changed", "old")
	oldUUID := original.MutationToken.VbUUID
	c.set("deleted", "old")
	require.ErrorContains(t, server.Failover(bucket, 0, 1), "hold persistence")

	server.HoldPersistence(bucket)
	c.set("kept", "new")
	c.set("changed", "new")
	c.set("changed", "newer")
	c.delete("deleted")
	c.set("added", "new")
	held := c.observe(oldUUID)
	require.Equal(t, []gocbcore.SeqNo{2, 7}, []gocbcore.SeqNo{held.PersistSeqNo, held.CurrentSeqNo})
	s := dcp.open(request{})
	s.expect("disk 0-7", "3 set kept", "5 set changed", "6 delete deleted", "7 set added")

	require.NoError(t, server.Failover(bucket, 0, 3))
	s.expect(ended(gocbcore.ErrDCPStreamStateChanged))
	restored, err := c.tryGet("changed")
	require.NoError(t, err)
	require.Equal(t, original.Cas, restored.Cas)
	require.Equal(t, "oldold", string(restored.Value)+c.get("deleted"))
	c.requireMissing("added")

	token := c.set("after", "1").MutationToken
	require.EqualValues(t, 4, token.SeqNo)
	server.ReleasePersistence(bucket)
	after := c.observe(oldUUID)
	require.Equal(t, []any{true, token.VbUUID, gocbcore.SeqNo(3), gocbcore.SeqNo(4)},
		[]any{after.DidFailover, after.VbUUID, after.LastSeqNo, after.PersistSeqNo})

	require.NoError(t, server.Close())
	s = connectDCP(t, open(t, sandbox.Options{Dir: dir}).KVAddr()).open(untilNow)
	require.Equal(t, []gocbcore.FailoverEntry{{VbUUID: token.VbUUID, SeqNo: 3}, {VbUUID: oldUUID}}, s.history)
	s.expect("disk 0-4", "1 set changed", "2 set deleted", "3 set kept", "4 set after", ended(nil))
}

func TestFailoverAnnouncesLostCollectionsAgain(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	server.HoldPersistence(bucket)
	c.set("lost", "1")
	c.in(server, "app", "orders").set("lost", "1")
	require.NoError(t, server.Failover(bucket, 0, 0))
	connectDCP(t, server.KVAddr()).open(untilNow).expect("disk 0-2", "1 create scope app", "2 create orders", ended(nil))
}

func TestRollbackRules(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	// The old branch holds seqnos 1 to 5, and the current one 6 to 10.
	var old, current gocbcore.VbUUID
	for i := range 10 {
		if i == 5 {
			old = current
			require.NoError(t, server.Failover(bucket, 0, 5))
		}
		current = c.set(numbered(i), "1").MutationToken.VbUUID
	}
	const accepted, unknown = -1, 12345
	dcp := connectDCP(t, server.KVAddr())
	for name, test := range map[string]struct {
		request
		rollback int
	}{
		"zero with any vbuuid":            {request{uuid: unknown}, accepted},
		"zero with a strict vbuuid":       {request{uuid: unknown, flags: memd.DcpStreamAddFlagStrictVBUUID}, 0},
		"unknown vbuuid":                  {resumeAt(unknown, 3), 0},
		"old branch, shared part":         {resumeAt(old, 5), accepted},
		"old branch, lost part":           {resumeAt(old, 7), 5},
		"snapshot across the branch":      {request{uuid: old, snapStart: 2, start: 4, snapEnd: 7}, 2},
		"that snapshot, not begun":        {request{uuid: old, snapStart: 2, start: 2, snapEnd: 7}, accepted},
		"that snapshot, complete":         {request{uuid: old, snapStart: 2, start: 7, snapEnd: 7}, 5},
		"current branch":                  {resumeAt(current, 10), accepted},
		"current branch, beyond the high": {resumeAt(current, 11), 10},
	} {
		t.Run(name, func(t *testing.T) {
			dcp := dcpClient{dcp.DCPAgent, t}
			test.flags |= memd.DcpStreamAddFlagLatest
			if test.rollback != accepted {
				dcp.requireRollback(test.request, gocbcore.SeqNo(test.rollback))
				return
			}
			for s := dcp.open(test.request); s.next().line != ended(nil); {
			}
		})
	}

	for _, r := range []request{{snapStart: 4, start: 3, snapEnd: 4}, {snapStart: 1, start: 3, snapEnd: 2}, {start: 3, snapEnd: 3, end: 2}} {
		_, err := dcp.tryOpen(r)
		require.ErrorIs(t, err, gocbcore.ErrMemdRangeError)
	}
}

func TestPurgeRollsBackOnlyStreamsThatMayHaveMissedADeletion(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := open(t, sandbox.Options{Dir: dir})
	c := connect(t, server.KVAddr())
	quiet := c.in(server, "app", "quiet")
	uuid := c.set("kept", "1").MutationToken.VbUUID
	c.set("gone", "1")
	c.delete("gone")
	require.NoError(t, server.PurgeTombstones(bucket))
	_, err := await(c.GetMeta, gocbcore.GetMetaOptions{Key: []byte("gone")})
	require.ErrorIs(t, err, gocbcore.ErrDocumentNotFound)

	require.NoError(t, server.Close())
	dcp := connectDCP(t, open(t, sandbox.Options{Dir: dir}).KVAddr())
	behind := resumeAt(uuid, 4)
	behind.end = 5
	dcp.requireRollback(behind, 0)
	dcp.requireRollback(behind.only(0), 0)
	dcp.open(behind.only(quiet.collection)).expect(ended(nil))
	behind.flags = 0x80
	dcp.open(behind).expect("disk 4-5", "5 advance", ended(nil))
	dcp.open(untilNow.only(0)).expect("disk 0-5", "3 set kept", "5 advance", ended(nil))
}
