package simulation

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/schema"
)

var (
	seeds     = flag.Uint64("seeds", 1500, "how many seeds to run for each mix of faults")
	firstSeed = flag.Uint64("first-seed", 1, "the seed to start from")
)

type event func(*world)

func (w *world) anyKey() string { return keys[w.between(0, w.between(0, uint64(len(keys)-1)))] }

func anyPut(w *world) { w.put(w.anyKey()) }

var (
	routine = []event{anyPut, anyPut, anyPut, anyPut, anyPut,
		func(w *world) { w.remove(w.anyKey()) },
		func(w *world) { w.edit(w.anyKey(), &schema.Mark{Instance: "another function"}) },
		(*world).writeOtherCollection, (*world).publishOtherPartition, (*world).sendQuietAdvance,
		(*world).syncBroker, (*world).trimOld, (*world).pause, (*world).startWorker, (*world).startWorker}
	breaks = []event{(*world).dropStreams, (*world).crashProducer, (*world).trimFull, (*world).emptyLog}

	crashes = []event{(*world).crashWorker, func(w *world) {
		w.crashWorker()
		w.startWorker()
	}}
	powerCuts = []event{func(w *world) {
		if w.cutPower(w.between(w.log.synced, w.log.last())); w.oneIn(2) {
			w.crashWorker()
		}
	}}
	failovers = []event{
		func(w *world) { w.failOver(w.source.replicated) },
		func(w *world) { w.failOver(w.between(w.source.replicated, w.source.high())) }}
	disasters = []event{func(w *world) { w.failOver(w.between(0, w.source.high())) }}
)

var mixes = []struct {
	name   string
	events []event
}{
	{"no faults", routine},
	{"broken streams", slices.Concat(routine, breaks)},
	{"crashes", slices.Concat(routine, breaks, crashes, powerCuts)},
	{"failovers", slices.Concat(routine, crashes, failovers)},
	{"all faults", slices.Concat(routine, breaks, crashes, powerCuts, failovers)},
	{"lost replicas", slices.Concat(routine, breaks, crashes, powerCuts, failovers, disasters)},
}

// simulate makes events happen between bursts of steps, under schedules that each starve some roles.
func simulate(seed uint64, events []event, trace *strings.Builder) (failure string) {
	random := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(handlers[random.IntN(len(handlers))], random.IntN(2) == 0)
	w.random, w.trace = random, trace
	if w.losesReplies = w.oneIn(4); w.oneIn(4) {
		w.messageLimit = 200
	}
	w.tracef("%s, from now: %t; positions are {history seqno snapshot-start snapshot-end}", w.handler.name, w.fromNow)
	for range random.IntN(4) {
		anyPut(w)
	}
	if w.oneIn(2) {
		w.runToRest(only(deploying, replicating))
	}
	var schedule weights
	for round := range 5 + random.IntN(30) {
		if round == 0 || w.oneIn(5) {
			for r := range schedule {
				schedule[r] = []int{0, 1, 4, 16}[random.IntN(4)]
			}
		}
		events[random.IntN(len(events))](w)
		for steps := random.IntN(1 << random.IntN(7)); steps > 0 && w.stepOne(schedule); {
			steps--
		}
	}
	w.finish()
	return w.failure
}

func traceOf(seed uint64, events []event) string {
	var trace strings.Builder
	simulate(seed, events, &trace)
	return trace.String()
}

func TestSeeds(t *testing.T) {
	for _, mix := range mixes {
		t.Run(mix.name, func(t *testing.T) {
			t.Parallel()
			for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
				if failure := simulate(seed, mix.events, nil); failure != "" {
					t.Fatalf("seed %d: %s\n%s", seed, failure, traceOf(seed, mix.events))
				}
			}
		})
	}
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	events := mixes[len(mixes)-1].events
	for seed := range uint64(100) {
		require.Equal(t, traceOf(seed, events), traceOf(seed, events))
	}
}
