package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/schema"
)

const ringCode = `function OnUpdate(doc, meta) { createTimer(ring, new Date(doc), meta.id, meta.id); } function ring(id) { log(id); }`

// plant stores a record under the key of ring's timer of that reference.
func (w *world) plant(name, reference string, timer schema.Timer) {
	w.t.Helper()
	body, err := schema.EncodeRecord(timer)
	require.NoError(w.t, err)
	require.NoError(w.t, w.write(metadata, store.Write{Key: schema.NewTimerID("ring", reference).Key(w.Record(name).Deployment.ID), Body: body}))
}

// A failover that undoes a record's removal leaves such a claim, which only its worker may take up.
func TestAClaimThatALivingWorkerHasForgottenFires(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.Consumer.Start()
	w.deploy("f", ringCode)
	w.Until("two workers run", func() bool { return len(w.Progress("f").Workers) == 2 })
	w.untilPending("f", 0)
	for _, worker := range w.Progress("f").Workers {
		w.plant("f", worker.Worker, schema.Timer{Callback: "ring", Reference: worker.Worker, Worker: worker.Worker, Version: 1})
	}
	w.untilLogged("f", 2)
	w.untilPending("f", 0)
}

func TestARecordThatWasEditedByHandFires(t *testing.T) {
	w := start(t)
	w.deploy("f", ringCode)
	w.plant("f", "before", schema.Timer{Callback: "ring", Reference: "after", Context: []byte("1")})
	assert.Equal(t, []string{"1"}, w.untilLogged("f", 1))
	w.untilPending("f", 0)
}

func TestATimerTooLargeToBeClaimedIsRefused(t *testing.T) {
	t.Parallel()
	const largest = 20 << 20
	w := start(t)
	w.deploy("f", `
		function OnUpdate() { arm("other"); createTimer(ring, new Date(), "own"); }
		function ring() { arm("own"); }
		function arm(reference) {
			try { createTimer(ring, new Date(), reference, "x".repeat(`+fmt.Sprint(largest-120)+`)); } catch (e) { log(e instanceof KVError); }
		}`, setting("timer_context_size", float64(largest)))
	w.put("k", "1")
	assert.Equal(t, []string{"true", "true"}, w.untilLogged("f", 2))
	w.untilPending("f", 0)
}

func TestExtremeDates(t *testing.T) {
	w := start(t)
	w.deploy("f", ringCode)
	began := time.Now()
	w.put("last", "8.64e15")
	w.put("first", "-8.64e15")
	w.put("epoch", "0")
	w.untilCounted("f", schema.TimerSuccess, 2)
	w.untilPending("f", 1)
	assert.ElementsMatch(t, []string{`"first"`, `"epoch"`}, w.untilLogged("f", 2))
	assert.Less(t, w.Progress("f").Lateness.Quantile(1), 2*time.Since(began).Milliseconds(), "a timer is not late before it exists")
}

func TestACallbackThatEndsItsWorkerBecomesADeadLetter(t *testing.T) {
	t.Parallel()
	const innocents = 50
	w := start(t)
	w.deploy("f", `
		function OnUpdate(doc, meta) { createTimer(ring, new Date(), meta.id, meta.id); }
		function ring(id) {
			if (id === "hangs") Array.prototype.indexOf.call({length: 2**50}, 1);
			if (id === "grows") for (const all = [];;) all.push(new Uint8Array(1 << 24).fill(1));
			dst[id] = true;
		}`, setting("execution_timeout", 1.0), smallMemory())
	w.Scheduler.Stop()
	w.put("hangs", "1")
	w.put("grows", "1")
	w.fill(innocents, 1)
	w.Wait("f")
	w.Scheduler.Start()
	w.untilPending("f", 0)
	assert.Len(t, w.dump(dst), innocents)
	letters := w.lettersOf("f")
	require.Len(t, letters, 2)
	assert.Contains(t, letters["ring:hangs"].Error, "timed out")
	assert.Regexp(t, "memory|timed out", letters["ring:grows"].Error)
}

func TestTimersOutlastTheirKeyspacesTroubles(t *testing.T) {
	t.Parallel()
	w := start(t)
	keyspace := schema.NewKeyspace(metadata.Bucket, "eventing", "timers")
	require.NoError(t, w.Store.CreateKeyspace(w.Ctx, keyspace))
	w.deploy("f", ringCode, func(fn *schema.Function) {
		fn.Config.MetadataScope, fn.Config.MetadataCollection = keyspace.Scope, keyspace.Collection
	})
	fires := func(key string) {
		t.Helper()
		w.Until(key+" has fired", func() bool { return strings.Contains(strings.Join(w.Logged("f"), ""), key) })
		w.untilPending("f", 0)
		w.Until("status is clear", func() bool { return len(w.Progress("f").Problems) == 0 })
	}

	w.put("cut off", fmt.Sprint(time.Now().UnixMilli()+1000))
	w.Wait("f")
	w.Sandbox.Disconnect(metadata.Bucket)
	w.awaitProblem("f", "following the timers in "+keyspace.String())
	w.Sandbox.Restore(metadata.Bucket)
	fires("cut off")

	// The failover brings back the version that was overwritten, with no event.
	partition := partitionOf(string(schema.NewTimerID("ring", "undone").Key(w.Record("f").Deployment.ID)))
	w.put("undone", fmt.Sprint(time.Now().UnixMilli()+1000))
	w.Wait("f")
	source, err := w.Store.Source(w.Ctx, keyspace)
	require.NoError(t, err)
	w.Sandbox.HoldPersistence(metadata.Bucket)
	highs, err := source.HighSeqs(w.Ctx)
	require.NoError(t, err)
	w.put("undone", "8.64e15")
	w.Wait("f")
	require.NoError(t, w.Sandbox.Failover(metadata.Bucket, partition, highs[partition]))
	w.Sandbox.ReleasePersistence(metadata.Bucket)
	fires("undone")

	w.put("dropped", "8.64e15")
	w.untilPending("f", 1)
	w.dropScope(keyspace.Bucket, keyspace.Scope)
	w.awaitProblem("f", keyspace.String())
	w.put("made again", "0")
	require.NoError(t, w.Store.CreateKeyspace(w.Ctx, keyspace))
	fires("made again")
}

func TestABacklogOfLargeContextsFitsInMemory(t *testing.T) {
	t.Parallel()
	const count, size = 300, 1 << 20
	roomier := func(fn *schema.Function) { fn.Settings["memory_limit"] = fn.Settings["memory_limit"].(float64) + 352 }
	w := start(t)
	w.deploy("f", `function OnUpdate() { cancelTimer(ring, ""); } function ring() {}`, smallMemory(), roomier, setting("timer_context_size", float64(size+2)))
	w.pause("f")
	for i := range count {
		w.plant("f", fmt.Sprint(i), schema.Timer{Callback: "ring", Reference: fmt.Sprint(i), Context: fmt.Appendf(nil, "%q", strings.Repeat("x", size))})
	}
	w.untilPending("f", count)
	w.resume("f")
	w.untilPending("f", 0)
	assert.Empty(t, w.Logged("f"), "no worker has died")
}
