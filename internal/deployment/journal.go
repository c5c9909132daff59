package deployment

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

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

// journalBacklogs counts the changes in the log after each checkpoint, and guesses at those that have yet to reach it.
func (m *Manager) journalBacklogs(ctx context.Context, log schema.Log, present uint64, lanes []schema.LaneRecord) ([]uint64, error) {
	if err := m.JetStream.Conn().Publish(schema.AdvanceSubject(log.ID), nil); err != nil {
		return nil, err
	}
	backlogs, deadline := make([]uint64, len(lanes)), time.Now().Add(advancePatience)
	var group errgroup.Group
	for i, lane := range lanes {
		group.Go(func() (err error) {
			at := lane.Positions[0]
			end := at
			err = tasks.Poll(ctx, func() (bool, error) {
				if end.Seq >= present {
					return true, nil
				}
				ends, err := eventlog.Ends(ctx, m.JetStream, m.Catalog, log, lane.Lane)
				if err == nil && at.Before(ends[0].Position) {
					end = ends[0].Position
				}
				return time.Now().After(deadline), err
			})
			if err == nil && at.Count == 0 && end.Count > 0 {
				at.Count, err = eventlog.Lane(m.JetStream, log, lane.Lane).CountUpTo(ctx, at)
			}
			backlogs[i] = end.Count - min(end.Count, at.Count)
			if end.Seq < present && end.Seq > 0 {
				backlogs[i] += (present-end.Seq)/bytesPerChange/uint64(log.Lanes) + 1
			}
			if at.Seq == 0 || at.Copy != "" {
				backlogs[i]++
			}
			return err
		})
	}
	return backlogs, group.Wait()
}
