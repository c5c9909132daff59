package scheduler

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"millrace/internal/store"
	"millrace/internal/trouble"
	"millrace/schema"
)

// errShareGrew means that records which were passed over are now this scheduler's.
var errShareGrew = errors.New("another scheduler's timers must be read")

// follower keeps the queues of one metadata keyspace in step with its records. It is their store.TimerSink.
type follower struct {
	*Scheduler
	keyspace schema.Keyspace
	job      *trouble.Job
	requests *nats.Subscription
	loaded   atomic.Bool
	// expired has a deployment whose record the store has expired.
	expired chan string

	mu    sync.Mutex
	share share
	// queues has nil for another scheduler's deployment.
	queues map[string]*queue
}

// follow serves a keyspace's timers, from the moment that the first are read, until something fails.
func (s *Scheduler) follow(ctx context.Context, keyspace schema.Keyspace, shares *shares, job *trouble.Job) error {
	mine, replaced := shares.current()
	f := &follower{Scheduler: s, keyspace: keyspace, job: job, share: mine, expired: make(chan string, 1), queues: map[string]*queue{}}
	defer f.dismiss()
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error {
		err := store.TimersIn(s.Store, keyspace).Follow(ctx, f)
		if errors.Is(err, store.ErrReplaced) || errors.Is(err, store.ErrNoCollection) {
			f.warnOfLoss(ctx)
		}
		return err
	})
	running.Go(func() error { return f.warnOfExpiries(ctx) })
	running.Go(func() error {
		for {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-replaced:
				if mine, replaced = shares.current(); !f.adopt(mine) {
					return errShareGrew
				}
			}
		}
	})
	return running.Wait()
}

// adopt gives up the deployments that have left the share, and reports false if one has joined it.
func (f *follower) adopt(mine share) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for deployment, q := range f.queues {
		if included := mine.includes(deployment); included && q == nil {
			return false
		} else if !included && q != nil {
			q.dismiss()
			f.queues[deployment] = nil
		}
	}
	f.share = mine
	return true
}

// inQueue calls use with a deployment's queue, unless that is another scheduler's.
func (f *follower) inQueue(deployment []byte, use func(*queue)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	q, known := f.queues[string(deployment)]
	if !known {
		if f.share.includes(string(deployment)) {
			q = &queue{}
		}
		f.queues[string(deployment)] = q
	}
	if q == nil {
		return
	}
	if use(q); q.idle() {
		delete(f.queues, string(deployment))
	}
}

func (f *follower) Connected() (err error) {
	if f.requests, err = f.JetStream.Conn().Subscribe(schema.TimerSubject(f.keyspace, "*"), f.answer); err == nil {
		f.job.Working()
	}
	return err
}

func (f *follower) Set(deployment []byte, id schema.TimerID, due int64, claimed bool) {
	f.inQueue(deployment, func(q *queue) { q.set(id, due, claimed) })
}

func (f *follower) Remove(deployment []byte, id schema.TimerID, expired bool) {
	f.inQueue(deployment, func(q *queue) {
		if q.remove(id); expired {
			select {
			case f.expired <- string(deployment):
			default:
			}
		}
	})
}

func (f *follower) Loaded() { f.loaded.Store(true) }

func (f *follower) Retrying(part int, err error) {
	if err == nil {
		f.job.PartWorking(part)
	} else {
		f.job.FailPart(part, err)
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
			reply, _ := schema.EncodeRecord(schema.TimerReply{IDs: ids, Pending: pending, Loading: !f.loaded.Load()})
			_ = message.Respond(reply) // Timers that no worker gets are offered again.
		})
	})
}

func (f *follower) dismiss() {
	if f.requests != nil {
		_ = f.requests.Unsubscribe() // It fails only with the connection.
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, q := range f.queues {
		if q != nil {
			q.dismiss()
		}
	}
}
