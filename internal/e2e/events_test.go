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
	assert.EqualValues(t, 1, w.Wait("usual")[schema.MutationsSuppressed])
	w.Wait("opposite")
	w.remove("_txn:atr-1")
	w.remove("_sync:seq")
	w.Wait("usual")
	w.Wait("opposite")
	assert.ElementsMatch(t, []string{`"_txn:json"`, `"_sync:seq"`, `"_sync:att:1"`, `"gone" "_txn:atr-1"`, `"gone" "_sync:seq"`}, w.Logged("usual"))
	assert.ElementsMatch(t, []string{`"_txn:atr-1"`, `"_txn:json"`, `"_sync:att:1"`, `"gone" "_txn:atr-1"`}, w.Logged("opposite"))
}

func TestEventIDAndOperation(t *testing.T) {
	w := start(t)
	const code = `function OnUpdate(doc, meta) { log(meta.operation, meta.event_id); } function OnDelete(meta) { OnUpdate(null, meta); }`
	w.deploy("live", code)
	for _, change := range []func(){func() { w.put("k", "1") }, func() { w.put("k", "1") }, func() { w.remove("k") }} {
		change()
		w.Wait("live")
	}
	lines, ids := w.Logged("live"), map[string]bool{}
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
	w.Wait("backfill")
	assert.Equal(t, lines[2:], w.Logged("backfill"), "a change keeps its id when it comes another way")
}

func TestRecursionOverride(t *testing.T) {
	w := start(t)
	const code = `function OnUpdate(doc, meta) { if (doc < 5) src[meta.id] = doc + 1; }`
	w.deploy("one", code)
	require.NoError(t, w.Functions.Save(w.Ctx, define("two", code)))
	require.True(t, wire.HasCode(w.Functions.Begin(w.Ctx, "two", lifecycle.Deploy), wire.SharedSourceWrites))

	require.NoError(t, w.Catalog.EditServerConfig(w.Ctx, func(config *schema.ServerConfig) error {
		*config = schema.ServerConfig{"allow_interbucket_recursion": true}
		return nil
	}))
	w.Move("two", lifecycle.Deploy, schema.Deployed)
	w.put("ball", "0")
	w.Until("each has run on the other's writes", func() bool { return w.get(src, "ball") == "5" })
}
