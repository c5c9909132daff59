package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/applog"
	"millrace/internal/catalog"
	"millrace/internal/deadletter"
	"millrace/internal/script"
	"millrace/internal/script/debug"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

// worker runs one function on its share of the lanes.
type worker struct {
	assignment
	// detached is true in a one-off job, whose worker holds no lanes.
	detached  bool
	isolation *isolation
	// debugger is nil except in a trial that has one.
	debugger *debug.Debugger

	js      jetstream.JetStream
	store   store.Store
	catalog *catalog.Catalog
	beat    *heartbeat
	logger  *slog.Logger
	// alive ends when the worker must stop dead: nothing more may run or be stored.
	alive context.Context
	die   context.CancelCauseFunc

	server   serverConfig
	rights   rights
	function *schema.Function
	log      schema.Log
	program  *script.Program
	skips    skips
	source   store.Source
	bindings []binding
	metadata atomic.Pointer[metadata]
	web      webState
	queries  queryState
	// deletesFromSource makes events from before a start be checked before they run.
	deletesFromSource bool
	cursorAware       bool
	applog            *applog.Writer
	letters           letterState
	failures          *failureLog
	deadLetters       *deadletter.Store
	pool              *pool
	seats             seats
	// predecessor is nil unless the function takes over from one in Couchbase.
	predecessor *schema.Predecessor
	rearm       rearmState
}

// assignment is the order for a worker that serves lanes.
type assignment struct {
	FunctionKey string
	Deployment  string
	Run         int
	Worker      string
	Past        past
}

var serveLanes = newJob("worker", runWorker)

// runWorker serves until wanted ends, and then drains. If it fails instead,
// invocations may still be running, and the process must exit.
func runWorker(wanted context.Context, p *child, job assignment) error {
	js := p.js
	w := &worker{assignment: job, isolation: newIsolation(p, job.Past), js: js, store: p.store}
	w.alive, w.die = context.WithCancelCause(context.Background())
	defer w.die(nil)
	var err error
	if w.catalog, err = catalog.Open(w.alive, js); err != nil {
		return err
	}
	// The heartbeat comes before the state is read, and a pause does the reverse:
	// so a pause either waits for this worker or is seen by it.
	w.beat = newHeartbeat(w.catalog, job)
	if err := w.beat.renew(w.alive); err != nil {
		return err
	}
	go func() { w.die(w.beat.run(w.alive)) }()
	entry, err := w.catalog.Functions.Get(w.alive, job.FunctionKey)
	if err != nil {
		return err
	}
	record := entry.Value
	if !w.serves(&record) {
		// The order to stop is on its way, unless this read was stale.
		if tasks.Sleep(wanted, time.Second) == nil {
			return errors.New("the catalog does not show this run of the function")
		}
		return nil
	}
	w.function, w.log = &record.Function, *record.Deployment.Log
	w.predecessor, w.rearm.since = record.TakesOverFrom(), record.Deployment.RearmSince
	w.logger = slog.With("function", w.function.PrintedName())
	if err := w.server.follow(w.alive, w.catalog, w.function.Scope, tasks.Warn(w.logger, "watching the server's config")); err != nil {
		return err
	}
	if err := cmp.Or(w.followOwner(record.Owner), w.takeRights(&record)); err != nil {
		return err
	}
	w.deadLetters = deadletter.Open(js, record.ID)
	settings := w.function.Settings
	w.applog = applog.NewWriter(js, record.ID, uint64(settings.Int("app_log_max_size")*settings.Int("app_log_max_files")))
	go w.applog.Run(w.alive, tasks.Warn(w.logger, "writing the function's log"))
	w.failures = newFailureLog(w.function.PrintedName(), func(line []byte) { w.applog.Print(w.alive, line) })
	go w.failures.run(w.alive)
	go releaseAtRest(w.alive)
	if job.Past.LastDeath != "" {
		w.applog.Print(w.alive, []byte(job.Past.LastDeath))
		_ = w.applog.Flush(w.alive) // The writer tries again.
	}

	served := make(chan struct{})
	go func() {
		defer close(served)
		w.serve(wanted, record.Deployment.Timers)
		w.failures.sum(time.Now(), true)
		_ = w.applog.Flush(w.alive) // Its lines are lost only with the connection.
	}()
	select {
	case <-served:
		return nil
	case <-w.alive.Done():
		return context.Cause(w.alive)
	}
}

