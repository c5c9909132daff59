package deployment

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// defaultStallAfter is how long a lane may stand still, for no known reason, while its source has changes for it.
	defaultStallAfter = 30 * time.Second
	// Each source is asked for its last changes looksPerStall times in that time.
	looksPerStall = 6
	// backfillPatience multiplies it for a catch-up that has been sent nothing: a source may scan for long before it does.
	backfillPatience = 20
	// atOnce bounds the questions that are put together.
	atOnce = 16
)

// laneView is a lane's checkpoint, and what is known of why it is not moving.
type laneView struct {
	schema.LaneRecord
	// held is when it last had a live owner.
	held time.Time
	// owed is since when it has stood behind the source with no reason given, or zero.
	owed time.Time
	// waitsFor is found once that has lasted.
	waitsFor holdup
}

type holdup int

const (
	nothing holdup = iota
	// theProducer has not put the changes in the log, and theBackfill none in the catch-up queue.
	theProducer
	theBackfill
	theWorker
	// theLog cannot be read.
	theLog
)

// SetStallAfter replaces the 30 seconds after which a lane that stands still counts as stalled.
func (m *Manager) SetStallAfter(d time.Duration) { m.health.locked(func() { m.health.stallAfter = d }) }

func (h *monitor) patience() time.Duration { return cmp.Or(h.stallAfter, defaultStallAfter) }

func (l *laneView) excuse() { l.owed, l.waitsFor = time.Time{}, nothing }

func (h *monitor) noteLane(entry *catalog.Entry[schema.LaneRecord]) {
	d, rest := h.deploymentAt(entry.Key)
	number, _ := strconv.Atoi(rest)
	if entry.Deleted {
		delete(d.lanes, number)
		return
	}
	l, now := cmp.Or(d.lanes[number], &laneView{}), entry.Value
	if now.Read != l.Read || !slices.Equal(now.Positions, l.Positions) {
		d.moved = time.Now()
		l.excuse()
	}
	l.LaneRecord, d.lanes[number] = now, l
}

// review notes, once a second, which lanes are held and which have a reason to stand still.
func (h *monitor) review(f *functionView) {
	d, _ := h.deploymentAt(f.record.Deployment.ID)
	explained := f.record.State != schema.Deployed || len(h.reported(&f.record, d))+len(h.absentServices()) > 0
	// A function's catch-ups share a connection, so one slow lane holds up the others.
	anyBusy := !h.lasted(h.patience()/2, d.moved)
	for _, worker := range d.workers {
		anyBusy = anyBusy || len(worker.value.Occupied) > 0
	}
	for number, l := range d.lanes {
		owner, held := d.workers[l.Owner]
		if held {
			l.held = h.heard
		}
		if explained || slices.Contains(owner.value.Occupied, number) || l.CatchUp != nil && anyBusy {
			l.excuse()
		}
	}
}

// sourceView keeps an idle source down to one question a look.
type sourceView struct {
	log         schema.Log
	highs, last []uint64
	deployments []string
}

// watchSources finds the lanes that stand still although their source has changes for them.
func (m *Manager) watchSources(ctx context.Context) error {
	h, sources := &m.health, map[string]*sourceView{}
	for looked := time.Now(); tasks.Sleep(ctx, time.Second) == nil; {
		var due bool
		h.locked(func() {
			if due = time.Since(looked) >= h.patience()/looksPerStall; due {
				sources = h.sourcesInUse(sources)
			}
		})
		if !due {
			continue
		}
		var group errgroup.Group
		group.SetLimit(atOnce)
		for _, s := range sources {
			group.Go(func() error {
				m.lookAt(ctx, s)
				return nil
			})
		}
		looked = time.Now()
		_ = group.Wait()
	}
	return context.Cause(ctx)
}

func (h *monitor) sourcesInUse(before map[string]*sourceView) map[string]*sourceView {
	sources := map[string]*sourceView{}
	for _, f := range h.functions {
		if f.record.State != schema.Deployed {
			continue
		}
		log := *f.record.Deployment.Log
		if sources[log.ID] == nil {
			sources[log.ID] = cmp.Or(before[log.ID], &sourceView{log: log})
			sources[log.ID].deployments = nil
		}
		sources[log.ID].deployments = append(sources[log.ID].deployments, f.record.Deployment.ID)
	}
	return sources
}

func (m *Manager) lookAt(ctx context.Context, s *sourceView) {
	// A source that does not answer is the producer's to report.
	if s.refresh(ctx, m.Store) != nil {
		s.highs, s.last = nil, make([]uint64, s.log.Partitions)
	}
	h, overdue := &m.health, map[*laneView]laneView{}
	h.locked(func() {
		for _, id := range s.deployments {
			d, _ := h.deploymentAt(id)
			for _, l := range d.lanes {
				switch {
				case len(s.behind(&l.LaneRecord)) == 0:
					l.excuse()
				case l.owed.IsZero():
					l.owed = time.Now()
				case h.lasted(h.patience(), l.owed):
					overdue[l] = *l
				}
			}
		}
	})
	for l, was := range overdue {
		waitsFor := m.holdupOf(ctx, s, &was.LaneRecord)
		h.locked(func() {
			if l.owed.Equal(was.owed) {
				l.waitsFor = waitsFor
			}
		})
	}
}

func (s *sourceView) refresh(ctx context.Context, stores store.Store) error {
	source, err := store.SourceOf(ctx, stores, s.log)
	if err != nil {
		return err
	}
	highs, err := source.HighSeqs(ctx)
	if err == nil && !slices.Equal(highs, s.highs) {
		s.highs = highs
		s.last, err = source.LastChanges(ctx)
	}
	return err
}

// behind returns the slots of a lane for which the source has later changes.
func (s *sourceView) behind(lane *schema.LaneRecord) (slots []int) {
	for slot, partition := range s.log.PartitionsOf(lane.Lane) {
		if lane.Positions[slot].Seq < s.last[partition] {
			slots = append(slots, slot)
		}
	}
	return slots
}

// holdupOf blames the worker if anything that the lane lacks is there to be read.
func (m *Manager) holdupOf(ctx context.Context, s *sourceView, lane *schema.LaneRecord) holdup {
	if lane.CatchUp != nil {
		switch queue, err := eventlog.Queue(m.JetStream, lane.Deployment, lane.Lane).State(ctx); {
		case err != nil:
			return theLog
		case queue.Msgs == 0:
			return theBackfill
		}
		return theWorker
	}
	ends, err := eventlog.Ends(ctx, m.JetStream, m.Catalog, s.log, lane.Lane)
	switch {
	case err != nil:
		return theLog
	case slices.ContainsFunc(s.behind(lane), func(slot int) bool { return ends[slot].Position.Seq > lane.Positions[slot].Seq }):
		return theWorker
	}
	return theProducer
}
