package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/lifecycle"
	"millrace/internal/store"
	"millrace/schema"
)

const logKeys = `function OnUpdate(doc, meta) { log(meta.id); } function OnDelete(meta) { log("gone", meta.id); }`

func TestTransactionAndSyncGatewayDocuments(t *testing.T) {
	w := start(t)
	w.deploy("usual", logKeys)
	w.deploy("opposite", logKeys, setting("allow_transaction_mutations", true), setting("allow_sync_documents", false))
	// Any xattr makes a binary document look like a transaction record.
	require.NoError(t, w.write(src, store.Write{Key: []byte("_txn:atr-1"), Body: []byte{0}, Mark: &schema.Mark{Instance: "other"}}))
	for _, key := range []string{"_txn:json", "_sync:seq", "_sync:att:1"} {
		w.put(key, "{}")
	}
	assert.EqualValues(t, 1, w.wait("usual")[schema.MutationsSuppressed])
	w.wait("opposite")
	w.remove("_txn:atr-1")
	w.remove("_sync:seq")
	w.wait("usual")
	w.wait("opposite")
	assert.ElementsMatch(t, []string{`"_txn:json"`, `"_sync:seq"`, `"_sync:att:1"`, `"gone" "_txn:atr-1"`, `"gone" "_sync:seq"`}, w.logged("usual"))
	assert.ElementsMatch(t, []string{`"_txn:atr-1"`, `"_txn:json"`, `"_sync:att:1"`, `"gone" "_txn:atr-1"`}, w.logged("opposite"))
}

func TestEventIDAndOperation(t *testing.T) {
	w := start(t)
	const code = `function OnUpdate(doc, meta) { log(meta.operation, meta.event_id); } function OnDelete(meta) { OnUpdate(null, meta); }`
	w.deploy("live", code)
	for _, change := range []func(){func() { w.put("k", "1") }, func() { w.put("k", "1") }, func() { w.remove("k") }} {
		change()
		w.wait("live")
	}
	lines, ids := w.logged("live"), map[string]bool{}
	require.Len(t, lines, 3)
	operations := []string{"insert", "update", "delete"}
	if w.cluster != nil {
		// Couchbase starts a new key at version 1 only in a vBucket that has had no deletion.
		operations[0] = "insert|update"
	}
	for i, operation := range operations {
		require.Regexp(t, `^"(`+operation+`)" "[0-9a-f]{32}"$`, lines[i])
		ids[lines[i][9:]] = true
	}
	assert.Len(t, ids, 3)

	w.deploy("backfill", code)
	w.wait("backfill")
	assert.Equal(t, lines[2:], w.logged("backfill"), "a change keeps its id when it comes another way")
}

func TestRecursionOverride(t *testing.T) {
	w := start(t)
	const code = `function OnUpdate(doc, meta) { if (doc < 5) src[meta.id] = doc + 1; }`
	w.deploy("one", code)
	require.NoError(t, w.functions.Save(w.ctx, define("two", code)))
	require.True(t, wire.HasCode(w.functions.Begin(w.ctx, "two", lifecycle.Deploy), wire.SharedSourceWrites))

	require.NoError(t, w.Catalog.EditServerConfig(w.ctx, func(config *schema.ServerConfig) error {
		*config = schema.ServerConfig{"allow_interbucket_recursion": true}
		return nil
	}))
	w.move("two", lifecycle.Deploy, schema.Deployed)
	w.put("ball", "0")
	w.until("each has run on the other's writes", func() bool { return w.get(src, "ball") == "5" })
}
