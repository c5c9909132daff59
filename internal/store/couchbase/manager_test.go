package couchbase

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
)

func TestAClusterIsBuiltAnewWithOtherManagementAddresses(t *testing.T) {
	t.Parallel()
	build := func(address string) *sandbox.Server {
		server, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), KVListen: address, User: "admin", Password: "secret", Partitions: 2})
		require.NoError(t, err)
		require.NoError(t, server.CreateKeyspace(orders))
		return server
	}
	first := build("")
	s := Open([]Cluster{{URL: "couchbase://" + first.KVAddr(), User: "admin", Password: "secret"}})
	require.NoError(t, s.CheckKeyspace(t.Context(), orders))
	before, err := s.Source(t.Context(), orders)
	require.NoError(t, err)
	require.NoError(t, first.Close())

	second := build(first.KVAddr())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, s.CheckKeyspace(t.Context(), orders))
		after, err := s.Source(t.Context(), orders)
		require.NoError(c, err)
		assert.NotEqual(c, before.Identity(), after.Identity())
	}, patienceOfTests, 50*time.Millisecond)
	assert.NoError(t, s.Close())
	assert.NoError(t, second.Close())
}