// serves reports whether the record still calls for this worker.
func (w *worker) serves(record *schema.FunctionRecord) bool {
	return record.WantsWorkers() && record.Deployment.ID == w.Deployment && record.Deployment.Run == w.Run
}

// editDeployment fails if the function's record no longer calls for this worker.
func (w *worker) editDeployment(edit func(*schema.Deployment)) error {
	_, err := w.catalog.Functions.Modify(w.alive, w.FunctionKey, func(record *schema.FunctionRecord, _ bool) error {
		if !w.serves(record) {
			return errors.New("the function has been stopped")
		}
		edit(record.Deployment)
		return nil
	})
	return err
}

// lives reports whether another worker of the deployment, which may be "", has a heartbeat.
func (w *worker) lives(ctx context.Context, other string) (bool, error) {
	if other == "" {
		return false, nil
	}
	_, err := w.catalog.Heartbeats.Get(ctx, catalog.WorkerKey(w.Deployment, other))
	if errors.Is(err, catalog.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (w *worker) serve(wanted context.Context, hasTimers bool) {
	if w.keepTrying(wanted, "connecting", func() error { return w.connect(wanted) }) != nil {
		return
	}
	err := w.isolation.during(loading, w.load)
	if err == nil {
		defer w.unload()
		w.checkQueryServices()
		hasTimers, err = w.declareTimers(wanted, hasTimers)
	}
	if err == nil {
		err = w.awaitOnDeploy(wanted)
	}
	if err == nil {
		var timers sync.WaitGroup
		defer timers.Wait()
		if hasTimers {
			timers.Go(func() { w.serveTimers(wanted) })
			timers.Go(func() { w.followContextSize(wanted) })
		}
		w.shareLanes(wanted)
	} else if wanted.Err() == nil {
		w.beat.giveUp(fmt.Errorf("%s: %w", schema.CannotStart, err))
		<-wanted.Done()
	}
}

// keepTrying repeats attempt until it succeeds or ctx ends, and shows the failure in the function's status meanwhile.
func (w *worker) keepTrying(ctx context.Context, what string, attempt func() error) error {
	defer w.beat.report(what, nil)
	return tasks.Retry(ctx, func(err error) { w.trouble(what, err) }, attempt)
}

// trouble logs a failure only if it is news: hundreds of invocations may meet the same one.
func (w *worker) trouble(what string, err error) {
	if w.beat.report(what, err) {
		w.logger.Warn(what+" failed; trying again", "error", err)
	}
}

func (w *worker) connect(ctx context.Context) (err error) {
	if w.source, err = store.SourceOf(ctx, w.store, w.log); err != nil {
		return err
	}
	if err := w.connectQueries(ctx); err != nil {
		return err
	}
	return w.connectBindings(ctx)
}

// load compiles the function and proves that a runtime can be made for it.
func (w *worker) load() (err error) {
	if w.program, err = script.CompileDebugged(w.store, w.function, w.debugger); err != nil {
		return err
	}
	w.program.OnOverrun(w.isolation.overrun)
	if err := w.loadWeb(); err != nil {
		return err
	}
	w.skips, w.cursorAware = skipsOf(w.function.Settings), w.function.Settings.Bool("cursor_aware")
	traits := w.program.Traits()
	for i, use := range traits.Bindings {
		w.deletesFromSource = w.deletesFromSource || use.Deletes && w.bindings[i].inSource && w.function.Config.Buckets[i].Writable()
	}
	w.pool, err = newPool(w, concurrencyOf(w.function, traits).narrowed(w.Past.Width))
	return err
}

// unload needs every window to have stopped.
func (w *worker) unload() {
	w.pool.close()
	w.program.Close()
}

// shareLanes holds every lane that falls to this worker among the live ones.
func (w *worker) shareLanes(wanted context.Context) {
	var lanes tasks.Set[int]
	defer lanes.Stop()
	w.beat.followPeers(wanted, tasks.Warn(w.logger, "watching other workers"), func(workers []string) {
		place := slices.Index(workers, w.Worker)
		for number := range w.log.Lanes {
			if number%len(workers) != place {
				w.disown(wanted, &lanes, number)
				continue
			}
			lanes.Ensure(wanted, number, "held", func(held context.Context) {
				for held.Err() == nil && w.alive.Err() == nil {
					if err := newLane(w, number).hold(held); errors.Is(err, errLaneLost) {
						w.logger.Warn("another worker took a lane", "lane", number)
					}
				}
			})
		}
	})
}
