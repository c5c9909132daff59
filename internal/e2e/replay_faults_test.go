package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/internal/client"
	"millrace/internal/eventlog"
	"millrace/internal/lifecycle"
	"millrace/schema"
)

func (o operator) getAll(keyspace schema.Keyspace, keys []string) (bodies []string) {
	for _, key := range keys {
		bodies = append(bodies, o.get(keyspace, key))
	}
	return bodies
}

func TestInterruptedReplayLeavesNoOldVersion(t *testing.T) {
	const count = 200
	// The hook lets a number of calls pass, and holds the rest until the gate opens.
	var allowed, held atomic.Int64
	allowed.Store(math.MaxInt64)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if allowed.Add(-1) < 0 {
			held.Add(1)
			defer held.Add(-1)
			for allowed.Load() < 0 && r.Context().Err() == nil {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}))
	defer hook.Close()
	o := operate(start(t))
	o.deploy("f", `function OnUpdate(doc, meta) { dst[meta.id] = doc; curl("GET", hook, {}); }`, calling(hook.URL))
	for version := 1; version <= 2; version++ {
		o.fill(count, version)
		o.Wait("f")
	}
	var keys []string
	for i := range count {
		keys = append(keys, fmt.Sprint("doc", i))
	}
	counters, latest := o.Wait("f"), o.getAll(src, keys)
	server := client.New(o.url, wire.User, "secret")
	// interrupt stops a replay once it has taken some documents back.
	interrupt := func(stop func()) {
		t.Helper()
		allowed.Store(20)
		_, err := server.BeginReplay(o.Ctx, "f", wire.ReplayRequest{Since: wire.LogStart})
		require.NoError(t, err)
		o.Until("the replay is held", func() bool { return held.Load() == 2 })
		require.NotEqual(t, latest, o.getAll(dst, keys))
		stop()
	}
	open := func() { allowed.Store(math.MaxInt64) }
	cancel := func() {
		_, err := server.CancelReplay(o.Ctx, "f")
		require.NoError(t, err)
	}
	pause := func() {
		require.NoError(t, o.Functions.Begin(o.Ctx, "f", lifecycle.Pause))
		o.Until("f is paused", func() bool { allowed.Store(0); return o.Record("f").State == schema.Paused })
		open()
	}
	ended := func(state wire.ReplayState) wire.Replay {
		t.Helper()
		assert.Equal(t, counters, o.Wait("f"))
		assert.Equal(t, latest, o.getAll(dst, keys))
		report := o.replay("f", "--status")
		assert.Equal(t, state, report.State)
		return report
	}

	interrupt(func() { cancel(); open() })
	report := ended(wire.ReplayCancelled)
	assert.Less(t, report.Events, uint64(2*count))
	assert.NotContains(t, report.Warning, wire.ReplayWidened)

	doctor := func() string { return fmt.Sprint(o.Deployments.Checkup(o.Ctx).Findings) }
	interrupt(pause)
	assert.Contains(t, doctor(), "its replay is paused")
	o.resume("f")
	assert.Equal(t, uint64(2*count), ended(wire.ReplayDone).Events)
	assert.NotContains(t, doctor(), "replay")

	interrupt(func() { pause(); cancel() })
	o.resume("f")
	report = ended(wire.ReplayCancelled)
	assert.NotZero(t, report.Latest)
	assert.Less(t, report.Events, uint64(2*count))

	interrupt(func() {
		o.killWorker("f")
		cancel()
		open()
	})
	ended(wire.ReplayCancelled)

	interrupt(pause)
	log := *o.Record("f").Deployment.Log
	for lane := range log.Lanes {
		end, err := eventlog.Lane(o.JetStream, log, lane).End(o.Ctx)
		require.NoError(t, err)
		require.NoError(t, eventlog.TrimLane(o.Ctx, o.JetStream, o.Catalog, log, lane, end.Seq))
	}
	o.resume("f")
	assert.Contains(t, ended(wire.ReplayIncomplete).Error, "the log lost some of the changes")
	_, explained, _ := o.try("f", "--status")
	assert.Contains(t, explained, "incomplete because the log lost")
	assert.Contains(t, doctor(), "its last replay was incomplete")
}

func TestAMirrorIsWholeAfterReplaysAmongFaults(t *testing.T) {
	o, random := operate(start(t)), rand.New(rand.NewPCG(1, 4))
	server := client.New(o.url, wire.User, "secret")
	const partition = 5
	keys, version := append(neighbours(partition, 6), neighbours(partition+16, 6)...), 0
	writeSome := func() {
		for range 12 {
			key := keys[random.IntN(len(keys))]
			if version++; random.IntN(4) == 0 && o.get(src, key) != "" {
				o.remove(key)
			} else {
				o.put(key, fmt.Sprintf(`{"v":%d}`, version))
			}
		}
	}
	o.deploy("f", `function OnUpdate(doc, meta) { dst[meta.id] = doc; for (const end = Date.now() + 3; Date.now() < end;); }
		function OnDelete(meta) { delete dst[meta.id]; }`)
	for round := range 9 {
		writeSome()
		middle := o.now("f")
		writeSome()
		o.Wait("f")
		requests := []wire.ReplayRequest{{Since: wire.LogStart}, {Since: wire.LogStart, Until: middle}, {CatchUp: true}}
		_, err := server.BeginReplay(o.Ctx, "f", requests[round%3])
		require.NoError(t, err)
		o.Until("the replay has begun", func() bool {
			lane, err := o.Catalog.Lanes.Get(o.Ctx, catalog.LaneKey(o.Record("f").Deployment.ID, partition))
			return err == nil && lane.Value.Replay.Is(o.Record("f").Deployment.Replay)
		})
		o.holdPersistence()
		safe := o.highSeq(partition)
		writeSome()
		if random.IntN(3) == 0 {
			o.killWorker("f")
		}
		if random.IntN(3) > 0 {
			o.failOver(partition, safe+random.Uint64N(o.highSeq(partition)-safe+1))
		}
		o.releasePersistence()
		if random.IntN(2) == 0 {
			_, err = server.CancelReplay(o.Ctx, "f")
			require.NoError(t, err)
		}
		o.Wait("f")
		require.Equal(t, o.getAll(src, keys), o.getAll(dst, keys), "round %d", round)
		require.False(t, o.replay("f", "--status").State.Moving())
	}
}
