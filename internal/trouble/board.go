package trouble

import (
	"context"
	"sync"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	beatEvery = time.Second
	// A job that has worked for settleAfter has recovered; one that is refused at its next step has not.
	settleAfter = time.Second
	// showAfter keeps a failure that one retry mends out of status.
	showAfter = 2 * settleAfter
)

// Board is the heartbeat of one copy of a service, with the troubles of its jobs.
type Board struct {
	// ID is the heartbeat's key.
	ID      string
	catalog *catalog.Catalog
	service schema.Service

	mu      sync.Mutex
	failing map[*Job]bool
	refused error
}

// NewBoard returns a board that Run publishes.
func NewBoard(c *catalog.Catalog, service schema.Service) *Board {
	return &Board{ID: schema.NewID(), catalog: c, service: service, failing: map[*Job]bool{}}
}

// Announce runs a board in the background until ctx ends. The caller defers wait.
func Announce(ctx context.Context, c *catalog.Catalog, service schema.Service) (wait func()) {
	var running sync.WaitGroup
	running.Go(func() { NewBoard(c, service).Run(ctx) })
	return running.Wait
}

// Run renews the heartbeat until ctx ends.
func (b *Board) Run(ctx context.Context) {
	for b.beat(ctx); tasks.Tick(ctx, beatEvery) == nil; {
		b.beat(ctx)
	}
}

func (b *Board) beat(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, catalog.HeartbeatLife/2)
	defer cancel()
	err := b.catalog.Services().Put(ctx, b.ID, schema.ServiceHeartbeat{Service: b.service, Troubles: b.troubles()})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refused = err
}

// Refused returns why the last heartbeat was not stored, or nil.
func (b *Board) Refused() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.refused
}

func (b *Board) troubles() map[string][]schema.Trouble {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := map[string][]schema.Trouble{}
	for job := range b.failing {
		if time.Since(job.since) >= showAfter {
			for _, failure := range job.parts {
				all[job.id] = append(all[job.id], failure.Trouble)
			}
		}
	}
	for id, troubles := range all {
		all[id] = Merge(troubles)
	}
	return all
}

// Job is work that is retried, for the log or deployment of some id. It is safe for concurrent use.
type Job struct {
	board    *Board
	id, what string
	lanes    []int

	// The rest is guarded by board.mu.
	parts map[int]*failure
	since time.Time
	ended bool
}

type failure struct {
	schema.Trouble
	settling bool
}

// whole is the part that stands for all of a job.
const whole = -1

// Job returns a job that is not failing. The caller defers End.
func (b *Board) Job(id, what string, lanes ...int) *Job {
	return &Job{board: b, id: id, what: what, lanes: lanes, parts: map[int]*failure{}}
}

// Fail says that an attempt at the job has ended, and all its parts with it.
func (j *Job) Fail(err error) { j.FailPart(whole, err, j.lanes...) }

// Working says that an attempt has got under way. The job's trouble goes, unless it soon fails again.
func (j *Job) Working() { j.PartWorking(whole) }

// FailPart is Fail for one of the things that an attempt does at once.
func (j *Job) FailPart(part int, err error, lanes ...int) {
	j.board.mu.Lock()
	defer j.board.mu.Unlock()
	if j.ended {
		return
	}
	if len(j.parts) == 0 {
		j.since, j.board.failing[j] = time.Now(), true
	} else if part == whole {
		clear(j.parts)
	}
	j.parts[part] = &failure{Trouble: Of(j.what, err, lanes...)}
}

// PartWorking is Working for a part.
func (j *Job) PartWorking(part int) {
	j.board.mu.Lock()
	defer j.board.mu.Unlock()
	last := j.parts[part]
	if last == nil || last.settling {
		return
	}
	last.settling = true
	time.AfterFunc(settleAfter, func() {
		j.board.mu.Lock()
		defer j.board.mu.Unlock()
		if j.parts[part] == last {
			delete(j.parts, part)
		}
		if len(j.parts) == 0 {
			delete(j.board.failing, j)
		}
	})
}

// End takes the job off its board.
func (j *Job) End() {
	j.board.mu.Lock()
	defer j.board.mu.Unlock()
	j.ended = true
	delete(j.board.failing, j)
}
