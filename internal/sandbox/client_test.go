package sandbox_test

import (
	"crypto/rand"
	"hash/crc32"
	"strconv"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
	"millrace/schema"
)

const (
	user, password = "admin", "pässword"
	bucket         = "shop"
	patience       = 20 * time.Second
)

var security = gocbcore.SecurityConfig{Auth: gocbcore.PasswordAuthProvider{Username: user, Password: password}}

// open starts a sandbox with the test bucket. Unless told otherwise it has one
// vBucket, so that a test knows every seqno.
func open(t testing.TB, options sandbox.Options) *sandbox.Server {
	t.Helper()
	options.User, options.Password = user, password
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	if options.Partitions == 0 {
		options.Partitions = 1
	}
	server, err := sandbox.Open(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	require.NoError(t, server.CreateKeyspace(schema.NewKeyspace(bucket, "", "")))
	return server
}

// await runs one of gocbcore's asynchronous calls to its end.
func await[O, R any, C ~func(R, error)](call func(O, C) (gocbcore.PendingOp, error), options O) (R, error) {
	return awaitCall(func(done func(R, error)) (gocbcore.PendingOp, error) { return call(options, done) })
}

func awaitCall[R any](call func(done func(R, error)) (gocbcore.PendingOp, error)) (result R, err error) {
	finished := make(chan struct{})
	op, refused := call(func(r R, e error) {
		result, err = r, e
		close(finished)
	})
	if refused != nil {
		return result, refused
	}
	defer time.AfterFunc(patience, op.Cancel).Stop()
	<-finished
	return result, err
}

// client is a KV connection to one collection. Its own methods fail the test on an error.
type client struct {
	*gocbcore.Agent
	t          testing.TB
	collection uint32
}

func connect(t testing.TB, addr string, adjust ...func(*gocbcore.AgentConfig)) client {
	t.Helper()
	config := &gocbcore.AgentConfig{
		BucketName: bucket, SeedConfig: gocbcore.SeedConfig{MemdAddrs: []string{addr}}, SecurityConfig: security,
		IoConfig:          gocbcore.IoConfig{UseCollections: true, UseMutationTokens: true},
		CompressionConfig: gocbcore.CompressionConfig{Enabled: true},
	}
	for _, change := range adjust {
		change(config)
	}
	agent, err := gocbcore.CreateAgent(config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = agent.Close() })
	_, err = awaitCall(func(done func(*gocbcore.WaitUntilReadyResult, error)) (gocbcore.PendingOp, error) {
		return agent.WaitUntilReady(time.Now().Add(patience), gocbcore.WaitUntilReadyOptions{
			ServiceTypes: []gocbcore.ServiceType{gocbcore.MemdService},
		}, done)
	})
	require.NoError(t, err)
	return client{Agent: agent, t: t}
}

func start(t testing.TB) (*sandbox.Server, client) {
	t.Helper()
	server := open(t, sandbox.Options{})
	return server, connect(t, server.KVAddr())
}

// in creates a collection if need be, and returns a client for it.
func (c client) in(server *sandbox.Server, scope, collection string) client {
	c.t.Helper()
	require.NoError(c.t, server.CreateKeyspace(schema.NewKeyspace(bucket, scope, collection)))
	result, err := awaitCall(func(done func(*gocbcore.GetCollectionIDResult, error)) (gocbcore.PendingOp, error) {
		return c.GetCollectionID(scope, collection, gocbcore.GetCollectionIDOptions{}, done)
	})
	require.NoError(c.t, err)
	c.collection = result.CollectionID
	return c
}

func (c client) set(key, value string) *gocbcore.StoreResult {
	c.t.Helper()
	return c.setExpiring(key, value, 0)
}

func (c client) setExpiring(key, value string, expiry uint32) *gocbcore.StoreResult {
	c.t.Helper()
	result, err := await(c.Set, gocbcore.SetOptions{CollectionID: c.collection, Key: []byte(key), Value: []byte(value), Expiry: expiry})
	require.NoError(c.t, err)
	return result
}

func (c client) delete(key string) {
	c.t.Helper()
	_, err := await(c.Delete, gocbcore.DeleteOptions{CollectionID: c.collection, Key: []byte(key)})
	require.NoError(c.t, err)
}

func (c client) tryGet(key string) (*gocbcore.GetResult, error) {
	return await(c.Get, gocbcore.GetOptions{CollectionID: c.collection, Key: []byte(key)})
}

func (c client) get(key string) string {
	c.t.Helper()
	result, err := c.tryGet(key)
	require.NoError(c.t, err)
	return string(result.Value)
}

func (c client) requireMissing(key string) {
	c.t.Helper()
	_, err := c.tryGet(key)
	require.ErrorIs(c.t, err, gocbcore.ErrDocumentNotFound)
}

func (c client) mutateIn(key string, flags memd.SubdocDocFlag, ops ...gocbcore.SubDocOp) (*gocbcore.MutateInResult, error) {
	return await(c.MutateIn, gocbcore.MutateInOptions{CollectionID: c.collection, Key: []byte(key), Flags: flags, Ops: ops})
}

// xattr reads a path from a document or tombstone, and returns "" if there is none.
func (c client) xattr(key, path string) string {
	c.t.Helper()
	result, err := await(c.LookupIn, gocbcore.LookupInOptions{
		CollectionID: c.collection, Key: []byte(key), Flags: memd.SubdocDocFlagAccessDeleted,
		Ops: []gocbcore.SubDocOp{{Op: memd.SubDocOpGet, Flags: memd.SubdocFlagXattrPath, Path: path}},
	})
	require.NoError(c.t, err)
	return string(result.Ops[0].Value)
}

func setXattr(path, value string) gocbcore.SubDocOp {
	return gocbcore.SubDocOp{Op: memd.SubDocOpDictSet, Flags: memd.SubdocFlagXattrPath | memd.SubdocFlagMkDirP, Path: path, Value: []byte(value)}
}

func setMacro(path, macro string) gocbcore.SubDocOp {
	op := setXattr(path, `"${`+macro+`}"`)
	op.Flags |= memd.SubdocFlagExpandMacros
	return op
}

func setDoc(body string) gocbcore.SubDocOp {
	return gocbcore.SubDocOp{Op: memd.SubDocOpSetDoc, Value: []byte(body)}
}

func (c client) observe(uuid gocbcore.VbUUID) *gocbcore.ObserveVbResult {
	c.t.Helper()
	result, err := await(c.ObserveVb, gocbcore.ObserveVbOptions{VbUUID: uuid})
	require.NoError(c.t, err)
	return result
}

func numbered(i int) string { return "doc" + strconv.Itoa(i) }

func vbucketOf(key string, partitions uint32) uint16 {
	return uint16(crc32.ChecksumIEEE([]byte(key)) >> 16 & 0x7fff % partitions)
}

// noise returns bytes that do not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}
