package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func (w *world) untilLogged(name string, lines int) []string {
	w.t.Helper()
	w.Until(fmt.Sprint(name, " has logged ", lines, " lines"), func() bool { return len(w.Logged(name)) >= lines })
	return w.Logged(name)
}

func (w *world) untilNoTimers() {
	w.t.Helper()
	w.Until("no timer has a record", func() bool { return len(w.dump(metadata)) == 0 })
}

func (w *world) untilCounted(name string, counter schema.Counter, count uint64) schema.Counters {
	w.t.Helper()
	w.Until(fmt.Sprint(counter, " is ", count), func() bool { return w.Progress(name).Counters[counter] >= count })
	return w.Progress(name).Counters
}

func TestTimersAreCreatedOverwrittenAndCancelled(t *testing.T) {
	w := start(t)
	w.deploy("f", `
		function OnDeploy() { createTimer(ring, new Date(0), null); }
		function OnUpdate(doc, meta) { createTimer(ring, new Date(Date.now() + doc.in), meta.id, {id: doc.id, due: Date.now() + doc.in - 1}); }
		function OnDelete(meta) { log("cancelled", meta.id, cancelTimer(ring, meta.id), cancelTimer(ring, meta.id)); }
		function ring(context) { log("rang", context && Date.now() >= context.due); if (context) dst.rung = context.id; }`)
	assert.Equal(t, []string{`"rang" undefined`}, w.untilLogged("f", 1))

	const tenYears = `{"in": 315360000000}`
	for _, key := range []string{"moved", "cancelled", "far"} {
		w.put(key, tenYears)
	}
	w.Wait("f")
	w.Until("there is a record for each", func() bool { return len(w.dump(metadata)) == 3 })
	w.remove("cancelled")
	w.Wait("f")
	w.put("moved", `{"in": 200, "id": 18446744073709551615}`)
	assert.Equal(t, []string{`"cancelled" "cancelled" true false`, `"rang" true`}, w.untilLogged("f", 3)[1:])
	counters := w.untilCounted("f", schema.TimerSuccess, 2)
	assert.Equal(t, "18446744073709551615", w.get(dst, "rung"))
	assert.EqualValues(t, 1, counters[schema.TimersCancelled])
	w.Until("only the far timer has a record", func() bool { return len(w.dump(metadata)) == 1 })

	w.undeploy("f")
	assert.Empty(t, w.dump(metadata))
}

func TestAPauseKeepsTimersAndAnUndeployRemovesOnlyItsOwn(t *testing.T) {
	w := start(t)
	const code = `function OnUpdate(doc, meta) { createTimer(ring, new Date(doc), meta.id, meta.id); } function ring(id) { log(id); }`
	fromNow := setting(schema.StreamBoundary, schema.BoundaryFromNow)
	w.deploy("paused", code)
	w.deploy("redeployed", code, fromNow)
	w.Scheduler.Stop()
	w.put("k", "0")
	w.Wait("paused")
	w.Wait("redeployed")
	w.pause("paused")
	w.undeploy("redeployed")
	w.deploy("redeployed", code, fromNow)
	w.Scheduler.Start()
	w.Scheduler.Start()
	require.Len(t, w.dump(metadata), 1)

	w.put("later", "0")
	assert.Equal(t, []string{`"later"`}, w.untilLogged("redeployed", 1))
	assert.Empty(t, w.Logged("paused"))
	w.resume("paused")
	assert.ElementsMatch(t, []string{`"k"`, `"later"`}, w.untilLogged("paused", 2))
	w.untilNoTimers()
}

func TestACallbackRearmsItsTimer(t *testing.T) {
	w := start(t)
	w.deploy("f", `
		function OnUpdate(doc, meta) { createTimer(tick, new Date(), meta.id, 1); }
		function tick(n) {
			log(n, Date.now(), cancelTimer(tick, "job"));
			createTimer(tick, new Date(n === 2 ? 0 : Date.now() + 20), "job", n + 1);
			if (n === 3) throw new Error("a failure does not end the chain");
			if (n === 4) log(cancelTimer(tick, "job"));
		}`)
	w.put("job", "1")
	w.untilCounted("f", schema.TimersSent, 4)
	w.untilNoTimers()
	var times []int
	lines := w.untilLogged("f", 5)
	for _, line := range lines {
		if fields := strings.Fields(line); len(fields) == 3 {
			at, _ := strconv.Atoi(fields[1])
			times = append(times, at)
			assert.Equal(t, "false", fields[2], "a timer that is firing cannot be cancelled")
		}
	}
	require.Len(t, times, 4)
	assert.GreaterOrEqual(t, times[2]-times[1], 1000, "a time in the past waits")
	assert.Contains(t, lines, "true")
}

