package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker"
	"millrace/internal/catalog"
	"millrace/internal/store/couchbase"
	"millrace/scheduler"
)

var (
	timerChaos = flag.Duration("timer-chaos", 6*time.Second, "how long schedulers and workers are killed for")
	timerSeed  = flag.Uint64("timer-seed", 1, "chooses the timers and the kills")
)

// startScheduler runs one on connections of its own. kill cuts it off before it stops, so it tells nobody.
func (w *world) startScheduler() (kill func()) {
	w.t.Helper()
	js, err := broker.Connect(w.NATS, "scheduler")
	require.NoError(w.t, err)
	records, err := catalog.Open(w.Ctx, js)
	require.NoError(w.t, err)
	own := couchbase.Open([]couchbase.Cluster{{URL: "couchbase://" + w.Sandbox.KVAddr(), User: "admin", Password: "secret"}})
	stop := w.during((&scheduler.Scheduler{JetStream: js, Catalog: records, Store: own, Logger: slog.New(slog.DiscardHandler)}).Run)
	kill = sync.OnceFunc(func() {
		js.Conn().Close()
		stop()
		assert.NoError(w.t, own.Close())
	})
	w.t.Cleanup(kill)
	return kill
}

// ledgerCode makes a chain of timers for each plan, whose last link is hop 0, and then has another
// timer or another mutation cancel or overwrite it at about the time that it is due. Each run of
// an event has a reference of its own, so that a repeat never brings a cancelled timer back.
const ledgerCode = `
function OnUpdate(doc, meta) {
	if (doc.ref) return meddle(doc);
	const ref = meta.id + "/" + Math.random(), due = Date.now() + doc.in, order = {ref, act: doc.act, hops: doc.hops};
	arm(ref, 1, doc.hops, due);
	note(ref, "made", 1);
	if (doc.act && doc.byTimer) createTimer(meddle, new Date(due + doc.offset), ref, order);
	else if (doc.act) couchbase.upsert(src, {id: ref}, order, {self_recursion: true});
}
function meddle(order) {
	note(order.ref, order.act);
	if (order.act === "cancel") return note(order.ref, "cancel gave " + cancelTimer(ring, order.ref));
	arm(order.ref, 2, order.hops, Date.now() + 20);
	note(order.ref, "made", 2);
}
function ring(c) {
	if (Date.now() < c.due) note(c.ref, "early");
	note(c.ref, c.hop ? "hop" : "ended", c.version);
	if (c.hop) arm(c.ref, c.version, c.hop - 1, Date.now() + 10);
}
function arm(ref, version, hop, due) { createTimer(ring, new Date(due), ref, {ref, version, hop, due}); }
function note(ref, what, version) { dst[ref + " " + Math.random()] = version ? what + " " + version : what; }`

func TestKillingSchedulersAndWorkersLosesNoTimer(t *testing.T) {
	t.Parallel()
	w := start(t)
	var cancel context.CancelFunc
	w.Ctx, cancel = context.WithTimeout(context.Background(), *timerChaos+2*patience)
	defer cancel()
	w.Scheduler.Stop()
	schedulers := []func(){w.startScheduler(), w.startScheduler()}
	w.Consumer.Start()
	w.deploy("f", ledgerCode)

	plans, kills := rand.New(rand.NewPCG(*timerSeed, 0)), rand.New(rand.NewPCG(*timerSeed, 1))
	planned, killed := 0, map[string]int{}
	for began, nextKill := time.Now(), time.Now().Add(time.Second); time.Since(began) < *timerChaos; planned++ {
		w.put(fmt.Sprint("plan", planned), fmt.Sprintf(`{"in": %d, "hops": %d, "act": %q, "byTimer": %t, "offset": %d}`,
			plans.IntN(60), plans.IntN(2)*plans.IntN(4), []string{"", "cancel", "cancel", "overwrite"}[plans.IntN(4)], plans.IntN(3) > 0, plans.IntN(3)-1))
		if time.Sleep(3 * time.Millisecond); time.Now().Before(nextKill) {
			continue
		}
		nextKill = time.Now().Add(time.Duration(200+kills.IntN(1000)) * time.Millisecond)
		// A dead scheduler's share waits for its heartbeat to expire, so they must die less often than that.
		if time.Since(began) > time.Duration(2*killed["schedulers"])*catalog.HeartbeatLife+3*time.Second {
			first := kills.IntN(2)
			for _, i := range []int{first, 1 - first}[:2-killed["schedulers"]%2] {
				schedulers[i]()
				schedulers[i] = w.startScheduler()
				killed["schedulers"]++
			}
		} else if workers := w.Progress("f").Workers; len(workers) > 0 {
			if process, err := os.FindProcess(workers[kills.IntN(len(workers))].PID); err == nil && process.Kill() == nil {
				killed["workers"]++
				// Its supervisor would otherwise wait longer and longer to replace it.
				if killed["workers"]%4 == 0 {
					w.Consumer.StopOne()
					w.Consumer.Start()
				}
			}
		}
	}
	// A handler that is still to run makes timers, and the first of these may have written to the source.
	w.Wait("f")
	w.Wait("f")
	w.untilPending("f", 0)
	// No callback is between two links of a chain once there are no workers.
	w.pause("f")
	for len(w.dump(metadata)) > 0 {
		w.resume("f")
		w.untilNoTimers()
		w.pause("f")
	}

	totals := auditLedger(t, w.dump(dst), planned)
	t.Logf("seed %d: %d plans, killed %v, %v", *timerSeed, planned, killed, totals)
	for _, seen := range []string{"ended 1", "ended 2", "hop 1", "cancel gave true", "cancel gave false"} {
		assert.Positive(t, totals[seen], seen)
	}
	assert.Len(t, killed, 2)
	assert.Empty(t, w.lettersOf("f"))
}

