package consumer

import (
	"context"
	"errors"
	"sync"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"millrace/internal/deadletter"
	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/schema"
)

// lookups is how many of a lane's letters are compared with the source at once.
const lookups = 32

var errNotHandled = errors.New("the function no longer handles this event, so only a drop removes it")

// serveRetries runs the lane's dead letters in its window as they are asked for, until stop returns.
// That must be called after the window has stopped.
func (r *reading) serveRetries(pass context.Context) (stop func()) {
	// Without the index, a letter can outlast its event's success. That is no reason to hold the lane.
	if err := errors.Join(r.letterIndex().Refresh(pass), r.sweepLetters(pass)); err != nil && pass.Err() == nil {
		r.logger.Warn("reading the dead letters failed", "error", err)
	}
	ctx, cancel := context.WithCancel(r.alive)
	var answering sync.Mutex
	// A synchronous subscription would take 512 KiB for its channel.
	requests, err := r.js.Conn().Subscribe(schema.RetrySubject(r.Deployment, r.number), func(message *nats.Msg) {
		answering.Lock()
		defer answering.Unlock()
		if ctx.Err() == nil {
			r.answer(ctx, message)
		}
	})
	if err != nil {
		// The connection is closed, which ends the pass too.
		return cancel
	}
	return func() {
		cancel()
		answering.Lock()
		defer answering.Unlock()
		_ = requests.Unsubscribe()
	}
}

// answer may stay silent: the request is then repeated, to whoever holds the lane.
func (r *reading) answer(ctx context.Context, message *nats.Msg) {
	request, err := schema.DecodeRecord[schema.RetryRequest](message.Data)
	var reply schema.RetryReply
	if err == nil {
		reply, err = r.retry(ctx, request)
	}
	var encoded []byte
	if err == nil {
		encoded, err = schema.EncodeRecord(reply)
	}
	if err == nil {
		err = message.Respond(encoded)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, errLookAgain) {
		r.logger.Warn("retrying dead letters failed", "error", err)
	}
}

func (r *reading) retry(ctx context.Context, request schema.RetryRequest) (reply schema.RetryReply, err error) {
	letters, err := r.deadLetters.Load(ctx, request.Letters)
	reply.Gone = len(request.Letters) - len(letters)
	if err != nil || len(letters) == 0 {
		return reply, err
	}
	all := make([]task, len(letters))
	for i, letter := range letters {
		r.letterIndex().Loaded(letter)
		change := letter.Change
		all[i] = task{change: &change, origin: letter.Origin, repeat: true, round: request.ID, setback: &setback{retried: letter}}
	}
	// The source is asked once the tasks have their places: a change that it does not show yet runs after them.
	errand := r.window.reserve(all)
	if errand == nil {
		return reply, errLookAgain
	}
	defer r.window.forgetErrand()
	if outcomes, err := r.judgeLetters(ctx, all, request.Force); err == nil {
		r.window.release(outcomes)
		_ = errand.finished.Wait(ctx) // Otherwise the window has stopped, and no task is running.
	}
	if r.alive.Err() != nil {
		return reply, context.Cause(r.alive)
	}
	// Whoever asked will look for the handlers' lines next. After a failure the writer tries again.
	_ = r.applog.Flush(r.alive)
	replacements := r.conclude(all, &reply)
	return reply, r.keepTrying(r.alive, r.name+" dead letters", func() error {
		if err := r.letterIndex().Replace(r.alive, replacements); err != nil {
			return err
		}
		return r.sweepLetters(r.alive)
	})
}

// judgeLetters gives an outcome for each task that must not run. It fails only when ctx ends.
func (r *reading) judgeLetters(ctx context.Context, all []task, force bool) ([]outcome, error) {
	outcomes := make([]outcome, len(all))
	var group errgroup.Group
	for i := range lookups {
		group.Go(func() error {
			return r.keepTrying(ctx, r.name+" reading the source for a retry", func() error {
				for ; i < len(all); i += lookups {
					if movedOn, err := r.hasMovedOn(ctx, &all[i]); err != nil {
						return err
					} else if movedOn && !force {
						outcomes[i] = superseded
					}
				}
				return nil
			})
		})
	}
	if err := group.Wait(); err != nil || !r.log.Journaled {
		return outcomes, err
	}
	return outcomes, r.keepTrying(ctx, r.name+" reading the log for a retry", func() error { return r.acquitOwnWrites(ctx, all, outcomes) })
}

// hasMovedOn reports whether the document has had a later change than that of a letter's task.
func (r *reading) hasMovedOn(ctx context.Context, t *task) (bool, error) {
	if t.change.Op == schema.Firing {
		return false, nil
	}
	current, err := r.readSource(ctx, t.change.Collection.Keyspace, t.change.Key)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrNoCollection) || errors.Is(err, store.ErrNoBucket) {
		return t.change.Op == schema.Mutation, nil
	} else if err != nil || !guard.Superseded(r.Deployment, t.change, t.origin, current) {
		return false, err
	}
	if guard.Superseded(t.setback.retried.Deployment, t.change, t.origin, current) {
		return true, nil
	}
	// The handler wrote back before it failed, in an earlier deployment, whose marker this one's guard does not know.
	t.change.CAS = current.CAS
	return false, nil
}

// conclude counts an errand's outcomes, and returns the letters that take the place of those that stay.
func (r *reading) conclude(all []task, reply *schema.RetryReply) (replacements []*deadletter.Letter) {
	for i := range all {
		t := &all[i]
		s := t.setback
		switch t.outcome {
		case pending:
			reply.Left = append(reply.Left, s.retried.Ref.Seq)
			continue
		case succeeded:
			reply.Succeeded++
			r.letterIndex().Settle(&s.retried.Change, t.origin)
			continue
		case superseded:
			reply.Superseded++
			s.letter = &deadletter.Letter{DeadLetter: s.retried.DeadLetter}
			s.letter.Superseded = true
		case suppressed, unhandled:
			s.note(r.Deployment, t, errNotHandled)
			fallthrough
		default:
			reply.Failed++
		}
		replacements = append(replacements, s.letter)
	}
	return replacements
}