func TestACallbackThatIsKilledAfterRearmingRunsAgain(t *testing.T) {
	w := start(t)
	w.deploy("f", `
		function OnUpdate(doc, meta) { createTimer(tick, new Date(), "job", 1); }
		function tick(n) {
			if (n === 1) createTimer(tick, new Date(), "job", 2);
			if (!dst.begun) { dst.begun = true; log("begun"); for (;;); }
			log(n);
		}`)
	w.put("k", "1")
	w.untilLogged("f", 1)
	w.Wait("f")
	w.killWorker("f")
	w.Until("both have run", func() bool { return strings.HasSuffix(strings.Join(w.Logged("f"), " "), " 1 2") })
	w.untilNoTimers()
}

func TestFailedCallbacksAreKeptAndBlockNoOther(t *testing.T) {
	w := start(t)
	const arm = `function OnUpdate(doc, meta) { createTimer(meta.id === "renamed" ? old : ring, new Date(), meta.id, meta.id); }
		function ring(id) { if (id === "hangs" && !dst.mended) for (;;); if (id === "throws" && !dst.mended) throw new Error("no"); log(id); }`
	settings := []func(*schema.Function){setting("execution_timeout", 1.0), setting("retry_count", 1.0), setting("retry_backoff", 10.0)}
	w.deploy("f", arm+`function old() {}`, settings...)
	w.Scheduler.Stop()
	for _, key := range []string{"hangs", "throws", "renamed", "fine"} {
		w.put(key, "1")
	}
	w.Wait("f")
	w.pause("f")
	require.NoError(t, w.Functions.Save(w.Ctx, define("f", arm, settings...)))
	w.resume("f")
	w.Scheduler.Start()
	counters := w.untilCounted("f", schema.DeadLetters, 3)
	w.untilNoTimers()
	assert.Equal(t, schema.Counters{schema.TimerSuccess: 1, schema.TimerFailure: 3, schema.TimerCallbackMissing: 1, schema.Timeouts: 1},
		schema.Counters{schema.TimerSuccess: counters[schema.TimerSuccess], schema.TimerFailure: counters[schema.TimerFailure],
			schema.TimerCallbackMissing: counters[schema.TimerCallbackMissing], schema.Timeouts: counters[schema.Timeouts]})
	attempts := map[string]int{}
	require.NoError(t, w.Deployments.DeadLetters(w.Ctx, w.Record("f"), func(letter *schema.DeadLetter) error {
		attempts[string(letter.Change.Key)] = letter.Attempts
		return nil
	}))
	assert.Equal(t, map[string]int{"ring:hangs": 2, "ring:throws": 2, "old:renamed": 1}, attempts)
}

func TestTimerRecordsInsideAWildcardSourceTriggerNothing(t *testing.T) {
	w := start(t)
	inside := schema.NewKeyspace(src.Bucket, src.Scope, "timers")
	require.NoError(t, w.Store.CreateKeyspace(w.Ctx, inside))
	w.deploy("f", `function OnUpdate(doc, meta) { createTimer(ring, new Date(), null); } function OnDelete() { log("deleted"); } function ring() { log("rang"); }`,
		func(fn *schema.Function) {
			fn.Config.SourceCollection = schema.Wildcard
			fn.Config.MetadataBucket, fn.Config.MetadataScope, fn.Config.MetadataCollection = inside.Bucket, inside.Scope, inside.Collection
		})
	w.put("k", "1")
	w.untilLogged("f", 1)
	w.Until("the record has gone", func() bool { return len(w.dump(inside)) == 0 })
	assert.EqualValues(t, 1, w.Wait("f")[schema.UpdateSuccess])
	assert.Equal(t, []string{`"rang"`}, w.Logged("f"))
}
