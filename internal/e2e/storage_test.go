package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/eventlog"
	"millrace/internal/stack"
	"millrace/producer"
	"millrace/schema"
)

func TestReplayReachesTheLogsCreationOrItsLatestTrim(t *testing.T) {
	w := start(t)
	before := time.Now()
	w.deploy("f", logCode, setting("dcp_stream_boundary", "from_now"))
	log := *w.Record("f").Deployment.Log
	earliest := func() time.Time {
		at, err := eventlog.Earliest(w.Ctx, w.JetStream, w.Catalog, log)
		require.NoError(t, err)
		return at
	}
	created := earliest()
	assert.WithinRange(t, created, before, time.Now())

	number := log.LaneOf(partitionOf("a"))
	lane := eventlog.Lane(w.JetStream, log, number)
	w.put("a", `{"v":1}`)
	w.awaitLog("f")
	first, err := lane.End(w.Ctx)
	require.NoError(t, err)
	w.put("a", `{"v":2}`)
	w.Wait("f")
	second, err := lane.End(w.Ctx)
	require.NoError(t, err)
	assert.Equal(t, created, earliest())

	require.NoError(t, eventlog.TrimLane(w.Ctx, w.JetStream, w.Catalog, log, number, first.Seq))
	assert.Equal(t, first.Time+1, earliest().UnixNano())
	require.NoError(t, eventlog.TrimLane(w.Ctx, w.JetStream, w.Catalog, log, number, second.Seq))
	assert.Equal(t, second.Time+1, earliest().UnixNano(), "an empty lane")
}

func (w *world) usage() wire.Storage {
	w.t.Helper()
	usage, err := w.Deployments.Storage.Usage(w.Ctx)
	require.NoError(w.t, err)
	return usage
}

// putLarge writes documents of 32 KiB, each with one more field.
func (w *world) putLarge(prefix string, count int, field string) {
	w.t.Helper()
	for i := range count {
		w.put(fmt.Sprint(prefix, i), fmt.Sprintf(`{%q:true,"text":%q}`, field, strings.Repeat("x", 32<<10)))
	}
}

func TestTheBudgetGivesUpWhatCostsLeast(t *testing.T) {
	const budget = 4 << 20
	w := start(t, func(o *stack.Options) { o.Budget = budget })
	w.deploy("f", `
function OnUpdate(doc, meta) {
	if (doc.fail) throw new Error("no");
	if (doc.log) log(doc.text);
	dst[meta.id] = doc;
}
function OnDelete(meta) { delete dst[meta.id]; }`)
	settled := func() (usage wire.Storage) {
		w.Until("the budget is kept", func() bool { usage = w.usage(); return usage.Bytes <= budget })
		return usage
	}

	// Read frames go before log lines.
	w.putLarge("logged", 48, "log")
	w.Wait("f")
	for i := range 4 {
		w.putLarge(fmt.Sprint("plain", i, "-"), 16, "plain")
		w.Wait("f")
		settled()
	}
	usage := settled()
	assert.Len(t, w.Logged("f"), 48)
	assert.Less(t, usage.Logs[0].Bytes, uint64(112*32<<10))
	assert.Equal(t, []string{"f"}, usage.Logs[0].Functions)
	assert.Equal(t, usage.Bytes, usage.Logs[0].Bytes+usage.Functions[0].LogBytes+usage.Functions[0].QueueBytes+usage.OtherBytes)

	// Log lines go before unread frames.
	w.pause("f")
	paused := time.Now()
	w.remove("logged0")
	rewrite := func(times int, field string) {
		for i := range times {
			w.putLarge("unread", 32, fmt.Sprint(field, i))
			w.awaitLog("f")
		}
	}
	rewrite(3, "older")
	usage = settled()
	assert.Less(t, len(w.Logged("f")), 48)
	assert.True(t, usage.Logs[0].ReplayFrom.Before(paused), "every unread frame is there")

	// Unread frames go last, and a catch-up within the budget makes up for them.
	rewrite(5, "newer")
	assert.True(t, settled().Logs[0].ReplayFrom.After(paused))
	w.resume("f")
	w.Wait("f")
	assert.Empty(t, w.get(dst, "logged0"))
	assert.True(t, assert.ObjectsAreEqual(w.dump(src), w.dump(dst)))
	assert.Empty(t, w.usage().Warnings)

	// Dead letters never go.
	w.putLarge("bad", 140, "fail")
	w.Wait("f")
	w.Until("it is said that only dead letters are left", func() bool {
		_, warnings := w.Deployments.StorageHealth()
		return strings.Contains(strings.Join(warnings, ""), "only dead letters are left")
	})
	usage = w.usage()
	assert.Contains(t, usage.Warnings[0], "those of f")
	assert.Greater(t, usage.Functions[0].DeadLetterBytes, uint64(140*32<<10))
}

func TestOneLaneMayUseAWholeLogAndAShortWindowIsKept(t *testing.T) {
	const limit = 1 << 20
	w := start(t, func(o *stack.Options) { o.Retention = producer.Retention{Window: time.Second, MaxBytes: limit} })
	w.deploy("f", mirrorCode, setting("dcp_stream_boundary", "from_now"))
	w.pause("f")
	for _, key := range neighbours(3, 64) {
		w.put(key, fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", 32<<10)))
	}
	w.awaitLog("f")
	w.Until("the log is within its size", func() bool { return w.usage().Logs[0].Bytes <= limit })
	assert.Greater(t, w.usage().Logs[0].Bytes, uint64(4*limit/schema.DefaultLanes))

	w.resume("f")
	w.Wait("f")
	assert.Len(t, w.dump(dst), 64)
	read := time.Now()
	w.Until("the window has emptied the log", func() bool { return w.usage().Logs[0].Bytes == 0 })
	assert.Less(t, time.Since(read), 20*time.Second)
}
