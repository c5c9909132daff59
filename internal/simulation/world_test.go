package simulation

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"millrace/schema"
)

var keys = []string{"A", "B", "C"}

// settleSteps is far more than any run that comes to rest needs.
const settleSteps = 5000

// world is everything in one run.
type world struct {
	scheduler
	evidence
	// random is nil in a script, where nothing is left to chance.
	random *rand.Rand

	handler      *handler
	fromNow      bool
	messageLimit int
	losesReplies bool
	// snapshotEnds are seqnos, ascending, at which a script ends snapshots.
	snapshotEnds []uint64

	source vBucket
	// drops counts the times that every DCP stream was cut.
	drops int

	log    messages
	floor  entry[schema.Position]
	record entry[record]
	// queue is nil while there is none.
	queue    *messages
	catchUps int

	deployed                  bool
	producer, trimmer, worker *process
	live                      *writer
	lane                      *lane

	// trace is nil unless the run is being recorded.
	trace   *strings.Builder
	failure string
}

func newWorld(h *handler, fromNow bool) *world {
	w := &world{handler: h, fromNow: fromNow, messageLimit: 1 << 20}
	w.copies, w.repaired, w.stepsBack = map[string]*version{}, map[string]bool{}, map[string]int{}
	w.source.failovers = schema.FailoverLog{{History: 1}}
	w.start(deploying, w.deploy)
	w.start(replicating, func() {
		for {
			w.await(func() bool { return w.source.replicated < w.source.high() })
			w.source.replicated = w.between(w.source.replicated+1, w.source.high())
			w.tracef("replicated up to %d", w.source.replicated)
		}
	})
	return w
}

// entry is a catalog value. A power cut can take it back to any that it had since the last sync.
type entry[T any] struct{ unsynced []T }

func (e *entry[T]) create(value T) { e.unsynced = []T{value} }
func (e *entry[T]) set(value T)    { e.unsynced = append(e.unsynced, value) }
func (e *entry[T]) sync()          { e.unsynced = e.unsynced[max(len(e.unsynced)-1, 0):] }

func (e *entry[T]) get() (value T) {
	if len(e.unsynced) > 0 {
		value = e.unsynced[len(e.unsynced)-1]
	}
	return value
}

func (e *entry[T]) cut(w *world) {
	if len(e.unsynced) > 0 {
		e.unsynced = e.unsynced[:w.between(1, uint64(len(e.unsynced)))]
	}
}

// oneIn is false in a script.
func (w *world) oneIn(n int) bool { return w.random != nil && w.random.IntN(n) == 0 }

// between includes both bounds, and is the higher in a script.
func (w *world) between(low, high uint64) uint64 {
	if w.random == nil {
		return high
	}
	return low + w.random.Uint64N(high-low+1)
}

// weights says how likely each role is to be stepped. At zero it stalls.
type weights [roles]int

func only(chosen ...role) (each weights) {
	for _, r := range chosen {
		each[r] = 1
	}
	return each
}

var everyone = only(deploying, streaming, publishing, trimming, catchingUp, reading, handling, checkpointing, replicating)

// stepOne reports false if no process of those roles can go on. A script steps the youngest that can.
func (w *world) stepOne(each weights) bool {
	var chosen *process
	total := 0
	for _, p := range w.processes {
		if weight := each[p.role]; weight > 0 && p.runnable() {
			if total += weight; w.random == nil || w.random.IntN(total) < weight {
				chosen = p
			}
		}
	}
	if chosen != nil {
		w.step(chosen)
	}
	return chosen != nil
}

// runToRest steps those roles until none can go on.
func (w *world) runToRest(each weights) {
	for steps := 0; w.failure == "" && w.stepOne(each); steps++ {
		if steps == settleSteps {
			w.fail("the function loops, or never settles")
		}
	}
}

// finish ends the faults, lets everything come to rest and checks the outcome.
func (w *world) finish() {
	w.tracef("no more faults")
	w.runToRest(everyone)
	w.startWorker()
	w.runToRest(everyone)
	w.checkAtRest()
	w.killAll()
}

// fail keeps the first failure.
func (w *world) fail(format string, args ...any) {
	if w.failure == "" {
		w.failure = fmt.Sprintf(format, args...)
	}
}

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil && w.failure == "" {
		fmt.Fprintf(w.trace, format+"\n", args...)
	}
}

func (w *world) traceFrame(catchUp int, seq uint64, frame *schema.Frame) {
	if w.trace == nil {
		return
	}
	name := "log"
	if catchUp != 0 {
		name = fmt.Sprint("catch-up ", catchUp)
	}
	var versions []*version
	for _, change := range frame.Changes {
		versions = append(versions, w.source.byCAS(change.CAS))
	}
	w.tracef("%s message %d: %v to %v %v", name, seq, frame.From, frame.To, versions)
}
