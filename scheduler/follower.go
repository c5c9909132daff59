package scheduler

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/internal/trouble"
	"millrace/schema"
)

// errStartOver means that a record may have come back, or gone, without an event.
var errStartOver = errors.New("the keyspace has failed over or lost deletions, so its timers are read again")

// follower keeps the queues of one metadata keyspace in step with its records. It reads
// them all once and then only listens, so it asks nothing of a store whose timers are idle.
type follower struct {
	*Scheduler
	keyspace schema.Keyspace
	share    share
	fail     context.CancelCauseFunc
	// loading counts the partitions whose earlier records have not all been read.
	loading atomic.Int64
	// expired has a deployment whose record the store has expired.
	expired chan string

	mu     sync.Mutex
	queues map[string]*queue
}

// follow serves a keyspace's timers, from the moment that the first are read, until something fails.
func (s *Scheduler) follow(ctx context.Context, keyspace schema.Keyspace, mine share, job *trouble.Job) error {
	source, err := s.Store.Source(ctx, keyspace)
	if err != nil {
		return err
	}
	ends, err := source.LastChanges(ctx)
	if err != nil {
		return err
	}
	feed, err := source.OpenFeed(ctx)
	if err != nil {
		return err
	}
	defer feed.Close() //nolint:errcheck // Every stream has ended.

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	f := &follower{Scheduler: s, keyspace: keyspace, share: mine, fail: fail, expired: make(chan string, 1), queues: map[string]*queue{}}
	f.loading.Store(int64(len(ends)))
	requests, err := s.JetStream.Conn().Subscribe(schema.TimerSubject(keyspace, "*"), f.answer)
	if err != nil {
		return err
	}
	defer f.dismiss()
	defer requests.Unsubscribe() //nolint:errcheck // It fails only with the connection.

	var running sync.WaitGroup
	for number, end := range ends {
		sink := &partition{follower: f, job: job, number: number, end: end}
		sink.Advance(schema.Position{}, false)
		running.Go(func() { fail(feed.Stream(ctx, uint16(number), schema.Position{}, store.Endless, sink)) })
	}
	running.Go(func() { f.warnOfExpiries(ctx) })
	job.Working()
	running.Wait()
	return context.Cause(ctx)
}

// inQueue calls use with a deployment's queue, unless that is another scheduler's.
func (f *follower) inQueue(deployment []byte, use func(*queue)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	q := f.queues[string(deployment)]
	if q == nil {
		if !f.share.includes(string(deployment)) {
			return
		}
		q = &queue{}
		f.queues[string(deployment)] = q
	}
	if use(q); q.idle() {
		delete(f.queues, string(deployment))
	}
}

func (f *follower) answer(message *nats.Msg) {
	request, err := schema.DecodeRecord[schema.TimerRequest](message.Data)
	if err != nil {
		f.Logger.Warn("a request for timers cannot be read", "error", err)
		return
	}
	f.inQueue([]byte(message.Subject[strings.LastIndexByte(message.Subject, '.')+1:]), func(q *queue) {
		q.ask(request, func(ids []byte, pending int) {
			reply, _ := schema.EncodeRecord(schema.TimerReply{IDs: ids, Pending: pending, Loading: f.loading.Load() > 0})
			_ = message.Respond(reply) // Timers that no worker gets are offered again.
		})
	})
}

func (f *follower) dismiss() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, q := range f.queues {
		q.dismiss()
	}
}

func (f *follower) note(record *schema.Change) {
	deployment, id, ok := schema.ParseTimerKey(record.Key)
	if !ok {
		return
	}
	f.inQueue(deployment, func(q *queue) {
		if record.Op == schema.Expiration {
			select {
			case f.expired <- string(deployment):
			default:
			}
		}
		if record.Op != schema.Mutation {
			q.remove(id)
			return
		}
		// A record that cannot be read counts as due: the worker then says what is wrong with it.
		due, claimed := schema.PeekTimer(record.Body)
		q.set(id, due, claimed)
	})
}

func (f *follower) warnOfExpiries(ctx context.Context) {
	text := "timers have expired unfired in " + f.keyspace.String() + ": the metadata keyspace must have no maximum TTL"
	for warned := map[string]bool{}; ; {
		select {
		case <-ctx.Done():
			return
		case deployment := <-f.expired:
			if !warned[deployment] {
				warned[deployment] = true
				_ = tasks.Retry(ctx, tasks.Warn(f.Logger, "recording a warning"), func() error {
					return f.Catalog.Warn(ctx, deployment, "timers", text)
				})
			}
		}
	}
}

// partition is the store.RetrySink of one of a follower's streams.
type partition struct {
	*follower
	job    *trouble.Job
	number int
	// end is where the partition stood at the start, and seq how far it has been read.
	end, seq uint64
	loaded   bool
}

func (p *partition) Change(record *schema.Change, at schema.Position) {
	p.note(record)
	p.Advance(at, false)
}

func (p *partition) Advance(to schema.Position, _ bool) {
	if p.seq = to.Seq; !p.loaded && to.Seq >= p.end {
		p.loaded = true
		p.loading.Add(-1)
	}
}

func (p *partition) Branch(to schema.Position) {
	if to.Seq < p.seq {
		p.fail(errStartOver)
	}
}

func (p *partition) Retrying(err error) {
	if err == nil {
		p.job.PartWorking(p.number)
	} else {
		p.job.FailPart(p.number, err)
	}
}

func (p *partition) Purged() { p.fail(errStartOver) }
