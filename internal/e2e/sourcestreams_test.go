package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox/kv"
	"millrace/internal/store"
	"millrace/schema"
)

func document(key, body string) store.Write { return store.Write{Key: []byte(key), Body: []byte(body)} }

// settle is wait for a source that may be between two states.
func (w *world) settle(name string) schema.Counters {
	w.t.Helper()
	w.Until(name+" has caught up", func() bool {
		err := w.Deployments.Wait(w.Ctx, w.Record(name))
		require.True(w.t, err == nil || errors.Is(err, store.ErrUnavailable), err)
		return err == nil
	})
	return w.Progress(name).Counters
}

// atChange has the nth change that the source streams from now on meet a fault, and returns a wait for that.
func (w *world) atChange(n int32, fault func() kv.Fault) (await func()) {
	var seen atomic.Int32
	var met atomic.Bool
	w.Sandbox.Script(func(m kv.Message) kv.Fault {
		if m.Kind != kv.Streamed || m.Bucket != src.Bucket || seen.Add(1) != n {
			return kv.NoFault
		}
		defer met.Store(true)
		return fault()
	})
	return func() { w.t.Helper(); w.Until("the fault has happened", met.Load) }
}

func dropConnection() kv.Fault { return kv.Drop }

func TestStreamsThatBreakSkipAndRepeatNothing(t *testing.T) {
	t.Parallel()
	const documents = 200
	w := start(t)
	w.recreate("numVBuckets=2", src)
	w.deploy("f", logCode)
	w.settle("f")
	var total uint64
	// The producer returns to one snapshot of about 100 changes in each vBucket.
	inSnapshot := func(what string, fault func() kv.Fault) {
		w.Producer.Stop()
		w.fill(documents, int(total))
		await := w.atChange(30, fault)
		w.Producer.Start()
		await()
		total += documents
		require.Equal(t, total, w.settle("f")[schema.UpdateSuccess], what)
	}
	for _, code := range []uint32{0, 1, 2, 3, 4, 5, 6, 7, 8, 99} {
		inSnapshot(fmt.Sprint("stream end ", code), func() kv.Fault {
			w.Sandbox.EndStreams(src.Bucket, code)
			return kv.NoFault
		})
	}
	inSnapshot("a dropped connection", dropConnection)

	var refusals atomic.Int32
	w.Sandbox.Script(func(m kv.Message) kv.Fault {
		if m.Kind == kv.StreamRequest && refusals.Add(1) <= 6 {
			return []kv.Fault{kv.TemporaryFailure, kv.OutOfMemory, kv.Drop}[refusals.Load()%3]
		}
		return kv.NoFault
	})
	w.Sandbox.EndStreams(src.Bucket, 4)
	w.fill(documents, -1)
	require.Equal(t, total+documents, w.settle("f")[schema.UpdateSuccess], "refused stream requests")
	assert.Greater(t, refusals.Load(), int32(6))
	assert.Empty(t, w.Progress("f").Warnings)

	// A backfill is cut off below the purge seqno, where the source answers "roll back to 0".
	for i := range 10 {
		w.remove(fmt.Sprint("doc", i))
	}
	w.settle("f")
	await := w.atChange(30, func() kv.Fault {
		assert.NoError(t, w.Sandbox.PurgeTombstones(src.Bucket))
		return kv.Drop
	})
	w.deploy("backfill", logCode)
	await()
	assert.EqualValues(t, documents-10, w.settle("backfill")[schema.UpdateSuccess])
	assert.Contains(t, strings.Join(w.Progress("backfill").Warnings, "\n"), "purged tombstones")
}

func TestCollectionsAndBucketsThatComeBack(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.recreate("numVBuckets=128&bucketType=ephemeral", src)
	out, timers := schema.NewKeyspace(dst.Bucket, "copies", "out"), schema.NewKeyspace("meta", "eventing", "timers")
	require.NoError(t, errors.Join(w.Sandbox.CreateKeyspace(out), w.Sandbox.CreateKeyspace(timers)))
	w.deploy("f", `
		function OnUpdate(doc, meta) { dst[meta.id] = doc; if (doc.ring) createTimer(ring, new Date(), meta.id, meta.id); }
		function OnDelete(meta) { delete dst[meta.id]; }
		function ring(id) { dst["rang"] = id; }`, setting("dcp_stream_boundary", "from_now"), func(fn *schema.Function) {
		fn.Config.Buckets[0].Scope, fn.Config.Buckets[0].Collection = out.Scope, out.Collection
		fn.Config.MetadataScope, fn.Config.MetadataCollection = timers.Scope, timers.Collection
	})
	for name, scope := range map[string]string{"scope": src.Scope, "bucket": schema.Wildcard} {
		w.deploy(name, `function OnUpdate(doc, meta) { log(meta.id); }`, func(fn *schema.Function) {
			fn.Config.SourceScope, fn.Config.SourceCollection = scope, schema.Wildcard
		})
	}
	flows := func(key string) {
		t.Helper()
		w.Until("the source takes "+key, func() bool { return w.write(src, document(key, `{"ring":1}`)) == nil })
		w.Until("the timer of "+key+" fires", func() bool { return w.get(out, "rang") == `"`+key+`"` })
		for _, name := range []string{"scope", "bucket"} {
			w.settle(name)
			require.Contains(t, w.Logged(name), `"`+key+`"`, name)
		}
	}
	flows("ephemeral")

	for what, path := range map[string]string{"collection": "/app/scopes/data/collections/in", "scope": "/app/scopes/data"} {
		w.manageBucket(http.MethodDelete, path, "")
		require.NoError(t, w.Sandbox.CreateKeyspace(src))
		flows("new-" + what)
	}
	assert.NotEmpty(t, w.get(out, "ephemeral"), "a drop deletes no copies")

	for _, keyspace := range []schema.Keyspace{out, timers} {
		w.dropScope(keyspace.Bucket, keyspace.Scope)
		require.NoError(t, w.Sandbox.CreateKeyspace(keyspace))
	}
	flows("collections")

	// The new buckets have other vBucket counts, and give the old collection ids to strangers.
	var strangers []schema.Keyspace
	for _, keyspace := range []schema.Keyspace{out, timers} {
		all := []schema.Keyspace{schema.NewKeyspace(keyspace.Bucket, "other", "a"), schema.NewKeyspace(keyspace.Bucket, "other", "b"), keyspace}
		w.recreate("numVBuckets=64", all...)
		strangers = append(strangers, all[:2]...)
	}
	w.fill(100, 1)
	flows("buckets")
	assert.Zero(t, w.settle("f")[schema.DeadLetters])
	assert.Len(t, w.dump(out), 102)
	for _, stranger := range strangers {
		assert.Empty(t, w.dump(stranger))
	}

	w.manageBucket(http.MethodPost, "/app/controller/doFlush", "")
	flows("flushed")
	w.settle("f")
	assert.Len(t, w.dump(out), 103, "a flush deletes no copies")
	assert.Contains(t, strings.Join(w.Progress("f").Warnings, "\n"), "or was flushed")
	assert.Empty(t, w.Record("f").Held())
}
