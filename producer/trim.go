package producer

import (
	"context"
	"errors"
	"math"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/tasks"
	"millrace/schema"
)

// Retention is how much of a log is kept.
type Retention struct {
	// Window is how long a frame stays after it was stored, or until every function has read it.
	Window time.Duration
	// MaxBytes bounds each log. Past it the oldest frames go, read or not.
	MaxBytes uint64
}

// DefaultRetention keeps a day's frames, in up to 4 GiB a log.
var DefaultRetention = Retention{Window: 24 * time.Hour, MaxBytes: 4 << 30}

const (
	// A lane that is growing has its size checked every sizeCheckEvery.
	sizeCheckEvery = 500 * time.Millisecond
	// Every lane has its age checked once in ageCheckRounds size checks.
	ageCheckRounds = 120
)

func (p *Producer) keepTrimmed(ctx context.Context, log schema.Log, writers []*writer) {
	warn := tasks.Warn(p.Logger, "trimming the log of "+log.Source.String())
	checkedAt := make([]uint64, log.Lanes)
	for round := 0; tasks.Sleep(ctx, sizeCheckEvery) == nil; round++ {
		for lane := range log.Lanes {
			var end uint64
			for _, partition := range log.PartitionsOf(lane) {
				end = max(end, writers[partition].head().Seq)
			}
			checkAge := round%ageCheckRounds == 0
			if end == checkedAt[lane] && !checkAge {
				continue
			}
			trimmed, err := p.trim(ctx, log, lane, checkAge)
			if err != nil && ctx.Err() == nil {
				warn(err)
			} else if !trimmed {
				checkedAt[lane] = end
			}
		}
	}
}

// trim drops a lane's oldest frames. A function that had not read them finds a gap and catches up.
func (p *Producer) trim(ctx context.Context, log schema.Log, lane int, checkAge bool) (bool, error) {
	stream := eventlog.Lane(p.JetStream, log, lane)
	state, err := stream.State(ctx)
	if err != nil || state.Msgs == 0 {
		return false, err
	}
	var upTo uint64
	if oldest := time.Now().Add(-p.Retention.Window); checkAge && state.FirstTime.Before(oldest) {
		read, err := p.readByAll(ctx, log, lane)
		if err != nil {
			return false, err
		}
		// The time bounds it too: a place's sequence number may since have been reused.
		if upTo, err = stream.LastBefore(ctx, time.Unix(0, min(oldest.UnixNano(), read.Time+1))); err != nil {
			return false, err
		}
		upTo = min(upTo, read.Seq)
	}
	if limit := p.Retention.MaxBytes / uint64(log.Lanes); state.Bytes > limit {
		// The last message stays: it shows a reader that is under way the hole before it.
		excess := float64(state.Bytes-limit*9/10) / float64(state.Bytes)
		upTo = max(upTo, min(state.FirstSeq+uint64(excess*float64(state.Msgs)), state.LastSeq-1))
	}
	if upTo < state.FirstSeq {
		return false, nil
	}
	return true, eventlog.TrimLane(ctx, p.JetStream, p.Catalog, log, lane, upTo)
}

// readByAll returns the last message of a lane that every function has checkpointed.
func (p *Producer) readByAll(ctx context.Context, log schema.Log, lane int) (schema.Place, error) {
	users, err := p.Catalog.Logs.Get(ctx, catalog.TextKey(log.Source.String()))
	if err != nil {
		return schema.Place{}, err
	}
	read := schema.Place{Seq: math.MaxUint64, Time: time.Now().UnixNano()}
	for _, deployment := range users.Value.Deployments {
		record, err := p.Catalog.Lanes.Get(ctx, catalog.LaneKey(deployment, lane))
		if err != nil && !errors.Is(err, catalog.ErrNotFound) {
			return schema.Place{}, err
		}
		read = schema.Place{Seq: min(read.Seq, record.Value.Read.Seq), Time: min(read.Time, record.Value.Read.Time)}
	}
	return read, nil
}
