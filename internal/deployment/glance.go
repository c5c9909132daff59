package deployment

import (
	"sync"
	"time"
)

const (
	// Measurements are reused for freshFor, or for restFactor times what they took, and never past staleAfter.
	freshFor, restFactor, staleAfter = time.Second, 5, 10 * time.Second
	// glancePatience is how long a caller waits for new ones.
	glancePatience = 250 * time.Millisecond
)

// Glancer takes Readings for many callers who poll. What the monitor knows is current. What must be
// measured is shared, so that its cost does not grow with the callers, and a source that hangs holds none up.
type Glancer struct {
	Meter *Meter

	mu sync.Mutex
	// measured is by function id.
	measured     map[string]*FunctionReadings
	taken, fresh time.Time
	// measuring is closed when the measurement under way has ended, and is nil between them.
	measuring chan struct{}
	began     time.Time
}

// Glance has no Findings of single functions, Sources or Storage.
func (g *Glancer) Glance() *Readings {
	m := g.Meter.Manager
	r := &Readings{Findings: m.Outage()}
	if r.Outage = r.Findings != nil; r.Outage {
		return r
	}
	measured := g.measurements()
	m.health.locked(func() { m.health.copyTo(r) })
	for _, finding := range m.DiagnoseAll() {
		if finding.Function == "" {
			r.Findings = append(r.Findings, finding)
		}
	}
	for _, f := range r.Functions {
		before := measured[f.Record.ID]
		if before == nil {
			continue
		}
		f.DeadLetters = before.DeadLetters
		if now, then := f.Record.Deployment, before.Record.Deployment; now != nil && then != nil && now.ID == then.ID {
			f.Backlog, f.Lag, f.PendingTimers, f.Timers = before.Backlog, before.Lag, before.PendingTimers, before.Timers
		}
	}
	return r
}

func (g *Glancer) measurements() map[string]*FunctionReadings {
	g.mu.Lock()
	if g.measuring == nil && time.Now().After(g.fresh) {
		g.measuring, g.began = make(chan struct{}), time.Now()
		go g.measure()
	}
	measuring, patience := g.measuring, glancePatience-time.Since(g.began)
	g.mu.Unlock()
	if measuring != nil {
		select {
		case <-measuring:
		case <-time.After(patience):
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.taken) > staleAfter {
		return nil
	}
	return g.measured
}

func (g *Glancer) measure() {
	measured := map[string]*FunctionReadings{}
	for _, f := range g.Meter.Read().Functions {
		measured[f.Record.ID] = f
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.measured, g.taken = measured, time.Now()
	g.fresh = g.began.Add(min(max(freshFor, restFactor*g.taken.Sub(g.began)), staleAfter/2))
	close(g.measuring)
	g.measuring = nil
}
