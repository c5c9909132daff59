package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/stack"
	"millrace/internal/store"
	"millrace/producer"
	"millrace/schema"
)

func (w *world) killWorker(name string) {
	w.t.Helper()
	var pid int
	w.Until("a worker runs", func() bool {
		for _, worker := range w.Progress(name).Workers {
			pid = worker.PID
		}
		return pid != 0
	})
	process, err := os.FindProcess(pid)
	require.NoError(w.t, err)
	require.NoError(w.t, process.Kill())
	w.Until("another worker holds every lane", func() bool {
		workers := w.Progress(name).Workers
		return len(workers) == 1 && workers[0].PID != pid && workers[0].Lanes == schema.DefaultLanes
	})
}

func TestAMirrorHealsAfterAFailover(t *testing.T) {
	for _, crash := range []bool{false, true} {
		t.Run(fmt.Sprint("crash=", crash), func(t *testing.T) {
			w := start(t)
			keys := neighbours(5, 4)
			edited, deleted, created, reusesSeqno := keys[0], keys[1], keys[2], keys[3]
			w.put(edited, `{"v":1}`)
			w.put(deleted, `{"v":1}`)
			w.deploy("f", mirrorCode)
			w.Wait("f")

			w.holdPersistence()
			kept := w.highSeq(5)
			w.put(edited, `{"v":"lost"}`)
			w.remove(deleted)
			w.put(created, `{"v":"lost"}`)
			w.Until("events run without waiting for persistence", func() bool {
				return w.get(dst, edited) == `{"v":"lost"}` && w.get(dst, deleted) == "" && w.get(dst, created) != ""
			})
			if crash {
				w.Producer.Stop()
				w.killWorker("f")
			}
			w.failOver(5, kept)
			w.releasePersistence()
			w.put(reusesSeqno, `{"v":2}`)
			if crash {
				w.Producer.Start()
			}

			w.Wait("f")
			assert.Equal(t, map[string]string{edited: `{"v":1}`, deleted: `{"v":1}`, reusesSeqno: `{"v":2}`}, w.dump(dst))
			assert.Empty(t, w.Progress("f").Warnings)
		})
	}
}

func TestAFunctionThatFellOffTheLogCatchesUp(t *testing.T) {
	w := start(t, func(o *stack.Options) { o.Retention = producer.Retention{Window: time.Hour, MaxBytes: 64 << 10} })
	w.fill(100, 1)
	w.deploy("f", mirrorCode)
	w.Wait("f")
	w.pause("f")
	w.remove("doc7")
	w.put("doc8", `{"v":"early"}`)
	w.awaitLog("f")
	log := *w.Record("f").Deployment.Log
	lane := eventlog.Lane(w.JetStream, log, log.LaneOf(partitionOf("doc7")))
	deletion, err := lane.End(w.Ctx)
	require.NoError(t, err)
	for i := range 3000 {
		w.put(fmt.Sprint("filler", i), `{}`)
	}
	w.Until("the deletion is trimmed", func() bool {
		state, err := lane.State(w.Ctx)
		require.NoError(t, err)
		return state.FirstSeq > deletion.Seq
	})

	w.resume("f")
	w.Wait("f")
	assert.Equal(t, w.dump(src), w.dump(dst))
}

func TestAPurgeKeepsThePositionAndIsReported(t *testing.T) {
	w := start(t)
	keys := neighbours(9, 3)
	w.put(keys[0], `{"v":"old"}`)
	w.put(keys[1], `{"v":"old"}`)
	w.deploy("f", logCode)
	w.Wait("f")
	w.awaitLog("f")
	w.Producer.Stop()
	w.remove(keys[1])
	w.put(keys[2], `{"v":"new"}`)
	w.purgeTombstones()
	w.Producer.Start()

	assert.EqualValues(t, 3, w.Wait("f")[schema.UpdateSuccess])
	assert.Equal(t, fmt.Sprintf(`"update" %q "new"`, keys[2]), w.Logged("f")[2])
	assert.Contains(t, strings.Join(w.Progress("f").Warnings, "\n"), "purged tombstones")
}

func TestASecondProducerDuplicatesNothing(t *testing.T) {
	w := start(t)
	w.deploy("f", logCode)
	w.Producer.Start()
	w.fill(500, 1)
	w.Producer.StopOne()
	assert.EqualValues(t, 500, w.Wait("f")[schema.UpdateSuccess])
}

