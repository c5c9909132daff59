package backup

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/internal/deadletter"
	"millrace/internal/lease"
	"millrace/internal/lifecycle"
	"millrace/schema"
)

// Restorer puts backups into one catalog.
type Restorer struct {
	JetStream jetstream.JetStream
	Catalog   *catalog.Catalog
	Functions *lifecycle.Service
}

// restore is one attempt. Dead letters are stored as they arrive, where nothing finds them
// until their function exists. All else waits in memory until the file has proved whole.
type restore struct {
	Restorer
	records   []schema.BackupRecord
	logs      []*schema.BackupLog
	functions []*schema.BackupFunction
	// letters are by the id of each function that is to be restored, and nil until admit has passed.
	letters map[string]*deadletter.Import
	filling *deadletter.Import
	result  wire.Restored
}

// Restore overwrites nothing. If it is cut short, another call with the same backup does the rest.
func (o Restorer) Restore(ctx context.Context, file io.Reader) (restored wire.Restored, err error) {
	// Two at once, on any servers, would discard each other's letters.
	turn := lease.Lease{Table: o.Catalog.Leases(), Name: "restore", Logger: slog.New(slog.DiscardHandler)}
	waiting, done := context.WithCancel(ctx)
	defer done()
	err = context.Canceled
	turn.Run(waiting, func(held context.Context) {
		defer done()
		restored, err = o.run(held, file)
	})
	return restored, err
}

func (o Restorer) run(ctx context.Context, file io.Reader) (wire.Restored, error) {
	r := &restore{Restorer: o, result: wire.Restored{Functions: []wire.RestoredFunction{}, Warnings: []string{}}}
	summary, err := schema.ReadBackup(file, func(summary *schema.BackupSummary, line *schema.BackupLine) error {
		return r.take(ctx, summary.ID, line)
	})
	if err == nil {
		err = r.admit(ctx, summary.ID)
	}
	if err == nil {
		err = r.turnTo(ctx, nil)
	}
	if err != nil {
		// A client that hangs up must not leave letters behind.
		return wire.Restored{}, errors.Join(err, r.discardLetters(context.WithoutCancel(ctx)))
	}
	r.result.Taken = summary.Taken
	err = r.commit(ctx, summary.ID)
	return r.result, err
}

func (r *restore) take(ctx context.Context, backup string, line *schema.BackupLine) error {
	switch {
	case line.Record != nil:
		r.records = append(r.records, *line.Record)
	case line.Log != nil:
		r.logs = append(r.logs, line.Log)
	case line.Function != nil:
		r.functions = append(r.functions, line.Function)
	default:
		if err := r.admit(ctx, backup); err != nil {
			return err
		}
		if letters := r.letters[line.Letter.Function]; letters != nil {
			r.result.DeadLetters++
			return errors.Join(r.turnTo(ctx, letters), letters.Add(ctx, &line.Letter.Letter))
		}
	}
	return nil
}

// turnTo keeps the letters of only one function in memory.
func (r *restore) turnTo(ctx context.Context, next *deadletter.Import) (err error) {
	if r.filling != nil && r.filling != next {
		err = r.filling.Flush(ctx)
	}
	r.filling = next
	return err
}

// admit refuses a backup that clashes with the catalog, and leaves out the functions
// that an earlier attempt has restored. It does so once, when all of them have been read.
func (r *restore) admit(ctx context.Context, backup string) error {
	if r.letters != nil {
		return nil
	}
	_, err := r.Catalog.Restores().Get(ctx, backup)
	begun := err == nil
	if !begun && !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	existing, err := r.Functions.List(ctx)
	if err != nil {
		return err
	}
	var clashes []string
	slices.SortFunc(r.functions, func(a, b *schema.BackupFunction) int { return strings.Compare(nameOf(a), nameOf(b)) })
	r.functions = slices.DeleteFunc(r.functions, func(f *schema.BackupFunction) bool {
		at := slices.IndexFunc(existing, func(e *schema.FunctionRecord) bool {
			return e.ID == f.Record.ID || e.Function.PrintedName() == nameOf(f)
		})
		if at >= 0 && (!begun || existing[at].ID != f.Record.ID) {
			clashes = append(clashes, nameOf(f))
		}
		return at >= 0
	})
	if clashes != nil {
		return wire.Errorf(wire.InvalidRequest, "a restore overwrites no function, and these exist: %s", strings.Join(clashes, ", "))
	}
	if err := r.checkNeighbours(ctx, existing); err != nil {
		return err
	}
	r.letters = map[string]*deadletter.Import{}
	for _, f := range r.functions {
		r.letters[f.Record.ID] = &deadletter.Import{Store: deadletter.Open(r.JetStream, f.Record.ID)}
	}
	// An attempt that was killed has left some.
	return r.discardLetters(ctx)
}

// checkNeighbours looks at what the restored functions would share with those that exist.
func (r *restore) checkNeighbours(ctx context.Context, existing []*schema.FunctionRecord) error {
	for _, log := range r.logs {
		entry, err := r.Catalog.Logs.Get(ctx, log.Key)
		if err == nil {
			err = checkLog(log, &entry.Value)
		}
		if err != nil && !errors.Is(err, catalog.ErrNotFound) && r.readersOf(log) != nil {
			return err
		}
	}
	for _, f := range r.functions {
		if len(existing) == 0 {
			break
		} else if err := r.Functions.CheckRestored(ctx, &f.Record); err != nil {
			return err
		}
	}
	return nil
}

func (r *restore) discardLetters(ctx context.Context) error {
	if len(r.letters) == 0 {
		return nil
	}
	// If the lease has lapsed, another attempt may have restored the function.
	existing, err := r.Functions.List(ctx)
	for id, letters := range r.letters {
		if err == nil && !slices.ContainsFunc(existing, func(e *schema.FunctionRecord) bool { return e.ID == id }) {
			err = letters.Store.Delete(ctx)
		}
	}
	return err
}

func nameOf(f *schema.BackupFunction) string { return f.Record.Function.PrintedName() }
