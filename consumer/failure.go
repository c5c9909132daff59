package consumer

import (
	"errors"
	"math/rand/v2"
	"time"

	"millrace/internal/deadletter"
	"millrace/internal/script"
	"millrace/schema"
)

// longestBackoff caps a wait between attempts, unless retry_backoff itself is longer.
const longestBackoff = 5 * time.Minute

// policy is what a function's settings say of failures.
type policy struct {
	retries          int
	backoff          time.Duration
	skip, failOnCurl bool
}

func policyOf(settings schema.Settings) policy {
	return policy{
		retries: int(settings.Int("retry_count")), backoff: time.Duration(settings.Int("retry_backoff")) * time.Millisecond,
		skip: settings.Text("on_error") == "skip", failOnCurl: settings.Bool("fail_on_curl_error"),
	}
}

func (p policy) triesAgain(attempts int, failure error) bool {
	return attempts <= p.retries && !errors.Is(failure, errCrashed)
}

// wait is the time between an event's failure, which is its nth, and the next attempt.
func (p policy) wait(n int, failure error) time.Duration {
	// Twenty doublings take a millisecond past the cap, and an hour to no overflow.
	wait := p.backoff << min(n-1, 20)
	if curl, ok := errors.AsType[*curlFailure](failure); ok {
		wait = max(wait, min(curl.retryAfter, longestBackoff))
	}
	return min(wait+rand.N(wait/4+1), max(longestBackoff, p.backoff))
}

// setback belongs to a task whose handler has failed, or whose event has a dead letter.
type setback struct {
	// letter tells of the last failure, and failed is the outcome that goes with it.
	letter *deadletter.Letter
	failed outcome
	// resting means that the next attempt comes after wait. It stays set if a stop cuts that short.
	resting bool
	wait    time.Duration
	// store, if set, must be given the task, and finishes it once its letter is stored or removed.
	store func(*window, *task)
	// retried is the dead letter that the task runs. It gets one attempt, and its errand stores the outcome.
	retried *deadletter.Letter
}

// fail logs a handler's failure, and leaves the task to be tried again or gives it its outcome.
// It never waits: the window does that, so that the executor can go on to other documents.
func (inv *invocation) fail(failure error) {
	if inv.alive.Err() != nil {
		return
	}
	t, policy := inv.task, inv.policy()
	inv.failures.add(failure, t.change.Key)
	if t.setback == nil {
		t.setback = &setback{}
	}
	s := t.setback
	s.note(inv.Deployment, t, failure)
	switch {
	case s.retried != nil:
		t.outcome = s.failed
	case policy.triesAgain(s.letter.Attempts, failure):
		s.resting, s.wait = true, policy.wait(s.letter.Attempts, failure)
	case policy.skip:
		t.outcome = s.failed
	default:
		inv.keep()
	}
}

func (s *setback) note(deployment string, t *task, failure error) {
	letter := schema.DeadLetter{Time: time.Now(), Deployment: deployment, Error: failure.Error(), Attempts: 1, Change: *t.change, Origin: t.origin}
	if s.letter != nil {
		letter.Attempts += s.letter.Attempts
	} else if s.retried != nil {
		letter.Attempts += s.retried.Attempts
		letter.Deployment, letter.Change, letter.Superseded = s.retried.Deployment, s.retried.Change, s.retried.Superseded
	}
	s.failed = threw
	if e, ok := errors.AsType[*script.Exception](failure); ok {
		letter.Stack, letter.Line, letter.Column, letter.SourceLine = e.Stack, e.Line, e.Column, e.SourceLine
	} else if errors.Is(failure, script.ErrTimeout) {
		s.failed = timedOut
	}
	s.letter = &deadletter.Letter{DeadLetter: letter}
}

// keep makes the task's last failure a dead letter.
func (inv *invocation) keep() {
	t := inv.task
	t.outcome, t.setback.store = t.setback.failed, inv.storeLetter
	inv.count(schema.DeadLetters)
}

// tryAgain reports false for a task that a stop has to finish before its next attempt is due.
// That is kept whatever on_error says, since it has not had its retries.
func (inv *invocation) tryAgain() bool {
	s := inv.task.setback
	if s.resting {
		inv.keep()
	} else if s.retried == nil {
		inv.count(schema.Retries)
	}
	return !s.resting
}

// succeed gives a task that outcome. If its event has a dead letter, that goes before the task is finished.
func (w *worker) succeed(t *task) {
	t.outcome = succeeded
	// Without its curl calls, the handler may not have done what it failed to do.
	partly := t.offline && t.counted.of(callsHeld) > 0
	retried := t.setback != nil && t.setback.retried != nil
	if !retried && !partly && w.letterIndex().Has(t.change, t.origin) {
		t.setback = &setback{store: w.storeLetter}
	}
}
