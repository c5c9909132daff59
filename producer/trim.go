package producer

import (
	"context"
	"time"

	"millrace/internal/eventlog"
	"millrace/internal/storage"
	"millrace/internal/tasks"
	"millrace/schema"
)

// Retention is how much of a log, and of a catch-up, is kept.
type Retention struct {
	// Window is how long a frame stays after it was stored, or until every function has read it.
	Window time.Duration
	// MaxBytes bounds each log. Past it the oldest frames go, read or not, unless they are a journal's.
	MaxBytes uint64
	// QueueBytes, if set, may lower eventlog.QueueBytes at any time.
	QueueBytes func() int
	// Crowded, if set, reports whether storage as a whole has no room for unread frames.
	Crowded func() bool
	// SnapshotLife, if set, is how long a copy reads documents from one snapshot.
	SnapshotLife time.Duration
}

// DefaultRetention keeps a day's frames, in up to 4 GiB a log.
var DefaultRetention = Retention{Window: 24 * time.Hour, MaxBytes: 4 << 30}

func (r Retention) queueBytes() int {
	if r.QueueBytes == nil {
		return eventlog.QueueBytes
	}
	return r.QueueBytes()
}

// A log that is growing has its size checked every sizeCheckEvery.
const sizeCheckEvery = 500 * time.Millisecond

// A fitter keeps a log to its size. With again it asks for another call, even if nothing more is written.
type fitter func(context.Context, storage.Log) (again bool, err error)

func (p *Producer) fit(ctx context.Context, stored storage.Log) (bool, error) {
	_, err := stored.Fit(ctx, p.Retention.MaxBytes)
	return false, err
}

func (p *Producer) keepTrimmed(ctx context.Context, log schema.Log, writers []*writer, fit fitter) {
	warn := tasks.Warn(p.Logger, "trimming the log of "+log.Source.String())
	stored := storage.Log{Log: log, JetStream: p.JetStream, Catalog: p.Catalog}
	var ageCheckAt time.Time
	var checked uint64
	var again bool
	for tasks.Tick(ctx, sizeCheckEvery) == nil {
		var err error
		var written uint64
		for _, w := range writers {
			written += w.head().Seq
		}
		now := time.Now()
		if now.After(ageCheckAt) {
			ageCheckAt, checked = now.Add(min(p.Retention.Window/10, time.Minute)), 0
			err = stored.Expire(ctx, now.Add(-p.Retention.Window))
		}
		if err == nil && (again || written != checked) {
			again, err = fit(ctx, stored)
		}
		if err == nil {
			checked = written
		} else if ctx.Err() == nil {
			warn(err)
		}
	}
}
