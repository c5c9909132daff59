package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/lifecycle"
	"millrace/internal/store"
	"millrace/schema"
)

const logCode = `
function OnUpdate(doc, meta) { log("update", meta.id, doc.v); }
function OnDelete(meta, options) { log("delete", meta.id, options.expired); }`

func TestDeletesExpiriesAndBinaryDocumentsArrive(t *testing.T) {
	w := start(t)
	w.put("before", `{"v":0}`)
	w.deploy("f", `
function OnUpdate(doc, meta) { log(meta.id, meta.datatype, meta.datatype === "binary" ? Array.from(new Uint8Array(doc)) : doc); }
function OnDelete(meta, options) { log(meta.id, options); }`, setting("dcp_stream_boundary", "from_now"))

	w.put("json", `{"v":1}`)
	w.put("bytes", "\x00\xff\x07")
	expiry := uint32(time.Now().Unix() + 2)
	require.NoError(t, w.write(src, store.Write{Key: []byte("brief"), Body: []byte(`1`), Expiry: expiry}))
	w.Wait("f")
	w.remove("json")
	// Couchbase notices an expiry when the document is read, or else within ten minutes.
	w.Until("the document expires", func() bool { return w.get(src, "brief") == "" && w.Wait("f")[schema.ExpiriesSent] == 1 })

	assert.ElementsMatch(t, []string{
		`"json" "json" {"v":1}`, `"bytes" "binary" [0,255,7]`, `"brief" "json" 1`,
		`"json" {"expired":false}`, `"brief" {"expired":true}`,
	}, w.Logged("f"))
}

func TestRewritesDuringAPauseRunOnce(t *testing.T) {
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) { if (meta.id === "hot") log(doc.v); doc.seen = true; src[meta.id] = doc; }`)
	// A lane that is still catching up would get only the last version from the source.
	w.Wait("f")
	w.pause("f")
	for v := 1; v <= 5; v++ {
		w.put("hot", fmt.Sprintf(`{"v":%d,"id":18446744073709551557}`, v))
		w.fill(1000, v)
		// This puts more between two versions than a lane holds at once.
		w.put(neighbours(partitionOf("hot"), 1)[0], `{"text":"`+strings.Repeat("x", 2<<20)+`"}`)
		// Each version is in a frame of its own, so only looking ahead can skip it.
		w.awaitLog("f")
	}
	w.resume("f")

	counters := w.Wait("f")
	assert.Equal(t, []string{"5"}, w.Logged("f"))
	assert.Equal(t, `{"v":5,"id":18446744073709551557,"seen":true}`, w.get(src, "hot"))
	assert.EqualValues(t, 1002, counters[schema.UpdateSuccess])
	assert.EqualValues(t, 4*1002, counters[schema.Replaced])
	assert.EqualValues(t, 1002, w.Wait("f")[schema.MutationsSuppressed])
}

func TestOneDocumentsChangesRunInOrder(t *testing.T) {
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) { log(meta.id, doc.v); dst[meta.id] = doc; log(meta.id, doc.v); }`)
	const versions = 60
	for v := 1; v <= versions; v++ {
		w.fill(40, v)
	}
	w.Wait("f")

	seen := map[string][]int{}
	for _, line := range w.Logged("f") {
		key, text, _ := strings.Cut(line, " ")
		v, err := strconv.Atoi(text)
		require.NoError(t, err)
		seen[key] = append(seen[key], v)
	}
	require.Len(t, seen, 40)
	for key, vs := range seen {
		// Each invocation logs twice: overlapping ones would interleave.
		assert.True(t, slices.IsSorted(vs), "%s: %v", key, vs)
		assert.Equal(t, versions, vs[len(vs)-1])
		assert.Equal(t, len(vs), 2*len(slices.Compact(vs)), key)
	}
	assert.Equal(t, w.dump(src), w.dump(dst))
}

func TestPausesAndHandoversRepeatNothing(t *testing.T) {
	w := start(t)
	const count = 6000
	w.fill(count, 1)
	w.deploy("f", `function OnUpdate(doc, meta) {
		log(meta.id);
		for (const began = Date.now(); doc.n % 2 === 0 && Date.now() < began + 2;);
		doc.runs = (doc.runs || 0) + 1;
		src[meta.id] = doc;
		var limitsConcurrency = src["absent"];
	}`)
	w.pause("f")
	early := w.Progress("f").Counters[schema.UpdateSuccess]
	require.Less(t, early, uint64(count), "the pause must fall inside the backfill")
	require.Len(t, w.Logged("f"), int(early))

	w.resume("f")
	w.Consumer.Start()
	w.Until("two workers share the lanes", func() bool {
		workers := w.Progress("f").Workers
		return len(workers) == 2 && workers[0].Lanes == 8 && workers[1].Lanes == 8
	})
	w.Consumer.StopOne()

	assert.EqualValues(t, count, w.Wait("f")[schema.UpdateSuccess])
	w.Wait("f")
	assert.Len(t, w.Logged("f"), count)
	for key, body := range w.dump(src) {
		require.Contains(t, body, `"runs":1}`, key)
	}
}

