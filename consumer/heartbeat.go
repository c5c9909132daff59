package consumer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/internal/trouble"
	"millrace/schema"
)

const (
	beatEvery = 500 * time.Millisecond
	// lease ends before the heartbeat expires, and is counted from before it was sent.
	lease = catalog.HeartbeatLife - 500*time.Millisecond
)

var errLeaseLapsed = errors.New("could not renew the heartbeat in time, so other workers may hold its lanes")

// heartbeat keeps a worker's lease, and carries its health.
type heartbeat struct {
	catalog *catalog.Catalog
	job     assignment
	changed tasks.Signal
	// leasedUntil is counted from started, on the monotonic clock.
	started     time.Time
	leasedUntil atomic.Int64
	// limited is set whenever events wait for the concurrency cap, and cleared by each beat.
	limited  atomic.Bool
	activity activity
	timed    latencies

	mu       sync.Mutex
	lanes    int
	problems map[string]schema.Trouble
	fatal    error
}

func newHeartbeat(c *catalog.Catalog, job assignment) *heartbeat {
	return &heartbeat{catalog: c, job: job, changed: tasks.NewSignal(), started: time.Now(), problems: map[string]schema.Trouble{}}
}

// now is the time to give to leased.
func (h *heartbeat) now() time.Duration { return time.Since(h.started) }

// leased reads the clock's word, not a timer's: after a freeze, timers are late.
func (h *heartbeat) leased(now time.Duration) bool { return int64(now) < h.leasedUntil.Load() }

// run renews the lease until ctx ends or it lapses. A lapsed lease is never taken up again.
func (h *heartbeat) run(ctx context.Context) error {
	tick := time.NewTimer(tasks.UntilTick(beatEvery))
	defer tick.Stop()
	var err error
	for {
		select {
		case <-tick.C:
			tick.Reset(tasks.UntilTick(beatEvery))
		case <-h.changed:
		case <-ctx.Done():
			return nil
		}
		if !h.leased(h.now()) {
			return errors.Join(errLeaseLapsed, err)
		}
		err = h.renew(ctx)
	}
}

func (h *heartbeat) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lease/2)
	defer cancel()
	sent := h.now()
	err := h.catalog.Heartbeats.Put(ctx, catalog.WorkerKey(h.job.Deployment, h.job.Worker), h.health())
	if err == nil && (h.leasedUntil.Load() == 0 || h.leased(h.now())) {
		h.leasedUntil.Store(int64(sent + lease))
	}
	return err
}

func (h *heartbeat) health() schema.Heartbeat {
	activity, unfinished := h.activity.look()
	h.mu.Lock()
	defer h.mu.Unlock()
	beat := schema.Heartbeat{Deployment: h.job.Deployment, Worker: h.job.Worker, Run: h.job.Run,
		PID: os.Getpid(), Consumer: ParentName(), Deaths: h.job.Past.Deaths, Lanes: h.lanes, Limited: h.limited.Swap(false), Activity: activity,
		Latencies: h.timed.look()}
	for _, t := range h.problems {
		if t.Lanes == nil {
			t.Lanes = unfinished
		}
		beat.Troubles = append(beat.Troubles, t)
	}
	if beat.Troubles = trouble.Merge(beat.Troubles); h.fatal != nil {
		beat.Problem, beat.Fatal = h.fatal.Error(), true
	} else if len(beat.Troubles) > 0 {
		beat.Problem = beat.Troubles[0].Cause
	}
	return beat
}

// report sets the problem of one activity, or with nil clears it.
func (h *heartbeat) report(what string, err error) (changed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.problems[what].Cause
	if err == nil {
		delete(h.problems, what)
	} else {
		h.problems[what] = troubleOf(what, err)
	}
	return h.problems[what].Cause != before
}

// troubleOf takes a lane's name off the front of an activity's, so that lanes with one cause are told of together.
func troubleOf(what string, err error) schema.Trouble {
	var lane int
	if _, notALane := fmt.Sscanf(what, "lane %d", &lane); notALane != nil {
		return trouble.Of(what, err)
	}
	return trouble.Of(strings.Join(strings.Fields(what)[2:], " "), err, lane)
}

func (h *heartbeat) giveUp(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fatal = err
	h.changed.Raise()
}

func (h *heartbeat) countLanes(change int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lanes += change
	h.changed.Raise()
}

// followPeers calls share with the sorted ids of the live workers, this one among
// them, whenever they may have changed. Its own beats make that twice a second.
func (h *heartbeat) followPeers(ctx context.Context, failed func(error), share func(workers []string)) {
	_ = tasks.Retry(ctx, failed, func() error {
		thisRun := func(beat *schema.Heartbeat) bool { return beat.Run == h.job.Run }
		return h.catalog.Heartbeats.WatchLiving(ctx, catalog.WorkerKey(h.job.Deployment, ""), h.job.Worker, thisRun, share)
	})
}
