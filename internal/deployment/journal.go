package deployment

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"millrace/internal/eventlog"
	"millrace/internal/journal"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

// joinJournal returns once the journal takes the changes of a log that has its record.
func (m *Manager) joinJournal(ctx context.Context, log schema.Log) error {
	if !log.Journaled {
		return nil
	}
	kept, err := journal.Keep(ctx, m.Catalog, m.Store, log.Source.Bucket)
	if err == nil {
		_, err = kept.Identity(log.Source)
	}
	return err
}

// leaveJournal is for a log that nobody reads. A database that is gone, or was never usable, keeps nothing for it.
func (m *Manager) leaveJournal(ctx context.Context, log schema.Log) error {
	if !log.Journaled {
		return nil
	}
	_, err := journal.Keep(ctx, m.Catalog, m.Store, log.Source.Bucket)
	if errors.Is(err, store.ErrNoBucket) || errors.Is(err, store.ErrUnusable) {
		return nil
	}
	return err
}

// refuse ends a deploy whose source cannot be followed.
func (t *transition) refuse(ctx context.Context, cause error) error {
	if !errors.Is(cause, store.ErrUnusable) || t.record.Deployment.Releases > 0 {
		return cause
	}
	return t.update(ctx, func(record *schema.FunctionRecord) { record.State, record.Problem = schema.Undeploying, cause.Error() })
}

const (
	// advancePatience is how long a log may take to show that the rest of its journal is other tables'.
	advancePatience = 200 * time.Millisecond
	// bytesPerChange is a guess at what a change takes in a journal.
	bytesPerChange = 256
)

// journalBacklog counts the changes in the log after the checkpoints, and guesses at those that have yet to reach it.
func (m *Manager) journalBacklog(ctx context.Context, log schema.Log, lanes []schema.LaneRecord, present uint64) (uint64, error) {
	if err := m.JetStream.Conn().Publish(schema.AdvanceSubject(log.ID), nil); err != nil {
		return 0, err
	}
	var backlog atomic.Uint64
	deadline := time.Now().Add(advancePatience)
	err := eachLane(ctx, schema.Log{Lanes: len(lanes)}, func(ctx context.Context, i int) error {
		var end schema.Position
		err := tasks.Poll(ctx, func() (bool, error) {
			ends, err := eventlog.Ends(ctx, m.JetStream, m.Catalog, log, lanes[i].Lane)
			if err == nil {
				end = ends[0].Position
			}
			return end.Seq >= present || time.Now().After(deadline), err
		})
		at := lanes[i].Positions[0]
		if err != nil {
			return err
		} else if at.Seq == 0 || at.Copy != "" {
			backlog.Add(1)
		}
		if from := max(end.Seq, at.Seq); from < present {
			backlog.Add((present-from)/bytesPerChange/uint64(log.Lanes) + 1)
		}
		if at.Seq == 0 || !at.Before(end) {
			return nil
		}
		read, err := eventlog.Lane(m.JetStream, log, lanes[i].Lane).CountUpTo(ctx, at)
		backlog.Add(end.Count - min(end.Count, read))
		return err
	})
	return backlog.Load(), err
}
