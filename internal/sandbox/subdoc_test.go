package sandbox_test

import (
	"fmt"
	"hash/crc32"
	"math/bits"
	"testing"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox/wire"
	"millrace/schema"
)

func TestMacrosDescribeTheWriteThatHoldsThem(t *testing.T) {
	t.Parallel()
	_, c := start(t)
	before := c.set("a", "{}")
	const body = `{"n":1}`
	written, err := c.mutateIn("a", memd.SubdocDocFlagMkDoc,
		setMacro("_m.cas", "Mutation.CAS"), setMacro("_m.seq", "Mutation.seqno"),
		setMacro("_m.crc", "Mutation.value_crc32c"), setMacro("_m.was", "$document.CAS"), setDoc(body))
	require.NoError(t, err)

	crc := crc32.Checksum([]byte(body), crc32.MakeTable(crc32.Castagnoli))
	require.Equal(t, fmt.Sprintf(`{"cas":"0x%016x","seq":"0x0000000000000002","crc":"0x%08x","was":"0x%016x"}`,
		bits.ReverseBytes64(uint64(written.Cas)), crc, before.Cas), c.xattr("a", "_m"))
	require.Equal(t, fmt.Sprintf(`"0x%016x"`, written.Cas), c.xattr("a", "$document.CAS"))
	require.Equal(t, `["json","xattr"]`, c.xattr("a", "$document.datatype"))
	require.Equal(t, `["_m"]`, c.xattr("a", "$XTOC"))
	require.Equal(t, `"real"`, c.xattr("a", "$vbucket.HLC.mode"))

	_, err = c.mutateIn("a", 0, setMacro("_m.x", "Mutation.nothing"))
	require.ErrorContains(t, err, "SUBDOC_XATTR_UNKNOWN_MACRO")
}

func TestXattrsSurviveSetAndOnlySystemOnesSurviveDelete(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	_, err := c.mutateIn("a", memd.SubdocDocFlagAddDoc, setXattr("_system", "1"), setXattr("user", "2"))
	require.NoError(t, err)
	c.set("a", "binary")
	require.Equal(t, "2", c.xattr("a", "user"))

	withSize := func(x schema.Xattrs) string { return string(append(be.AppendUint32(nil, uint32(len(x))), x...)) }
	system := schema.Xattrs{}.Append("_system", []byte("1"))
	s := connectDCP(t, server.KVAddr()).open(request{})
	mutation := s.expect("disk 0-2", "2 set a")
	require.Equal(t, wire.Xattrs, mutation.datatype)
	require.Equal(t, withSize(system.Append("user", []byte("2")))+"binary", string(mutation.value))

	_, err = c.mutateIn("a", 0, setXattr("_by", "3"), gocbcore.SubDocOp{Op: memd.SubDocOpDeleteDoc})
	require.NoError(t, err)
	c.requireMissing("a")
	require.Equal(t, withSize(system.Append("_by", []byte("3"))), string(s.expect("memory 3-3", "3 delete a").value))
	require.Equal(t, `["_system","_by"]`, c.xattr("a", "$XTOC"))
	require.Equal(t, "true", c.xattr("a", "$document.deleted"))

	c.set("a", "{}")
	require.Empty(t, c.xattr("a", "_system"), "a new document starts without xattrs")
}

func TestTombstoneCanBeStagedAndRevived(t *testing.T) {
	t.Parallel()
	_, c := start(t)
	_, err := c.mutateIn("a", memd.SubdocDocFlagAddDoc|memd.SubdocDocFlagAccessDeleted|memd.SubdocDocFlagCreateAsDeleted,
		setXattr("txn.body", `{"n":1}`))
	require.NoError(t, err)
	c.requireMissing("a")
	_, err = c.mutateIn("a", 0, setXattr("txn.more", "1"))
	require.ErrorIs(t, err, gocbcore.ErrDocumentNotFound)

	_, err = c.mutateIn("a", memd.SubdocDocFlagAccessDeleted|memd.SubdocDocFlagReviveDocument,
		gocbcore.SubDocOp{Op: memd.SubDocOpReplaceBodyWithXattr, Flags: memd.SubdocFlagXattrPath, Path: "txn.body"},
		gocbcore.SubDocOp{Op: memd.SubDocOpDelete, Flags: memd.SubdocFlagXattrPath, Path: "txn"})
	require.NoError(t, err)
	require.Equal(t, `{"n":1}`, c.get("a"))
	require.Equal(t, "[]", c.xattr("a", "$XTOC"))
}

func TestFailedPathSpoilsAMutationButNotALookup(t *testing.T) {
	t.Parallel()
	_, c := start(t)
	const body = `{"list":[1,2],"n":1}`
	c.set("a", body)
	increment := gocbcore.SubDocOp{Op: memd.SubDocOpCounter, Path: "n", Value: []byte("41")}

	_, err := c.mutateIn("a", 0, setXattr("x", "1"), increment, gocbcore.SubDocOp{Op: memd.SubDocOpDelete, Path: "missing"})
	require.ErrorIs(t, err, gocbcore.ErrPathNotFound)
	require.Equal(t, body, c.get("a"))
	require.Empty(t, c.xattr("a", "x"))

	mutated, err := c.mutateIn("a", 0, increment)
	require.NoError(t, err)
	require.Equal(t, "42", string(mutated.Ops[0].Value))

	found, err := await(c.LookupIn, gocbcore.LookupInOptions{Key: []byte("a"), Ops: []gocbcore.SubDocOp{
		{Op: memd.SubDocOpExists, Path: "missing"}, {Op: memd.SubDocOpGetCount, Path: "list"}, {Op: memd.SubDocOpGetDoc},
	}})
	require.NoError(t, err)
	require.ErrorIs(t, found.Ops[0].Err, gocbcore.ErrPathNotFound)
	require.Equal(t, "2", string(found.Ops[1].Value))
	require.Equal(t, `{"list":[1,2],"n":42}`, string(found.Ops[2].Value))
}
