package sandbox_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
	"millrace/internal/sandbox/wire"
)

func TestWritesRespectCASAndExistence(t *testing.T) {
	t.Parallel()
	_, c := start(t)
	key := []byte("a")

	_, err := await(c.Replace, gocbcore.ReplaceOptions{Key: key})
	require.ErrorIs(t, err, gocbcore.ErrDocumentNotFound)
	first, err := await(c.Add, gocbcore.AddOptions{Key: key, Value: []byte(`{"n":1}`), Flags: 7})
	require.NoError(t, err)
	require.Greater(t, uint64(first.Cas), uint64(1)<<53)
	_, err = await(c.Add, gocbcore.AddOptions{Key: key})
	require.ErrorIs(t, err, gocbcore.ErrDocumentExists)

	got, err := c.tryGet("a")
	require.NoError(t, err)
	require.Equal(t, []any{first.Cas, uint32(7), wire.JSON}, []any{got.Cas, got.Flags, got.Datatype})

	_, err = await(c.Replace, gocbcore.ReplaceOptions{Key: key, Value: []byte("not JSON"), Cas: first.Cas})
	require.NoError(t, err)
	_, err = await(c.Delete, gocbcore.DeleteOptions{Key: key, Cas: first.Cas})
	require.ErrorIs(t, err, gocbcore.ErrCasMismatch)
	got, err = c.tryGet("a")
	require.NoError(t, err)
	require.Zero(t, got.Datatype)

	c.delete("a")
	c.requireMissing("a")
	meta, err := await(c.GetMeta, gocbcore.GetMetaOptions{Key: key})
	require.NoError(t, err)
	require.EqualValues(t, 1, meta.Deleted)
	require.EqualValues(t, 3, meta.SeqNo, "the revision")
}

func TestCountersAndAppend(t *testing.T) {
	t.Parallel()
	_, c := start(t)
	key := []byte("n")

	_, err := await(c.Increment, gocbcore.CounterOptions{Key: key, Delta: 1, Initial: math.MaxUint64})
	require.ErrorIs(t, err, gocbcore.ErrDocumentNotFound)
	for _, want := range []uint64{10, 15} {
		result, err := await(c.Increment, gocbcore.CounterOptions{Key: key, Delta: 5, Initial: 10})
		require.NoError(t, err)
		require.Equal(t, want, result.Value)
	}
	_, err = await(c.Decrement, gocbcore.CounterOptions{Key: key, Delta: 99})
	require.NoError(t, err)
	_, err = await(c.Append, gocbcore.AdjoinOptions{Key: key, Value: []byte(">")})
	require.NoError(t, err)
	_, err = await(c.Prepend, gocbcore.AdjoinOptions{Key: key, Value: []byte("<")})
	require.NoError(t, err)
	require.Equal(t, "<0>", c.get("n"))
	_, err = await(c.Increment, gocbcore.CounterOptions{Key: key, Delta: 1})
	require.ErrorIs(t, err, gocbcore.ErrDeltaInvalid)
}

func TestLockHidesCASAndRefusesWrites(t *testing.T) {
	t.Parallel()
	_, c := start(t)
	key := []byte("a")
	c.set("a", "1")
	lock := func(seconds uint32) gocbcore.Cas {
		locked, err := await(c.GetAndLock, gocbcore.GetAndLockOptions{Key: key, LockTime: seconds})
		require.NoError(t, err)
		return locked.Cas
	}
	write := func(cas gocbcore.Cas) error {
		_, err := await(c.Replace, gocbcore.ReplaceOptions{Key: key, Value: []byte("2"), Cas: cas})
		return err
	}

	cas := lock(30)
	got, err := c.tryGet("a")
	require.NoError(t, err)
	require.Equal(t, gocbcore.Cas(math.MaxUint64), got.Cas)
	require.ErrorIs(t, write(0), gocbcore.ErrDocumentLocked)
	require.NoError(t, write(cas))

	_, err = await(c.Unlock, gocbcore.UnlockOptions{Key: key, Cas: lock(30)})
	require.NoError(t, err)
	_, err = await(c.Unlock, gocbcore.UnlockOptions{Key: key, Cas: cas})
	require.ErrorIs(t, err, gocbcore.ErrDocumentNotLocked)

	lock(1)
	require.Eventually(t, func() bool { return write(0) == nil }, patience, 50*time.Millisecond)
}

