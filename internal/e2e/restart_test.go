package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/internal/store/couchbase/cbtest"
	"millrace/schema"
)

func TestARestartOfTheServerRepeatsNothing(t *testing.T) {
	w := startOnCluster(t)
	w.cluster.NeedFaults()
	const count = 100
	w.fill(count, 1)
	w.Scheduler.Stop()
	w.deploy("f", `function OnUpdate(doc, meta) {
		doc.seen = doc.v;
		src[meta.id] = doc;
		if (doc.v === 1 && doc.n === 0) createTimer(ring, new Date(0), null);
	}
	function ring() { log("rang"); }`)
	w.Wait("f")
	w.Wait("f")

	w.cluster.Cause(cbtest.Restart)
	w.untilSourceAnswers()
	w.Scheduler.Start()
	w.fill(count, 2)
	w.Wait("f")
	assert.EqualValues(t, 2*count, w.Wait("f")[schema.UpdateSuccess])
	documents := w.dump(src)
	for n := range count {
		assert.Equal(t, fmt.Sprintf(`{"n":%d,"v":2,"seen":2}`, n), documents[fmt.Sprint("doc", n)])
	}
	assert.Equal(t, []string{`"rang"`}, w.untilLogged("f", 1))
	assert.Empty(t, w.Progress("f").Warnings)
}

func TestAFunctionFollowsCollectionsThatComeAndGo(t *testing.T) {
	w := startOnCluster(t)
	scope := w.cluster.NewScope()
	put := func(collection schema.Keyspace, key string) {
		require.NoError(t, w.write(collection, store.Write{Key: []byte(key), Body: []byte("1")}))
	}
	put(scope.Create("a"), "old")
	for name, collection := range map[string]string{"one": "a", "all": schema.Wildcard} {
		w.deploy(name, `function OnUpdate(doc, meta) { log(meta.keyspace.collection_name, meta.id); } function OnDelete() { log("deleted"); }`,
			func(fn *schema.Function) { fn.Config.SourceScope, fn.Config.SourceCollection = scope.Name, collection })
		w.Wait(name)
	}
	w.put("in another scope", "1")
	scope.Drop("a")
	put(scope.Create("b"), "added")
	put(scope.Create("a"), "new")

	assert.Equal(t, []string{`"a" "old"`, `"a" "new"`}, w.untilLogged("one", 2))
	w.Wait("all")
	assert.ElementsMatch(t, []string{`"a" "old"`, `"b" "added"`, `"a" "new"`}, w.Logged("all"))
}
