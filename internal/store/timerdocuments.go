package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"millrace/schema"
)

// errStartOver means that a record may have come back, or gone, without an event.
var errStartOver = errors.New("the keyspace has failed over or lost deletions, so its timers are read again")

// timerDocuments is the Timers of a collection, which need have no query service.
type timerDocuments struct {
	store    Store
	keyspace schema.Keyspace
}

func (t timerDocuments) Check(ctx context.Context) error {
	return t.store.CheckKeyspace(ctx, t.keyspace)
}

func (timerDocuments) Prepare(context.Context) error { return nil }

func (t timerDocuments) Records(ctx context.Context) (Documents, error) {
	return t.store.Documents(ctx, t.keyspace)
}

// Each reads the whole keyspace.
func (t timerDocuments) Each(ctx context.Context, deployment string, visit func(schema.TimerID, []byte) error) error {
	if err := t.Check(ctx); errors.Is(err, ErrNoBucket) || errors.Is(err, ErrNoCollection) {
		return nil
	}
	return Dump(ctx, t.store, t.keyspace, func(record *schema.Change) error {
		if owner, id, ok := schema.ParseTimerKey(record.Key); ok && string(owner) == deployment {
			return visit(id, record.Body)
		}
		return nil
	})
}

func (t timerDocuments) Follow(ctx context.Context, sink TimerSink) error {
	feed, ends, err := openFeedOf(ctx, t.store, t.keyspace)
	if err != nil {
		return err
	}
	defer feed.Close() //nolint:errcheck // Every stream has ended.
	if err := sink.Connected(); err != nil {
		return err
	}

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var loading atomic.Int64
	loading.Store(int64(len(ends)))
	var running sync.WaitGroup
	for number, end := range ends {
		partition := &timerPartition{sink: sink, fail: fail, loading: &loading, number: number, end: end}
		partition.Advance(schema.Position{}, false)
		running.Go(func() { fail(feed.Stream(ctx, uint16(number), schema.Position{}, Endless, partition)) })
	}
	running.Wait()
	return context.Cause(ctx)
}

// timerPartition is the RetrySink of one of Follow's streams.
type timerPartition struct {
	sink TimerSink
	fail context.CancelCauseFunc
	// loading counts the partitions whose earlier records have not all been read.
	loading *atomic.Int64
	number  int
	// end is where the partition stood at the start, and seq how far it has been read.
	end, seq uint64
	loaded   bool
}

func (p *timerPartition) Change(record *schema.Change, at schema.Position) {
	if deployment, id, ok := schema.ParseTimerKey(record.Key); ok && record.Op == schema.Mutation {
		// A record that cannot be read counts as due: the worker then says what is wrong with it.
		due, claimed := schema.PeekTimer(record.Body)
		p.sink.Set(deployment, id, due, claimed)
	} else if ok {
		p.sink.Remove(deployment, id, record.Op == schema.Expiration)
	}
	p.Advance(at, false)
}

func (p *timerPartition) Advance(to schema.Position, _ bool) {
	if p.seq = to.Seq; !p.loaded && to.Seq >= p.end {
		if p.loaded = true; p.loading.Add(-1) == 0 {
			p.sink.Loaded()
		}
	}
}

func (p *timerPartition) Branch(to schema.Position) {
	if to.Seq < p.seq {
		p.fail(errStartOver)
	}
}

func (p *timerPartition) Retrying(err error) { p.sink.Retrying(p.number, err) }

func (p *timerPartition) Purged() { p.fail(errStartOver) }