func TestExpiryRules(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{ExpiryInterval: time.Hour})
	c := connect(t, server.KVAddr())
	const month = 30 * 24 * 60 * 60

	c.setExpiring("a", "1", month)
	expiry := c.xattr("a", "$document.exptime")
	at, err := strconv.ParseInt(expiry, 10, 64)
	require.NoError(t, err)
	require.InDelta(t, time.Now().Unix()+month, at, patience.Seconds())
	_, err = await(c.Set, gocbcore.SetOptions{Key: []byte("a"), Value: []byte("2"), PreserveExpiry: true})
	require.NoError(t, err)
	require.Equal(t, expiry, c.xattr("a", "$document.exptime"))
	c.set("a", "3")
	require.Equal(t, "0", c.xattr("a", "$document.exptime"))

	// One second more than a month is a date in 1970. Only reading the document expires it.
	_, err = await(c.Touch, gocbcore.TouchOptions{Key: []byte("a"), Expiry: month + 1})
	require.NoError(t, err)
	s := connectDCP(t, server.KVAddr()).open(request{})
	s.expect("disk 0-4", "4 set a")
	c.requireMissing("a")
	s.expect("memory 5-5", "5 expire a")
}

func TestPagerExpiresOnlyWhatIsDue(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{ExpiryInterval: 20 * time.Millisecond})
	c := connect(t, server.KVAddr())
	c.setExpiring("later", "1", 3600)
	c.setExpiring("reprieved", "1", 2)
	c.set("reprieved", "2")

	// More than the pager takes in one batch.
	const count = 700
	var last *gocbcore.StoreResult
	for i := range count {
		last = c.setExpiring(numbered(i), "1", 2)
	}
	require.Eventually(t, func() bool {
		return c.observe(last.MutationToken.VbUUID).CurrentSeqNo == 3+2*count
	}, patience, 20*time.Millisecond)

	s := connectDCP(t, server.KVAddr()).open(untilNow)
	s.expect(fmt.Sprintf("disk 0-%d", 3+2*count), "1 set later", "3 set reprieved")
	for range count {
		require.Contains(t, s.next().line, "expire doc")
	}
}

func TestCompressedAndLargeValues(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{Compress: true})
	c := connect(t, server.KVAddr())
	text := `"` + strings.Repeat("la", 1000) + `"`
	c.set("song", text)
	require.Equal(t, text, c.get("song"))

	raw := dialBucket(t, server.KVAddr(), memd.FeatureSnappy, memd.FeatureJSON)
	raw.send(wire.Packet{Opcode: memd.CmdGet, Key: []byte("song")})
	require.Equal(t, wire.JSON|wire.Snappy, raw.read().Datatype)

	large := noise(20 << 20)
	c.set("large", large)
	s := connectDCP(t, server.KVAddr()).open(untilNow)
	require.Equal(t, text, string(s.expect("disk 0-2", "1 set song").value))
	require.True(t, large == string(s.expect("2 set large").value))

	_, err := await(c.Append, gocbcore.AdjoinOptions{Key: []byte("large"), Value: []byte("!")})
	require.ErrorIs(t, err, gocbcore.ErrValueTooLarge)
	_, err = await(c.Set, gocbcore.SetOptions{Key: []byte("zeros"), Value: make([]byte, 20<<20+1)})
	require.ErrorIs(t, err, gocbcore.ErrValueTooLarge)
}
