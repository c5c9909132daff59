// Package scheduler tells workers which timers are due.
//
// It follows each metadata keyspace's changes into an index in memory, and offers a due
// timer until it sees its record go. Workers check every offer against the record, so a
// scheduler that is stale, or one too many, costs only a read.
package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/internal/trouble"
	"millrace/schema"
)

// Scheduler is the service. Its copies share the functions.
type Scheduler struct {
	JetStream jetstream.JetStream
	Catalog   *catalog.Catalog
	Store     store.Store
	Logger    *slog.Logger
}

// Run serves its share of the functions that use timers, paused or not, until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	board := trouble.NewBoard(s.Catalog, schema.Scheduler)
	defer s.leave(board.ID)
	p := &plan{Scheduler: s, board: board, users: map[string]user{}}
	defer p.followers.Stop()
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { board.Run(ctx) })
	running.Go(func() {
		_ = tasks.Retry(ctx, tasks.Warn(s.Logger, "watching other schedulers"), func() error {
			// One that cannot read its timers goes on trying, but the others no longer leave them to it.
			serves := func(beat *schema.ServiceHeartbeat) bool {
				return beat.Service == schema.Scheduler && len(beat.Troubles) == 0
			}
			return s.Catalog.Services().WatchLiving(ctx, "", board.ID, serves, func(all []string) {
				p.change(ctx, func() { p.shares.set(share{board.ID, all}) })
			})
		})
	})
	_ = tasks.Retry(ctx, tasks.Warn(s.Logger, "watching functions"), func() error {
		return s.Catalog.Functions.Watch(ctx, catalog.All, func(entry *catalog.Entry[schema.FunctionRecord]) {
			if entry == nil {
				return
			}
			p.change(ctx, func() {
				delete(p.users, entry.Key)
				if deployment := entry.Value.Deployment; deployment != nil && deployment.Timers {
					p.users[entry.Key] = user{deployment.ID, entry.Value.Function.Config.Metadata()}
				}
			})
		})
	})
}

// leave lets the others take over without waiting for the heartbeat to expire.
func (s *Scheduler) leave(id string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.Catalog.Services().Delete(ctx, id, 0)
}

// plan keeps a follower for each keyspace in which this scheduler has a deployment.
type plan struct {
	*Scheduler
	board *trouble.Board

	shares shares

	mu sync.Mutex
	// users are by function.
	users     map[string]user
	followed  map[schema.Keyspace]bool
	followers tasks.Set[schema.Keyspace]
}

// user is a deployment that may have timers.
type user struct {
	deployment string
	metadata   schema.Keyspace
}

func (p *plan) change(ctx context.Context, edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	mine, _ := p.shares.current()
	needed := map[schema.Keyspace]bool{}
	for _, u := range p.users {
		if mine.all != nil && !needed[u.metadata] && mine.includes(u.deployment) {
			needed[u.metadata] = true
			p.followers.Ensure(ctx, u.metadata, "following", func(ctx context.Context) { p.keepFollowing(ctx, u.metadata) })
		}
	}
	for keyspace := range p.followed {
		if !needed[keyspace] {
			p.followers.Cancel(keyspace)
		}
	}
	p.followed = needed
}

func (p *plan) keepFollowing(ctx context.Context, keyspace schema.Keyspace) {
	what := "following the timers in " + keyspace.String()
	job, warn := p.board.Job(keyspace.String(), what), tasks.Warn(p.Logger, what)
	defer job.End()
	failed := func(err error) {
		warn(err)
		job.Fail(err)
	}
	_ = tasks.Retry(ctx, failed, func() error {
		for {
			if err := p.follow(ctx, keyspace, &p.shares, job); !errors.Is(err, errShareGrew) {
				return err
			}
		}
	})
}
