package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func TestACappedFunctionReadsEveryEarlierWrite(t *testing.T) {
	w := start(t)
	w.fill(1500, 1)
	w.deploy("f", `function OnUpdate() { dst["count"] = (dst["count"] || 0) + 1; }`, setting("cpp_worker_thread_count", 1.0))
	w.Wait("f")
	assert.Equal(t, "1500", w.get(dst, "count"))
}

func TestAHandlersCallsTakeEffectInOrder(t *testing.T) {
	w := start(t)
	w.put("k", `{}`)
	w.deploy("f", `function OnUpdate() {
		dst["a"] = 1;
		dst["a"] = 2;
		dst["b"] = dst["a"];
		dst["c"] = 3;
		delete dst["c"];
		try { dst[""] = 1; } catch (e) { dst["d"] = e.message.name; }
		dst["e"] = "before the throw";
		throw new Error("last");
	}`)
	assert.EqualValues(t, 1, w.Wait("f")[schema.UpdateFailure])
	assert.Equal(t, map[string]string{"a": "2", "b": "2", "d": `"LCB_ERR_INVALID_ARGUMENT"`, "e": `"before the throw"`}, w.dump(dst))
}

func (w *world) dropScope(bucket, scope string) {
	w.t.Helper()
	drop, err := http.NewRequest(http.MethodDelete, "http://"+w.Sandbox.MgmtAddr()+"/pools/default/buckets/"+bucket+"/scopes/"+scope, nil)
	require.NoError(w.t, err)
	drop.SetBasicAuth("admin", "secret")
	answer, err := http.DefaultClient.Do(drop)
	require.NoError(w.t, err)
	require.NoError(w.t, answer.Body.Close())
}

func TestEventsWaitForABindingThatIsGone(t *testing.T) {
	t.Parallel()
	w := start(t)
	out := schema.NewKeyspace(dst.Bucket, "copies", "out")
	require.NoError(t, w.Store.CreateKeyspace(w.Ctx, out))
	w.deploy("f", `function OnUpdate(doc, meta) { dst[meta.id] = doc; log("written"); }`, setting("execution_timeout", 1.0), func(fn *schema.Function) {
		fn.Config.Buckets[0].Scope, fn.Config.Buckets[0].Collection = out.Scope, out.Collection
	})
	w.dropScope(out.Bucket, out.Scope)

	w.put("k", `{"v":1}`)
	w.Until("status names the problem", func() bool {
		return strings.Contains(strings.Join(w.Progress("f").Problems, "\n"), "mirror.copies.out")
	})
	require.NoError(t, w.Store.CreateKeyspace(w.Ctx, out))

	counters := w.Wait("f")
	assert.Equal(t, `{"v":1}`, w.get(out, "k"))
	assert.EqualValues(t, 1, counters[schema.UpdateSuccess], "waiting is not the handler's time: %v", counters)
}

func TestAKeyThatIsNotTextIsWrittenBackToItself(t *testing.T) {
	w := start(t)
	w.put("\xff\x00\xfe", `{}`)
	w.deploy("f", `function OnUpdate(doc, meta) { doc.seen = true; src[meta.id] = doc; }`)
	w.Wait("f")
	assert.Equal(t, map[string]string{"\xff\x00\xfe": `{"seen":true}`}, w.dump(src))
}

func TestBusyHandlersDoNotTimeEachOtherOut(t *testing.T) {
	w := start(t)
	w.fill(300, 1)
	w.deploy("f", `function OnUpdate(doc, meta) {
		dst[meta.id] = doc;
		log(meta.id);
		for (let i = 0; i < 200000; i++);
	}`, setting("execution_timeout", 2.0))
	assert.EqualValues(t, 300, w.Wait("f")[schema.UpdateSuccess])
	assert.Len(t, w.Logged("f"), 300)
}

func TestASpinningHandlerHoldsUpNoOtherDocument(t *testing.T) {
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) { if (doc.spins) { log("spinning"); for (;;); } if (doc.last) log(meta.id); }`)
	w.pause("f")
	// Quick events make batches large, so that the last keys share one with the spinner.
	keys := neighbours(1, 330)
	for i, key := range keys {
		w.put(key, fmt.Sprintf(`{"spins":%t,"last":%t}`, i == 300, i > 300))
	}
	w.awaitLog("f")
	w.resume("f")
	w.Until("the others have run", func() bool { return len(w.Logged("f")) == 30 })
	assert.Zero(t, w.Progress("f").Counters[schema.Timeouts])
	w.undeploy("f")
}
