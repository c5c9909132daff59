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
	// MaxBytes bounds each log. Past it the oldest frames go, read or not.
	MaxBytes uint64
	// QueueBytes, if set, may lower eventlog.QueueBytes at any time.
	QueueBytes func() int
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

func (p *Producer) keepTrimmed(ctx context.Context, log schema.Log, writers []*writer) {
	warn := tasks.Warn(p.Logger, "trimming the log of "+log.Source.String())
	stored := storage.Log{Log: log, JetStream: p.JetStream, Catalog: p.Catalog}
	var ageCheckAt time.Time
	var checked uint64
	for tasks.Sleep(ctx, sizeCheckEvery) == nil {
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
		if err == nil && written != checked {
			err = stored.Fit(ctx, p.Retention.MaxBytes)
		}
		if err == nil {
			checked = written
		} else if ctx.Err() == nil {
			warn(err)
		}
	}
}
