// Package backup copies what JetStream holds and no source can give again, and puts it back.
// It never talks to a store, so it works while one is down, and cannot touch a timer.
package backup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"millrace/internal/catalog"
	"millrace/internal/deadletter"
	"millrace/internal/eventlog"
	"millrace/internal/tasks"
	"millrace/schema"
)

// deployPatience is how long a backup waits for a deploy to store its first positions.
const deployPatience = 5 * time.Second

// Snapshot is the functions of one moment, each with checkpoints that it stored as that definition and in that state.
type Snapshot struct {
	js      jetstream.JetStream
	catalog *catalog.Catalog
	// functions are by key, and logs by id.
	functions map[string]saved
	logs      map[string]*schema.BackupLog
	records   []schema.BackupRecord
}

type saved struct {
	schema.BackupFunction
	revision uint64
}

// Take reads everything but the dead letters. It reads a function again if that changed meanwhile.
func Take(ctx context.Context, js jetstream.JetStream, c *catalog.Catalog) (*Snapshot, error) {
	s := &Snapshot{js: js, catalog: c, logs: map[string]*schema.BackupLog{}}
	began := time.Now()
	err := tasks.Poll(ctx, func() (settled bool, err error) {
		entries, err := c.Functions.List(ctx, catalog.All)
		if err != nil {
			return false, err
		}
		before := s.functions
		s.functions, settled = map[string]saved{}, before != nil && len(before) == len(entries)
		for _, entry := range entries {
			f, known := before[entry.Key]
			if !known || f.revision != entry.Revision {
				settled = false
				if f, err = s.read(ctx, entry); err != nil {
					// A transition may have taken its lanes or its log away.
					if now, _ := c.Functions.Get(ctx, entry.Key); now.Revision == entry.Revision {
						return false, fmt.Errorf("back up function %s: %w", entry.Value.Function.PrintedName(), err)
					}
					continue
				}
			}
			s.functions[entry.Key] = f
			settled = settled && (!lacksPositions(&f.Record) || time.Since(began) > deployPatience)
		}
		return settled, nil
	})
	if err != nil {
		return nil, err
	}
	owners := map[string]bool{}
	for _, f := range s.functions {
		if d := f.Record.Deployment; d != nil && d.Log != nil {
			owners[d.ID], owners[d.Log.ID] = true, true
		}
	}
	maps.DeleteFunc(s.logs, func(id string, _ *schema.BackupLog) bool { return !owners[id] })
	s.records, err = c.OtherRecords(ctx, owners)
	return s, err
}

func lacksPositions(record *schema.FunctionRecord) bool {
	return record.State == schema.Deploying && record.Deployment.Log == nil
}

func (s *Snapshot) read(ctx context.Context, entry catalog.Entry[schema.FunctionRecord]) (saved, error) {
	f, deployment := saved{schema.BackupFunction{Record: entry.Value}, entry.Revision}, entry.Value.Deployment
	if f.Record.State == schema.Undeploying {
		// Its lanes and log may be partly gone. The restored undeploy has only timers to remove.
		deployment.Log = nil
	}
	if deployment == nil || deployment.Log == nil {
		return f, nil
	}
	lanes, err := s.catalog.Lanes.List(ctx, catalog.Under(deployment.ID))
	if err != nil {
		return f, err
	} else if len(lanes) != deployment.Log.Lanes {
		return f, fmt.Errorf("only %d of its %d checkpoints exist: undeploy it and deploy it again", len(lanes), deployment.Log.Lanes)
	}
	for _, lane := range lanes {
		f.Lanes = append(f.Lanes, lane.Value)
	}
	slices.SortFunc(f.Lanes, func(a, b schema.LaneRecord) int { return cmp.Compare(a.Lane, b.Lane) })
	return f, s.readLog(ctx, *deployment.Log)
}

func (s *Snapshot) readLog(ctx context.Context, log schema.Log) error {
	if s.logs[log.ID] != nil {
		return nil
	}
	entries, err := s.catalog.Logs.List(ctx, catalog.All)
	at := slices.IndexFunc(entries, func(entry catalog.Entry[schema.LogRecord]) bool { return entry.Value.ID == log.ID })
	if at < 0 {
		return cmp.Or(err, fmt.Errorf("the log of %s is missing", log.Source))
	}
	saved := &schema.BackupLog{Key: entries[at].Key, Record: entries[at].Value, Ends: make([]schema.Floor, log.Lanes)}
	var group errgroup.Group
	for lane := range log.Lanes {
		group.Go(func() error {
			ends, err := eventlog.Ends(ctx, s.js, s.catalog, log, lane)
			for _, end := range ends {
				saved.Ends[lane] = append(saved.Ends[lane], end.Position)
			}
			return err
		})
	}
	if err = group.Wait(); err == nil {
		s.logs[log.ID] = saved
	}
	return err
}

// Write writes the snapshot, and then the dead letters as they are now. A letter is stored before the
// checkpoint that passes its event, so in this order every failed event has its letter, or runs again.
func (s *Snapshot) Write(ctx context.Context, to io.Writer) error {
	w, err := schema.NewBackupWriter(to)
	if err != nil {
		return err
	}
	var lines []schema.BackupLine
	for i := range s.records {
		lines = append(lines, schema.BackupLine{Record: &s.records[i]})
	}
	for _, log := range s.logs {
		lines = append(lines, schema.BackupLine{Log: log})
	}
	for _, f := range s.functions {
		lines = append(lines, schema.BackupLine{Function: &f.BackupFunction})
	}
	for _, line := range lines {
		if err := w.Write(line); err != nil {
			return err
		}
	}
	for _, f := range s.functions {
		err := deadletter.Open(s.js, f.Record.ID).Export(ctx, func(letter *schema.DeadLetter) error {
			return w.Write(schema.BackupLine{Letter: &schema.BackupLetter{Function: f.Record.ID, Letter: *letter}})
		})
		if err != nil {
			return fmt.Errorf("back up function %s: %w", f.Record.Function.PrintedName(), err)
		}
	}
	return w.Finish()
}
