package faulttest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/tasks"
	"millrace/internal/testbed"
)

// The kinds of fault.
const (
	kill, freeze             = "kill", "freeze"
	reset, blackHole         = "reset the links of", "black-hole the links of"
	resetRoutes, routeHole   = "reset the routes of", "black-hole the routes of"
	powerCut, totalPowerCut  = "cut the power of", "cut the power of every node:"
	failover                 = "fail over"
	exited                   = "saw a worker exit:"
	shortestFault, longFault = 200 * time.Millisecond, 7 * time.Second
)

var (
	serviceFaults = []string{kill, freeze, reset, blackHole}
	nodeFaults    = []string{kill, freeze, reset, blackHole, resetRoutes, routeHole, powerCut}
)

// Plan says how long to go on. The seed fixes each track's faults and pauses, but not how the tracks interleave.
type Plan struct {
	Seed uint64
	// Faults, unless 0, is how many to cause. Otherwise none begins after Duration.
	Faults   int
	Duration time.Duration
}

// track is a series of faults, one at a time. Tracks run at once.
type track struct {
	targets []*testbed.Process
	kinds   []string
	effect  Effect
	// rest is the longest pause before a fault.
	rest time.Duration
}

func (t *Trial) tracks() []track {
	tracks := []track{
		{t.NATS, slices.Concat(nodeFaults, []string{totalPowerCut}), BreaksFeed, 10 * time.Second},
		{[]*testbed.Process{t.API}, serviceFaults, Delays, 12 * time.Second},
		{t.Producers, serviceFaults, BreaksFeed, 2 * time.Second},
		{t.Schedulers, serviceFaults, Delays, 1 * time.Second},
		{t.Consumers, serviceFaults, Delays, 4 * time.Second},
	}
	if _, ok := t.Source.(testbed.FailsOver); ok {
		tracks = append(tracks, track{kinds: []string{failover}, rest: 6 * time.Second})
	}
	return tracks
}

// Disturb causes the plan's faults, and returns once each is mended. After every
// round it stops until the functions have caught up, and fails if they do not.
func (t *Trial) Disturb(ctx context.Context, plan Plan) error {
	const round = 30 * time.Second
	tracks, began, caused := t.tracks(), time.Now(), 0
	var counting sync.Mutex
	more := func(add int) bool {
		counting.Lock()
		defer counting.Unlock()
		if plan.Faults > 0 && caused >= plan.Faults || plan.Faults == 0 && time.Since(began) >= plan.Duration {
			return false
		}
		caused += add
		return true
	}
	for n := uint64(0); more(0); n++ {
		group, going := errgroup.WithContext(ctx)
		open, cancel := context.WithTimeout(going, round)
		for i, track := range tracks {
			// Little runs while NATS is choosing leaders, so it is spared in every other round.
			if n%2 == 1 && slices.Equal(track.targets, t.NATS) {
				continue
			}
			random := rand.New(rand.NewPCG(plan.Seed, n<<8|uint64(i)))
			group.Go(func() (err error) {
				for err == nil && tasks.Sleep(open, time.Duration(random.Int64N(int64(track.rest)))) == nil && more(1) {
					err = t.cause(going, track, random)
				}
				return err
			})
		}
		err := group.Wait()
		cancel()
		if t.Note("test", fmt.Sprint("faults so far: ", caused)); err == nil && more(0) {
			err = t.awaitRecovery(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Trial) awaitRecovery(ctx context.Context) error {
	var group errgroup.Group
	for _, function := range functions {
		group.Go(func() error {
			return persist(ctx, "wait for "+function+" after a round", func(ctx context.Context) error { return t.wait(ctx, function) })
		})
	}
	return group.Wait()
}

func (t *Trial) cause(ctx context.Context, track track, random *rand.Rand) (err error) {
	f := &Fault{Kind: track.kinds[random.IntN(len(track.kinds))], Effect: track.effect}
	// Most faults are short, and some outlast a lease or an election.
	lasts := shortestFault + time.Duration(random.Float64()*random.Float64()*float64(longFault))
	if f.Kind == failover {
		return t.failOver(ctx, f, random.Uint64(), lasts/2)
	}
	target := track.targets[random.IntN(len(track.targets))]
	if f.Target = target.Name; !target.Running() {
		return errors.New(target.Name + " has exited by itself")
	}
	if slices.Contains(t.Consumers, target) {
		f.Effect = map[string]Effect{kill: KillsWorkers, freeze: FreezesWorkers}[f.Kind]
	}
	switch f.Kind {
	case kill:
		err = t.record(f, func() error { target.Kill(); return nil })
		time.Sleep(lasts)
		err = errors.Join(err, target.Start())
	case powerCut:
		err = t.cutPower(f, lasts, target)
	case totalPowerCut:
		f.Target, f.Effect = "NATS", RewindsNATS
		err = t.cutPower(f, lasts, t.NATS...)
	default:
		err = t.record(f, func() error {
			defer interrupt(target, f.Kind)()
			return tasks.Sleep(ctx, lasts)
		})
	}
	if err == nil && slices.Contains(t.NATS, target) {
		// Raft promises nothing if a second node fails before one that has lost writes is whole again.
		err = persist(ctx, "mend NATS", t.AwaitNATS)
	}
	return err
}

func interrupt(p *testbed.Process, kind string) (mend func()) {
	switch kind {
	case reset:
		return p.CutOff(testbed.Reset)
	case blackHole:
		return p.CutOff(testbed.BlackHole)
	case resetRoutes:
		return p.CutRoutes(testbed.Reset)
	case routeHole:
		return p.CutRoutes(testbed.BlackHole)
	}
	return p.Freeze()
}

// record adds a fault that lasts as long as act does.
func (t *Trial) record(f *Fault, act func() error) error {
	t.Note("test", fmt.Sprint("begin: ", f.Kind, " ", f.Target))
	f.Began = now()
	err := act()
	f.Ended = now()
	t.Note("test", fmt.Sprint("end: ", f.Kind, " ", f.Target))
	t.with(func(h *History) { h.Faults = append(h.Faults, f) })
	return err
}

func (t *Trial) cutPower(f *Fault, unsynced time.Duration, nodes ...*testbed.Process) error {
	if f.Since = now(); len(nodes) == len(t.NATS) {
		f.Effect = RewindsNATS
	}
	cut, err := t.SaveStores(nodes...)
	if err != nil {
		return err
	}
	time.Sleep(unsynced)
	err = t.record(f, cut)
	for _, node := range nodes {
		err = errors.Join(err, node.Start())
	}
	return err
}

func (t *Trial) failOver(ctx context.Context, f *Fault, choice uint64, unreplicated time.Duration) error {
	kept := map[string]int{}
	t.writing.Lock()
	f.Target, f.Effect, f.Since = "the source", RewindsSource, now()
	affected, failOver, err := t.Source.(testbed.FailsOver).StopReplicating(ctx, t.src, choice)
	t.with(func(h *History) {
		for key, story := range h.Keys {
			kept[key] = len(story.Writes)
		}
	})
	t.writing.Unlock()
	if f.Affects = affected; err != nil {
		return err
	}
	time.Sleep(unreplicated)

	t.writing.Lock()
	defer t.writing.Unlock()
	// A write in the same millisecond could not be told to come before or after.
	time.Sleep(time.Millisecond)
	err = t.record(f, failOver)
	t.with(func(h *History) {
		for key, story := range h.Keys {
			for i := kept[key]; i < len(story.Writes) && affected(key); i++ {
				story.Writes[i].Lost = f.Began
			}
		}
	})
	return err
}