func TestFunctionsShareOneFeedUntilTheLastLeaves(t *testing.T) {
	w := start(t)
	w.fill(50, 1)
	for _, name := range []string{"a", "b", "c"} {
		w.deploy(name, logCode)
	}
	w.put("late", `{"v":2}`)
	for _, name := range []string{"a", "b", "c"} {
		assert.EqualValues(t, 51, w.Wait(name)[schema.UpdateSuccess])
	}
	w.Until("only the shared feed is open", func() bool { return w.Sandbox.DCPStreams(src.Bucket) == 1024 })

	w.undeploy("a")
	w.undeploy("b")
	w.put("later", `{"v":3}`)
	assert.EqualValues(t, 52, w.Wait("c")[schema.UpdateSuccess])
	w.undeploy("c")
	w.Until("the feed is closed", func() bool { return w.Sandbox.DCPStreams(src.Bucket) == 0 })
	for name := range w.JetStream.StreamNames(w.Ctx).Name() {
		assert.NotRegexp(t, "^millrace_(log|queue)_", name)
	}
}

func TestWildcardSourcesSeeNewCollections(t *testing.T) {
	w := start(t)
	const code = `function OnUpdate(doc, meta) { log(meta.keyspace.scope_name + "." + meta.keyspace.collection_name); }`
	w.put("k", `{}`)
	w.deploy("scope", code, func(fn *schema.Function) { fn.Config.SourceCollection = "*" })
	w.deploy("bucket", code, func(fn *schema.Function) { fn.Config.SourceScope, fn.Config.SourceCollection = "*", "*" })
	for _, keyspace := range []schema.Keyspace{schema.NewKeyspace("app", "data", "new"), schema.NewKeyspace("app", "other", "new")} {
		require.NoError(t, w.Store.CreateKeyspace(w.Ctx, keyspace))
		require.NoError(t, w.write(keyspace, store.Write{Key: []byte("k"), Body: []byte(`{}`)}))
	}
	w.Wait("scope")
	w.Wait("bucket")
	assert.ElementsMatch(t, []string{`"data.in"`, `"data.new"`}, w.Logged("scope"))
	assert.ElementsMatch(t, []string{`"data.in"`, `"data.new"`, `"other.new"`}, w.Logged("bucket"))
}

func TestTheLargestDocumentPassesThroughBothPaths(t *testing.T) {
	w := start(t)
	large := `{"text":"` + strings.Repeat("x", 20<<20-11) + `"}`
	w.put("backfilled", large)
	w.deploy("f", mirrorCode)
	w.Wait("f")
	w.put("live", large)
	w.Wait("f")
	assert.True(t, w.get(dst, "backfilled") == large && w.get(dst, "live") == large)
}

func TestFailedEventsAreKeptAndTheLaneGoesOn(t *testing.T) {
	w := start(t)
	keys := neighbours(7, 4)
	large := `{"throws":"` + strings.Repeat("x", 2<<20) + `"}`
	w.put(keys[0], large)
	w.put(keys[1], `{"spins":true}`)
	w.put(keys[2], `{"badKey":true}`)
	w.put(keys[3], `{}`)
	w.deploy("f", `function OnUpdate(doc, meta) {
		if (doc.throws) throw new Error("no good");
		while (doc.spins);
		dst[doc.badKey ? "k".repeat(300) : meta.id] = doc;
	}`, setting("execution_timeout", 1.0))

	counters := w.Wait("f")
	assert.Equal(t, `{}`, w.get(dst, keys[3]))
	assert.EqualValues(t, 3, counters[schema.UpdateFailure])
	assert.EqualValues(t, 1, counters[schema.Timeouts])
	assert.EqualValues(t, 1, counters[schema.BucketOpFailures])
	letters := map[string]*schema.DeadLetter{}
	require.NoError(t, w.Deployments.DeadLetters(w.Ctx, w.Record("f"), func(letter *schema.DeadLetter) error {
		letters[string(letter.Change.Key)] = letter
		return nil
	}))
	require.Len(t, letters, 3)
	assert.Contains(t, letters[keys[0]].Error, "no good")
	assert.True(t, string(letters[keys[0]].Change.Body) == large)
	assert.Equal(t, "function execution timed out", letters[keys[1]].Error)
	assert.Contains(t, letters[keys[2]].Error, "key is empty or too long")
}

func TestCodeThatCannotStartGivesUpTheDeploy(t *testing.T) {
	w := start(t)
	require.NoError(t, w.Functions.Save(w.Ctx, define("f", logCode, func(fn *schema.Function) {
		fn.Config.Constants = []schema.ConstantBinding{{Alias: "LIMIT", Literal: "missing + 1"}}
	})))
	w.Move("f", lifecycle.Deploy, schema.Undeployed)
	assert.Contains(t, w.Record("f").Problem, "missing is not defined")
}
