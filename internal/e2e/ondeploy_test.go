package e2e

import (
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

func TestOnDeployRunsOnceBeforeAnyEvent(t *testing.T) {
	w := start(t)
	w.Consumer.Start()
	w.Consumer.Start()
	w.fill(50, 1)
	w.deploy("f", `
		function OnDeploy(action) {
			for (const until = Date.now() + 300; Date.now() < until;);
			globalThis.leak = true;
			dst.ready = true;
			log(action.reason, action.delay);
		}
		function OnUpdate(doc, meta) { if (!dst.ready || globalThis.leak) throw "too early, or in OnDeploy's runtime"; }`)
	assert.Equal(t, []string{`"Deploy" 0`}, w.Logged("f"))
	assert.Equal(t, schema.Counters{schema.MutationsSent: 50, schema.UpdateSuccess: 50}, w.Wait("f"))

	w.Consumer.Stop()
	w.Consumer.Start()
	w.put("after a restart", "1")
	w.Wait("f")
	require.Len(t, w.Logged("f"), 1)

	before := time.Now()
	w.pause("f")
	w.resume("f")
	reason, delay, _ := strings.Cut(w.Logged("f")[1], " ")
	assert.Equal(t, `"Resume"`, reason)
	milliseconds, err := strconv.ParseInt(delay, 10, 64)
	require.NoError(t, err)
	assert.Positive(t, milliseconds)
	assert.LessOrEqual(t, milliseconds, time.Since(before).Milliseconds())
}

func TestFailedOnDeployLeavesThePreviousState(t *testing.T) {
	w := start(t)
	w.put("a", "1")
	fails := func(name string, op lifecycle.Operation, backTo schema.State, problem string) {
		t.Helper()
		w.Move(name, op, backTo)
		assert.Contains(t, w.Record(name).Problem, problem)
	}
	require.NoError(t, w.Functions.Save(w.Ctx, define("spins", `function OnDeploy() { for (;;); } function OnUpdate() { log("ran"); }`,
		setting("on_deploy_timeout", 1.0))))
	fails("spins", lifecycle.Deploy, schema.Undeployed, "OnDeploy: function execution timed out")
	assert.NotContains(t, w.Logged("spins"), `"ran"`)

	w.deploy("f", "function OnDeploy() {\n if (dst.veto) throw new Error('vetoed'); }\nfunction OnUpdate(doc, meta) { dst[meta.id] = doc; }")
	w.pause("f")
	w.put("b", "2")
	require.NoError(t, w.write(dst, store.Write{Key: []byte("veto"), Body: []byte("true")}))
	fails("f", lifecycle.Resume, schema.Paused, "OnDeploy: line 2, column 22: Error: vetoed")
	assert.Empty(t, w.get(dst, "b"))
	require.NoError(t, w.write(dst, store.Write{Op: store.Delete, Key: []byte("veto")}))
	w.resume("f")
	w.Wait("f")
	assert.Equal(t, "2", w.get(dst, "b"))
}

func TestOnDeployRunsAgainIfItsWorkerDies(t *testing.T) {
	w := start(t)
	require.NoError(t, w.Functions.Save(w.Ctx, define("f",
		`function OnDeploy() { if (!dst.begun) { dst.begun = true; log("first"); for (;;); } log("second"); } function OnUpdate() {}`)))
	require.NoError(t, w.Functions.Begin(w.Ctx, "f", lifecycle.Deploy))
	w.Until("OnDeploy has begun", func() bool { return len(w.Logged("f")) == 1 })
	w.killWorker("f")
	w.Until("it is deployed", func() bool { return w.Record("f").State == schema.Deployed })
	assert.Equal(t, []string{`"first"`, `"second"`}, w.Logged("f"))
}
