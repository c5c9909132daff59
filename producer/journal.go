package producer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"millrace/internal/journal"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/internal/trouble"
	"millrace/schema"
)

const (
	// Changes gather for shortPause after a send, or for longPause after one of busyChanges or more.
	// A change that comes after a lull is sent at once.
	shortPause, longPause = time.Millisecond, 15 * time.Millisecond
	busyChanges           = 128
	// releaseEvery is how often quiet partitions are brought up to the journal's present, which can then be released.
	releaseEvery = 2 * time.Second
)

// feedJournal feeds all the logs of one database, until ctx ends.
func (p *Producer) feedJournal(ctx context.Context, logs []schema.Log, board *trouble.Board) {
	jobs := make([]*trouble.Job, len(logs))
	for i, log := range logs {
		jobs[i] = board.Job(log.ID, "the producer cannot feed the log")
		defer jobs[i].End()
	}
	p.keepTrying(ctx, "reading the changes of "+logs[0].Source.Bucket, func(ctx context.Context) error {
		for {
			r := &relay{Producer: p, logs: logs, jobs: jobs, arrived: tasks.NewSignal()}
			if err := r.run(ctx); !errors.Is(err, store.ErrTablesChanged) {
				for _, job := range jobs {
					_ = showFailure(job, err)
				}
				return err
			}
		}
	})
}

// relay is one attempt at passing a journal's changes to its logs.
type relay struct {
	*Producer
	logs []schema.Log
	jobs []*trouble.Job

	out     *outlet
	journal store.Journal
	// sinks are those of the logs whose source the journal serves.
	sinks []*journalSink
	// reached is a seqno up to which the sinks have had every change.
	reached atomic.Uint64
	// unsent counts the changes since the last send, of which the first raises arrived.
	unsent  atomic.Int64
	arrived tasks.Signal
}

func (r *relay) run(ctx context.Context) (err error) {
	if r.journal, err = journal.Keep(ctx, r.Catalog, r.Store, r.logs[0].Source.Bucket); err != nil {
		return err
	}
	r.out = newOutlet(ctx, r.logs[0].Traits, nil)
	defer r.out.close()
	ctx = r.out.ctx
	var running sync.WaitGroup
	defer running.Wait()
	defer r.out.fail(nil)

	sinks := map[schema.Keyspace]store.JournalSink{}
	for i, log := range r.logs {
		switch identity, err := r.journal.Identity(log.Source); {
		case err != nil:
			r.jobs[i].Fail(err)
			continue
		case identity != log.Identity:
			r.jobs[i].Fail(fmt.Errorf("the source %s %w", log.Source, store.ErrReplaced))
			continue
		}
		sink, err := r.resume(ctx, log)
		if err != nil {
			return err
		}
		sinks[log.Source], r.sinks = sink, append(r.sinks, sink)
		asked := tasks.NewSignal()
		subscription, err := r.JetStream.Conn().Subscribe(schema.AdvanceSubject(log.ID), func(*nats.Msg) { asked.Raise() })
		if err != nil {
			return err
		}
		defer subscription.Unsubscribe() //nolint:errcheck // It ends with the connection too.
		running.Go(func() {
			for asked.Wait(ctx) == nil {
				sink.advance(true)
			}
		})
		running.Go(func() { r.keepTrimmed(ctx, log, sink.writers, sink.makeRoom) })
		r.jobs[i].Working()
	}
	running.Go(func() { r.keepSending(ctx) })
	running.Go(func() { r.out.fail(r.keepReleasing(ctx)) })
	r.out.fail(r.journal.Follow(ctx, sinks, r.reached.Store))
	return context.Cause(ctx)
}

// keepSending lets frames fill under load, which one frame in flight per partition would not.
func (r *relay) keepSending(ctx context.Context) {
	for r.arrived.Wait(ctx) == nil {
		pause := shortPause
		if r.unsent.Swap(0) >= busyChanges {
			pause = longPause
		}
		for _, sink := range r.sinks {
			sink.advance(false)
		}
		time.Sleep(pause)
	}
}

// keepReleasing lets the database forget only what every log has on disk.
func (r *relay) keepReleasing(ctx context.Context) error {
	for released := uint64(0); tasks.Sleep(ctx, releaseEvery) == nil; {
		stored := uint64(math.MaxUint64)
		if len(r.sinks) == 0 {
			stored = r.reached.Load()
		}
		for _, sink := range r.sinks {
			sink.advance(true)
			stored = min(stored, sink.From())
		}
		if stored <= released {
			continue
		}
		if err := r.AwaitSync(ctx); err != nil {
			return fmt.Errorf("put the log on disk: %w", err)
		}
		// A log that is being made starts at a seqno that nobody has been told of yet.
		records, err := journal.Logs(ctx, r.Catalog, r.logs[0].Source.Bucket)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(records, func(record schema.LogRecord) bool { return !slices.Contains(r.logs, record.Log) }) {
			released = stored
			r.journal.Release(released)
		}
	}
	return nil
}
