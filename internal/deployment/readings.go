package deployment

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/schema"
)

// Readings are the whole server's figures at one moment. What could not be measured is nil or absent, never zero.
type Readings struct {
	// Outage means that JetStream is not working. Only Findings are known then.
	Outage    bool
	Findings  schema.Findings
	Services  map[schema.Service]int
	Functions []*FunctionReadings
	// Sources say, by keyspace, whether each one in use has answered.
	Sources map[string]bool
	Storage *wire.Storage
}

// FunctionReadings are one function's figures.
type FunctionReadings struct {
	Name   string
	Record schema.FunctionRecord
	// Lanes has every lane or none, and Counters is their sum.
	Lanes    []schema.LaneRecord
	Counters schema.Counters
	Workers  map[string]schema.Heartbeat
	// Backlog is in events. Lag is how long the oldest has waited, at least.
	Backlog       *uint64
	Lag           *time.Duration
	DeadLetters   *int
	PendingTimers *int
	Timers        *schema.TimerStats
}

// Meter takes Readings. Most come from the monitor's memory; the rest take a few requests for each log and function.
type Meter struct {
	Manager *Manager
	// Patience bounds a reading, whatever is down.
	Patience time.Duration

	mu    sync.Mutex
	last  *Readings
	taken time.Time
	// waits are by deployment, and then by lane.
	waits map[string]map[int]wait
}

// Read gives callers who overlap the same readings, which they must not change.
func (m *Meter) Read() *Readings {
	asked := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.last == nil || m.taken.Before(asked) {
		ctx, cancel := context.WithTimeout(context.Background(), m.Patience)
		defer cancel()
		m.last = m.take(ctx)
		m.taken = time.Now()
	}
	return m.last
}

func (m *Meter) take(ctx context.Context) *Readings {
	r := &Readings{Findings: m.Manager.DiagnoseAll(), Outage: m.Manager.Outage() != nil}
	if r.Outage {
		return r
	}
	m.Manager.health.locked(func() { m.Manager.health.copyTo(r) })
	var parts sync.WaitGroup
	parts.Go(func() { m.readLags(ctx, r) })
	parts.Go(func() { m.readStorage(ctx, r) })
	parts.Go(func() { m.readTimers(ctx, r) })
	parts.Wait()
	return r
}

func (h *monitor) copyTo(r *Readings) {
	r.Services = map[schema.Service]int{}
	for _, service := range []schema.Service{schema.Producer, schema.Consumer, schema.Scheduler, schema.Controller} {
		r.Services[service] = len(h.copiesOf(service))
	}
	for _, view := range h.functions {
		f := &FunctionReadings{Name: view.record.Function.PrintedName(), Record: view.record, Workers: map[string]schema.Heartbeat{}}
		r.Functions = append(r.Functions, f)
		deployment := f.Record.Deployment
		if deployment == nil || deployment.Log == nil || h.deployments[deployment.ID] == nil {
			continue
		}
		d := h.deployments[deployment.ID]
		for id, beat := range d.workers {
			f.Workers[id] = beat.value
		}
		// The sum of some lanes would look like a counter that has been reset.
		if len(d.lanes) == deployment.Log.Lanes {
			f.Counters = schema.Counters{}
			for _, number := range slices.Sorted(maps.Keys(d.lanes)) {
				f.Lanes = append(f.Lanes, d.lanes[number].LaneRecord)
				f.Counters.Add(d.lanes[number].Counters)
			}
		}
	}
	slices.SortFunc(r.Functions, func(a, b *FunctionReadings) int { return strings.Compare(a.Name, b.Name) })
}

func (m *Meter) readStorage(ctx context.Context, r *Readings) {
	usage, err := m.Manager.Storage.Usage(ctx)
	if err != nil {
		return
	}
	r.Storage = &usage
	sizes := map[string]uint64{}
	for _, function := range usage.Functions {
		sizes[function.Name] = function.DeadLetterBytes
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, f := range r.Functions {
		if sizes[f.Name] == 0 {
			f.DeadLetters = new(0)
			continue
		}
		group.Go(func() error {
			if count, err := m.Manager.CountDeadLetters(ctx, &f.Record); err == nil {
				f.DeadLetters = &count
			}
			return nil
		})
	}
	_ = group.Wait()
}

func (m *Meter) readTimers(ctx context.Context, r *Readings) {
	pending := make([]PendingTimers, len(r.Functions))
	for i, f := range r.Functions {
		pending[i] = m.Manager.CountTimers(ctx, &f.Record)
	}
	entries, err := m.Manager.Catalog.TimerStats().List(ctx, catalog.All)
	stats := map[string]schema.TimerStats{}
	for _, entry := range entries {
		stats[entry.Key] = entry.Value
	}
	for i, f := range r.Functions {
		if pending[i] == nil {
			continue
		}
		if f.PendingTimers = pending[i](); err == nil {
			f.Timers = new(stats[f.Record.Deployment.ID])
		}
	}
}