// The seed fixes the writes and faults. How they interleave with the pipeline is left to chance.
func TestWritesSurviveCrashesAndFailovers(t *testing.T) {
	w := start(t)
	random := rand.New(rand.NewPCG(1, 2))
	partitions := []uint16{3, 19, 4}
	var keys []string
	for _, partition := range partitions {
		keys = append(keys, neighbours(partition, 5)...)
	}
	w.deploy("f", `
function OnUpdate(doc, meta) { doc.double = 2 * doc.v; dst[meta.id] = doc; src[meta.id] = doc; }
function OnDelete(meta) { delete dst[meta.id]; }`)
	v := 0
	writeSome := func() {
		for range 20 {
			v++
			write := store.Write{Key: []byte(keys[random.IntN(len(keys))]), Body: fmt.Appendf(nil, `{"v":%d}`, v)}
			if random.IntN(5) == 0 {
				write.Op = store.Delete
			}
			if err := w.write(src, write); !errors.Is(err, store.ErrNotFound) {
				require.NoError(t, err)
			}
		}
	}
	for round := range 15 {
		writeSome()
		w.holdPersistence()
		partition := partitions[random.IntN(len(partitions))]
		safe := w.highSeq(partition)
		writeSome()
		switch random.IntN(4) {
		case 0:
			w.killWorker("f")
		case 1:
			w.Producer.Stop()
			writeSome()
			w.Producer.Start()
		}
		w.failOver(partition, safe+random.Uint64N(w.highSeq(partition)-safe+1))
		w.releasePersistence()
		if random.IntN(2) == 0 {
			writeSome()
		}
		if round%3 != 2 {
			continue
		}
		w.Wait("f")
		w.Wait("f")
		source := w.dump(src)
		require.Equal(t, source, w.dump(dst), "round %d", round)
		for key, body := range source {
			var v, double int
			_, err := fmt.Sscanf(body, `{"v":%d,"double":%d}`, &v, &double)
			require.True(t, err == nil && double == 2*v, "round %d: %s is %s", round, key, body)
		}
	}
	for _, warning := range w.Progress("f").Warnings {
		assert.Contains(t, warning, "the worker process ended")
	}
}

func TestOldFramesAreTrimmedOnlyOnceRead(t *testing.T) {
	w := start(t, func(o *stack.Options) { o.Retention = producer.Retention{Window: time.Millisecond, MaxBytes: 1 << 30} })
	w.deploy("f", logCode, setting("dcp_stream_boundary", "from_now"))
	w.put("read", `{"v":1}`)
	w.Wait("f")
	w.pause("f")
	log := *w.Record("f").Deployment.Log
	lane := eventlog.Lane(w.JetStream, log, log.LaneOf(partitionOf("read")))
	w.put("read", `{"v":2}`)
	w.awaitLog("f")

	// A producer checks ages when it starts.
	w.Producer.Stop()
	w.Producer.Start()
	w.Until("only the unread frame is left", func() bool {
		state, err := lane.State(w.Ctx)
		require.NoError(t, err)
		return state.Msgs == 1
	})
	w.Producer.Stop()
	w.resume("f")
	w.Wait("f")
	assert.Equal(t, []string{`"update" "read" 1`, `"update" "read" 2`}, w.Logged("f"))
}

func TestEachFailedRepairIsKept(t *testing.T) {
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) { log(meta.id); } function OnDelete() { throw new Error("no"); }`)
	w.Wait("f")
	w.holdPersistence()
	kept, keys := w.highSeq(5), neighbours(5, 3)
	for _, key := range keys {
		w.put(key, `{}`)
	}
	w.Until("they have run", func() bool { return len(w.Logged("f")) == len(keys) })
	w.failOver(5, kept)
	w.releasePersistence()
	w.Wait("f")

	var letters []string
	require.NoError(t, w.Deployments.DeadLetters(w.Ctx, w.Record("f"), func(letter *schema.DeadLetter) error {
		letters = append(letters, string(letter.Change.Key))
		return nil
	}))
	assert.ElementsMatch(t, keys, letters)
}

func TestACatchUpOutlivesAProducerThatDiedInALargeFrame(t *testing.T) {
	w := start(t)
	key := neighbours(32, 1)[0]
	w.put(neighbours(0, 1)[0], `{}`)
	w.put(key, `{"text":"`+strings.Repeat("x", 19<<20)+`"}`)
	w.Producer.Stop()
	w.deploy("f", logCode)

	deployment := w.Record("f").Deployment
	lane, err := w.Catalog.Lanes.Get(w.Ctx, catalog.LaneKey(deployment.ID, 0))
	require.NoError(t, err)
	from := lane.Value.Positions[deployment.Log.SlotOf(32)]
	frame := schema.Frame{Span: schema.Span{Partition: 32, From: from, To: schema.PositionAt(from.History, 9)},
		Changes: []schema.Change{{Body: make([]byte, 19<<20), Collection: &schema.Collection{}}}}
	parts := frame.Encode(eventlog.MessageLimit(w.JetStream))
	for _, part := range parts[:len(parts)-1] {
		_, err := w.JetStream.Publish(w.Ctx, fmt.Sprintf("millrace.queue.%s.0.%s.32", deployment.ID, lane.Value.CatchUp.ID), part)
		require.NoError(t, err)
	}

	w.Producer.Start()
	assert.EqualValues(t, 2, w.Wait("f")[schema.UpdateSuccess])
}
