package couchbase

import (
	"testing"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/internal/store/couchbase/cbtest"
)

// These are answers of Couchbase's engine that the store hides, or that the recorded requests do not reach.
func TestOddPathRequestsAreAnsweredAsByCouchbasesEngine(t *testing.T) {
	b := openBench(t)
	documents, err := b.store.Documents(t.Context(), b.shown)
	require.NoError(t, err)
	key := []byte("k")
	put := func(body string) {
		_, err := documents.Write(t.Context(), store.Write{Key: key, Body: []byte(body)})
		require.NoError(t, err)
	}
	mutate := func(op memd.SubDocOpType, path string) error {
		_, err := cbtest.Await(func(done func(*gocbcore.MutateInResult, error)) (gocbcore.PendingOp, error) {
			return b.server.Agent.MutateIn(gocbcore.MutateInOptions{Key: key, ScopeName: b.shown.Scope, CollectionName: b.shown.Collection,
				Ops: []gocbcore.SubDocOp{{Op: op, Path: path, Value: []byte("1")}}, Deadline: cbtest.Deadline()}, done)
		})
		return err
	}

	put("")
	reply, err := cbtest.Await(func(done func(*gocbcore.LookupInResult, error)) (gocbcore.PendingOp, error) {
		return b.server.Agent.LookupIn(gocbcore.LookupInOptions{Key: key, ScopeName: b.shown.Scope, CollectionName: b.shown.Collection,
			Ops: []gocbcore.SubDocOp{{Op: memd.SubDocOpGetDoc}}, Deadline: cbtest.Deadline()}, done)
	})
	require.NoError(t, err)
	assert.ErrorIs(t, reply.Ops[0].Err, gocbcore.ErrPathNotFound, "an empty body")

	put("not JSON")
	assert.ErrorIs(t, mutate(memd.SubDocOpDictSet, "a["), gocbcore.ErrValueNotJSON, "the body is judged before the path")
	put("7")
	assert.ErrorIs(t, mutate(memd.SubDocOpArrayPushLast, ""), gocbcore.ErrValueNotJSON, "an append to a bare number")
}

func TestABucketIsMissingOnlyIfTheManagementServiceAgrees(t *testing.T) {
	b := openBench(t)
	c := b.source.(*source).cluster
	err := c.unlessStarting(t.Context(), b.shown.Bucket, store.ErrNoBucket)
	assert.ErrorIs(t, err, store.ErrUnavailable)
	assert.NotErrorIs(t, err, store.ErrNoBucket)
	assert.ErrorIs(t, c.unlessStarting(t.Context(), b.shown.Scope, store.ErrNoBucket), store.ErrNoBucket)
}
