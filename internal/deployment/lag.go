package deployment

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/eventlog"
	"millrace/schema"
)

// wait is what is known of a lane that is behind its source, for as long as it stands at one place in the log.
type wait struct {
	read schema.Place
	// since is when the next frame was stored, or when the lane was first seen behind if that is earlier.
	// The second covers changes that are not in the log: those of a catch-up, or of a producer that is down.
	since time.Time
	// lookedUp means that no frame can make since earlier.
	lookedUp bool
}

// readLags asks every source at once, so that one which hangs costs the others nothing.
func (m *Meter) readLags(ctx context.Context, r *Readings) {
	readers, waits := map[string][]*FunctionReadings{}, map[string]map[int]wait{}
	for _, f := range r.Functions {
		if d := f.Record.Deployment; f.Lanes != nil {
			readers[d.Log.ID] = append(readers[d.Log.ID], f)
			if waits[d.ID] = m.waits[d.ID]; waits[d.ID] == nil {
				waits[d.ID] = map[int]wait{}
			}
		}
	}
	m.waits, r.Sources = waits, map[string]bool{}
	var mu sync.Mutex
	var sources sync.WaitGroup
	for _, functions := range readers {
		sources.Go(func() {
			log := *functions[0].Record.Deployment.Log
			answered := m.readLagsOf(ctx, log, functions)
			mu.Lock()
			defer mu.Unlock()
			others, shared := r.Sources[log.Source.String()]
			r.Sources[log.Source.String()] = answered && (others || !shared)
		})
	}
	sources.Wait()
}

func (m *Meter) readLagsOf(ctx context.Context, log schema.Log, functions []*FunctionReadings) (answered bool) {
	last, err := m.Manager.lastChanges(ctx, log)
	if err != nil {
		return false
	}
	// Functions often stand at the same place.
	var lookups once[[2]uint64, time.Time]
	next := func(lane *schema.LaneRecord) (time.Time, error) {
		return lookups.get([2]uint64{uint64(lane.Lane), lane.Read.Seq}, func() (time.Time, error) {
			return nextStored(ctx, eventlog.Lane(m.Manager.JetStream, log, lane.Lane), lane.Read.Seq)
		})
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, f := range functions {
		group.Go(func() error {
			backlogs, err := m.Manager.backlogs(ctx, log, last, f.Lanes)
			if err != nil {
				return nil
			}
			var behind []*schema.LaneRecord
			f.Backlog = new(uint64)
			for i, backlog := range backlogs {
				if backlog > 0 {
					behind, *f.Backlog = append(behind, &f.Lanes[i]), *f.Backlog+backlog
				} else {
					delete(m.waits[f.Record.Deployment.ID], f.Lanes[i].Lane)
				}
			}
			f.Lag = longestWait(behind, m.waits[f.Record.Deployment.ID], next)
			return nil
		})
	}
	_ = group.Wait()
	return true
}

// backlogs returns that of each lane.
func (m *Manager) backlogs(ctx context.Context, log schema.Log, last []uint64, lanes []schema.LaneRecord) ([]uint64, error) {
	if log.Journaled {
		return m.journalBacklogs(ctx, log, last[0], lanes)
	}
	backlogs := make([]uint64, len(lanes))
	for i, lane := range lanes {
		for slot, partition := range log.PartitionsOf(lane.Lane) {
			backlogs[i] += last[partition] - min(last[partition], lane.Positions[slot].Seq)
		}
	}
	return backlogs, nil
}

// longestWait looks in the log only for the lanes that could have waited longest: a frame is no older than the one before it.
func longestWait(behind []*schema.LaneRecord, waits map[int]wait, next func(*schema.LaneRecord) (time.Time, error)) *time.Duration {
	slices.SortFunc(behind, func(a, b *schema.LaneRecord) int { return cmp.Compare(a.Read.Time, b.Read.Time) })
	now := time.Now()
	oldest := now
	for _, lane := range behind {
		w, known := waits[lane.Lane]
		if !known || w.read != lane.Read {
			w = wait{read: lane.Read, since: now}
		}
		if !w.lookedUp && lane.Read.Time < oldest.UnixNano() {
			stored, err := next(lane)
			if err != nil {
				return nil
			} else if w.lookedUp = true; !stored.IsZero() && stored.Before(w.since) {
				w.since = stored
			}
		}
		if waits[lane.Lane] = w; w.since.Before(oldest) {
			oldest = w.since
		}
	}
	return new(now.Sub(oldest))
}

// nextStored returns when the first message after seq was stored, or zero if there is none.
func nextStored(ctx context.Context, stream eventlog.Stream, seq uint64) (time.Time, error) {
	switch state, err := stream.State(ctx); {
	case err != nil || state.LastSeq <= seq || state.Msgs == 0:
		return time.Time{}, err
	case state.FirstSeq > seq:
		return state.FirstTime, nil
	}
	return stream.TimeOf(ctx, seq+1)
}
