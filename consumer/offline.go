package consumer

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math"
	"time"

	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/internal/timers"
	"millrace/internal/webcall"
	"millrace/schema"
)

// World is all that a function can reach while it runs offline.
type World interface {
	store.Store
	Now() time.Time
	// Curl answers a call. Its error must be a *webcall.Error.
	Curl(request *webcall.Request) (*webcall.Response, error)
	Log(line string)
}

// Offline runs one function in a World, one invocation at a time, by a worker's own rules.
type Offline struct {
	process *child
	worker  *worker
}

type offlineOrder[O any] struct {
	Order O
	// decode stays in the parent.
	decode func(io.Reader)
}

func (o offlineOrder[O]) hear(answer io.Reader) { o.decode(answer) }

// NewOfflineJob returns a function that calls run in a worker process with no connections, where a handler
// that hangs or uses too much memory harms nothing else. It must set a package-level variable.
func NewOfflineJob[O, R any](name string, run func(*Offline, O) R) func(context.Context, *schema.Function, O) (R, error) {
	job := newJob(name, func(_ context.Context, p *child, order offlineOrder[O]) error {
		time.Local = time.UTC
		return json.NewEncoder(p.answer).Encode(run(&Offline{process: p}, order.Order))
	})
	return func(ctx context.Context, function *schema.Function, order O) (result R, err error) {
		var unreadable error
		err = job.run(ctx, &Consumer{}, function, offlineOrder[O]{order, func(answer io.Reader) {
			unreadable = json.NewDecoder(answer).Decode(&result)
		}})
		return result, cmp.Or(err, unreadable)
	}
}

// Deploy loads a normalized function and calls its OnDeploy. It must succeed before any other call.
func (o *Offline) Deploy(function *schema.Function, world World) error {
	o.process.world = world
	w := &worker{detached: true, isolation: newIsolation(o.process, past{}), store: world, function: function,
		log: schema.Log{Source: function.Config.Source(), Lanes: 1}, logger: slog.Default()}
	o.worker, w.Deployment, w.Worker = w, "offline", "offline"
	w.alive, w.die = context.WithCancelCause(context.Background())
	w.beat = newHeartbeat(nil, w.assignment)
	w.beat.leasedUntil.Store(math.MaxInt64)
	if err := w.connectQueries(w.alive); err != nil {
		return err
	}
	if err := w.connectBindings(w.alive); err != nil {
		return err
	}
	if err := w.load(); err != nil || !w.program.Traits().OnDeploy {
		return err
	}
	return w.runOnDeploy(time.Time{})
}

// Handle takes a change of the source, unless it is the function's own write, and returns the handler's failure.
func (o *Offline) Handle(change *schema.Change) error {
	origin, run := guard.Admit(o.worker.Deployment, change, change.Seq)
	if !run {
		return nil
	}
	return o.try(&task{change: change, origin: origin})
}

// Fire runs a pending timer, and returns the callback's failure.
func (o *Offline) Fire(id schema.TimerID) error {
	w, f := o.worker, &firing{id: id}
	metadata := w.function.Config.Metadata()
	records, err := timers.Open(w.alive, w.store, metadata, w.Deployment)
	if err == nil {
		f.timer, f.claim, err = records.Read(w.alive, id)
	}
	if err == nil {
		f.claim, err = records.Claim(w.alive, id, &f.timer, f.claim, w.Worker)
	}
	if err != nil {
		return err
	}
	failure := o.try(&task{change: f.timer.Firing(&schema.Collection{Keyspace: metadata}, 0), firing: f})
	if err := records.Finish(w.alive, id, f.claim, f.next); err != nil {
		return err
	}
	return failure
}

// try makes its retries at once.
func (o *Offline) try(t *task) error {
	w := o.worker
	for attempts := 1; ; attempts++ {
		// The cache ages by the real clock, which must not decide a result.
		if len(w.bindings) > 0 {
			w.bindings[0].cache.open().InvalidateAll()
		}
		_, failure := w.loneInvocation(t).rehearse()
		if failure == nil || !policyOf(w.function.Settings).triesAgain(attempts, failure) {
			return failure
		}
	}
}

// offlineHost has no log but the World's.
type offlineHost struct{ *invocation }

func (h offlineHost) Log(text []byte) {
	if h.makePutOffWrite() == nil {
		h.isolation.world.Log(string(text))
	}
}

type offlineWeb struct{ World }

func (w offlineWeb) Do(_ context.Context, request *webcall.Request) (*webcall.Response, error) {
	return w.Curl(request)
}
