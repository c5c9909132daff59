package producer

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"millrace/internal/catalog"
	"millrace/internal/storage"
	"millrace/schema"
)

// stuckAfter keeps a function that is making room, a checkpoint at a time, from being held.
const stuckAfter = 3 * time.Second

// overshoot is how far a log may grow past its limit, which it must pass to be trimmed.
func overshoot(limit uint64) uint64 { return min(max(limit/4, 2<<20), 64<<20) }

// makeRoom makes the journal's reader wait for as long as the log is full of unread frames.
func (s *journalSink) makeRoom(ctx context.Context, stored storage.Log) (again bool, err error) {
	limit := s.Retention.MaxBytes
	if s.Retention.Crowded != nil && s.Retention.Crowded() {
		limit = min(limit, storage.KeptUnread)
	}
	size, err := stored.Fit(ctx, limit)
	if err != nil {
		return true, err
	}
	// Every log of the journal waits, so each shows the trouble, as a part that is this log's.
	part := slices.Index(s.logs, s.log)
	if size <= limit {
		s.fullSince = time.Time{}
		s.room.Store(int64(min(limit-size, math.MaxInt64/2) + overshoot(limit)))
		s.looked.Raise()
		for _, job := range s.jobs {
			job.PartWorking(part)
		}
		return false, nil
	}
	if s.room.Store(0); s.fullSince.IsZero() {
		s.fullSince = time.Now()
	}
	readers, err := s.Catalog.Readers(ctx, s.log)
	if len(readers) == 0 {
		return true, err
	}
	last := slices.MinFunc(readers, catalog.Reader.Compare)
	name := last.Function.PrintedName()
	unread, allowed := s.journal.Unread()
	if unread > allowed && time.Since(s.fullSince) >= stuckAfter {
		s.fullSince = time.Now()
		reason := fmt.Sprintf("it fell so far behind that the database had to keep more WAL than max_retained_wal (%s), so its unread changes were dropped", humanize.IBytes(allowed))
		s.Logger.Error("holding a function", "function", name, "reason", reason)
		return true, s.Catalog.Hold(ctx, s.log.ID, last.Deployment.ID, schema.Hold{Reason: reason})
	}
	for _, job := range s.jobs {
		job.FailPart(part, fmt.Errorf("the log of %s is full of changes that function %s has not read, so the database keeps its WAL; past %s, %s is held and its changes dropped",
			s.log.Source, name, humanize.IBytes(allowed), name))
	}
	return true, nil
}