// auditLedger checks what ledgerCode has noted, and returns how often each thing happened.
func auditLedger(t *testing.T, ledger map[string]string, planned int) (totals map[string]int) {
	totals = map[string]int{}
	byReference, made := map[string]map[string]int{}, map[string]bool{}
	for key, body := range ledger {
		var what string
		require.NoError(t, json.Unmarshal([]byte(body), &what))
		reference, _, _ := strings.Cut(key, " ")
		if byReference[reference] == nil {
			byReference[reference] = map[string]int{}
		}
		byReference[reference][what]++
		totals[what]++
	}
	for reference, seen := range byReference {
		if plan, _, _ := strings.Cut(reference, "/"); seen["made 1"] > 0 {
			made[plan] = true
		}
		switch {
		case seen["cancel gave true"] > 0:
			assert.Zero(t, seen["ended 1"], "%s fired though it was cancelled: %v", reference, seen)
		case seen["cancel"] > seen["cancel gave false"]:
			totals["killed while cancelling"]++
		case seen["overwrite"] > 0:
			assert.Positive(t, seen["ended 2"], "the later version of %s is lost: %v", reference, seen)
		default:
			assert.Positive(t, seen["ended 1"], "%s is lost: %v", reference, seen)
			totals["fired again"] += max(seen["ended 1"]-1, 0)
		}
	}
	assert.Equal(t, planned, len(made))
	assert.Zero(t, totals["early"])
	return totals
}

func TestAnIdleSchedulerMakesNoStoreOperations(t *testing.T) {
	t.Parallel()
	const count = 1000
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) { createTimer(ring, new Date(doc.v ? 8.64e15 : 0), meta.id); } function ring() { log("rang"); }`)
	w.fill(count, 1)
	w.Wait("f")
	w.untilPending("f", count)

	var mu sync.Mutex
	requests := map[string]int{}
	w.Sandbox.Witness(func(bucket, command string) {
		mu.Lock()
		defer mu.Unlock()
		if bucket == metadata.Bucket {
			requests[command]++
		}
	})
	taken := func() (since map[string]int) {
		mu.Lock()
		defer mu.Unlock()
		since, requests = requests, map[string]int{}
		return since
	}
	// That is longer than every interval of the scheduler and its feed.
	time.Sleep(6 * time.Second)
	idle := taken()
	t.Logf("while idle: %v", idle)
	// Connections are kept alive, whatever the number of timers.
	assert.Subset(t, []string{"CMD_GETCLUSTERCONFIG", "CMD_GETALLVBSEQNOS"}, slices.Collect(maps.Keys(idle)))
	assert.LessOrEqual(t, idle["CMD_GETALLVBSEQNOS"], 2)

	w.put("now", "{}")
	w.untilLogged("f", 1)
	assert.Contains(t, taken(), "CMD_REPLACE", "a claim is witnessed")
}
