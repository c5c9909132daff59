package deployment

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/internal/trouble"
	"millrace/schema"
)

// monitor follows the catalog, so that a diagnosis asks nothing of JetStream or a source.
type monitor struct {
	mu sync.Mutex
	view
	// board is the controller's heartbeat, and failure why the catalog cannot be followed.
	board   *trouble.Board
	failure error
	// heard is when that heartbeat last came back, or else when listening began. Nobody is
	// judged absent past that time, nor before since, from when it has come back without a break.
	heard, since time.Time
	stallAfter   time.Duration
	// all is the last diagnosis of every function.
	all      schema.Findings
	allUntil time.Time
}

// view is what one set of watches has seen.
type view struct {
	functions   map[string]*functionView
	deployments map[string]*deploymentView
	services    map[string]beat[schema.ServiceHeartbeat]
}

type beat[T any] struct {
	value T
	at    time.Time
}

type functionView struct {
	record schema.FunctionRecord
	// began is when the record took on its state.
	began time.Time
}

type deploymentView struct {
	lanes   map[int]*laneView
	workers map[string]beat[schema.Heartbeat]
	// staffed is when it last had a worker, and moved when any lane last advanced.
	staffed, moved time.Time
	// deaths are the times of the last few, oldest first.
	deaths    []time.Time
	lastDeath string
}

// watchHealth follows the catalog and the sources until ctx ends.
func (m *Manager) watchHealth(ctx context.Context, board *trouble.Board) {
	h := &m.health
	h.locked(func() { h.board, h.heard, h.since = board, time.Now(), time.Now() })
	_ = tasks.Retry(ctx, func(err error) { h.locked(func() { h.failure = err }) }, func() error {
		h.locked(func() {
			h.view = view{map[string]*functionView{}, map[string]*deploymentView{}, map[string]beat[schema.ServiceHeartbeat]{}}
			h.since = time.Now()
		})
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return follow(ctx, h, m.Catalog.Functions, catalog.All, h.noteFunction) })
		group.Go(func() error { return follow(ctx, h, m.Catalog.Lanes, catalog.All, h.noteLane) })
		group.Go(func() error { return follow(ctx, h, m.Catalog.Heartbeats, catalog.All, h.noteWorker) })
		group.Go(func() error { return follow(ctx, h, m.Catalog.Services(), catalog.All, h.noteService) })
		group.Go(func() error { return follow(ctx, h, m.Catalog.Warnings, "*.death", h.noteDeath) })
		group.Go(func() error { return m.watchSources(ctx) })
		return group.Wait()
	})
}

func follow[T any](ctx context.Context, h *monitor, table catalog.Table[T], pattern string, note func(*catalog.Entry[T])) error {
	return table.Watch(ctx, pattern, func(entry *catalog.Entry[T]) {
		if entry != nil {
			h.locked(func() { note(entry) })
		}
	})
}

func (h *monitor) locked(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

// deploymentAt returns the deployment whose id begins a key, and the rest of the key.
func (h *monitor) deploymentAt(key string) (*deploymentView, string) {
	id, rest, _ := strings.Cut(key, ".")
	if h.deployments[id] == nil {
		h.deployments[id] = &deploymentView{lanes: map[int]*laneView{}, workers: map[string]beat[schema.Heartbeat]{}}
	}
	return h.deployments[id], rest
}

func (h *monitor) noteFunction(entry *catalog.Entry[schema.FunctionRecord]) {
	if entry.Deleted {
		delete(h.functions, entry.Key)
		return
	}
	f := &functionView{entry.Value, time.Now()}
	f.record.Function.Code = ""
	if before := h.functions[entry.Key]; before != nil && phase(&before.record) == phase(&f.record) {
		f.began = before.began
	}
	h.functions[entry.Key] = f
}

func (h *monitor) noteWorker(entry *catalog.Entry[schema.Heartbeat]) {
	d, worker := h.deploymentAt(entry.Key)
	if entry.Deleted {
		delete(d.workers, worker)
		return
	}
	d.staffed = time.Now()
	d.workers[worker] = beat[schema.Heartbeat]{entry.Value, d.staffed}
}

func (h *monitor) noteDeath(entry *catalog.Entry[schema.Warning]) {
	d, _ := h.deploymentAt(entry.Key)
	if d.lastDeath = entry.Value.Text; !entry.Deleted {
		d.deaths = append(d.deaths[max(len(d.deaths)+1-manyDeaths, 0):], time.Now())
	}
}

func (h *monitor) noteService(entry *catalog.Entry[schema.ServiceHeartbeat]) {
	now := time.Now()
	h.services[entry.Key] = beat[schema.ServiceHeartbeat]{entry.Value, now}
	if entry.Key != h.board.ID {
		return
	}
	if now.Sub(h.heard) > catalog.HeartbeatLife {
		h.since = now
	}
	h.heard, h.failure = now, nil
	// JetStream does not tell a watch that a heartbeat has expired.
	dropExpired(h.services)
	for id, d := range h.deployments {
		dropExpired(d.workers)
		if len(d.lanes)+len(d.workers) == 0 {
			delete(h.deployments, id)
		}
	}
	for _, f := range h.functions {
		if f.record.WantsWorkers() {
			h.review(f)
		}
	}
}

func dropExpired[T any](beats map[string]beat[T]) {
	maps.DeleteFunc(beats, func(_ string, b beat[T]) bool { return time.Since(b.at) > catalog.HeartbeatLife })
}

// lasted reports whether the monitor has been listening for a span since the latest of some times.
func (h *monitor) lasted(span time.Duration, from ...time.Time) bool {
	return h.heard.Sub(slices.MaxFunc(append(from, h.since), time.Time.Compare)) > span
}

// copiesOf returns the heartbeats of a service.
func (h *monitor) copiesOf(service schema.Service) (copies []schema.ServiceHeartbeat) {
	for _, b := range h.services {
		if b.value.Service == service {
			copies = append(copies, b.value)
		}
	}
	return copies
}
