package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"millrace/internal/holdback"
	"millrace/internal/script"
	"millrace/internal/script/debug"
	"millrace/schema"
)

// tryAllowance is the time that a trial without a debugger has beyond execution_timeout, for its stores.
const tryAllowance = 20 * time.Second

var errStopped = errors.New("the run was stopped")

var trialJob = newJob("trial", runTrial)

// trial runs one event of any definition with its effects held back, and tells of them as they come.
type trial struct {
	schema.Trial
	*worker
	store   *holdback.Watched
	tell    func(schema.RehearsalNews)
	session *debugSession
	effects trialEffects
}

func (c *Consumer) trial(ctx context.Context, request schema.Trial) error {
	return trialJob.run(ctx, c, &request.Function, request)
}

// runTrial is the job's process. It does not wait for a handler that will not end.
func runTrial(ctx context.Context, p *child, request schema.Trial) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	tr := &trial{Trial: request, tell: func(news schema.RehearsalNews) {
		if err := tellNews(ctx, p.js.Conn(), request.Inbox, news); err != nil {
			stop(fmt.Errorf("its caller has stopped listening: %w", err))
		}
	}}
	tr.store = &holdback.Watched{Store: holdback.NewStore(p.store), Wrote: tr.wrote, Queried: tr.queried, NoTimers: !request.Timers}
	if request.Debug != nil {
		tr.session = newDebugSession(debug.New(tr.tellProgress), stop)
		defer tr.session.close(p.js.Conn())
	} else {
		limit := time.Duration(request.Function.Settings.Int("execution_timeout"))*time.Second + tryAllowance
		time.AfterFunc(limit, func() { stop(fmt.Errorf("it has not ended after %v: a store is slow or cannot be reached", limit)) })
	}
	ended := make(chan error, 1)
	go func() { ended <- tr.run(ctx, p) }()
	for {
		stopping := ctx.Err() != nil
		select {
		case err := <-ended:
			return cmp.Or(context.Cause(ctx), err)
		case <-time.After(totalsEvery):
		}
		// A paused handler does not keep the process, which has had time to close its readers.
		if stopping {
			return context.Cause(ctx)
		}
		tr.tell(schema.RehearsalNews{})
	}
}

func (tr *trial) tellProgress(news schema.TrialNews) { tr.tell(schema.RehearsalNews{TrialNews: news}) }

func (tr *trial) run(ctx context.Context, p *child) (err error) {
	var debugger *debug.Debugger
	if tr.session != nil {
		debugger = tr.session.debugger
	}
	// No log is read by this worker, so it needs only the source's name.
	record := schema.FunctionRecord{Function: tr.Function, Owner: tr.Owner, Deployment: &schema.Deployment{
		ID: cmp.Or(tr.Deployment, schema.NewID()), Log: &schema.Log{Source: tr.Function.Config.Source(), Lanes: 1}}}
	if tr.worker, err = p.newDetachedWorker(ctx, &record, tr.store); err != nil {
		return err
	}
	tr.debugger = debugger
	if err = cmp.Or(tr.connectQueries(ctx), tr.connectBindings(ctx)); err != nil {
		return err
	}
	if err = tr.load(); err != nil {
		tr.tellProgress(schema.TrialNews{Result: resultOf(pending, fmt.Errorf("loading the script: %w", err))})
		return nil
	}
	if tr.session != nil {
		lines := debugger.Arm(*tr.Debug)
		if err := tr.session.listen(tr.js.Conn(), tr.Commands); err != nil {
			return err
		}
		tr.tellProgress(schema.TrialNews{Session: tr.Session, Breakpoints: lines})
	}
	t, err := tr.event(ctx)
	if err != nil {
		return err
	}
	tr.tellProgress(schema.TrialNews{Event: &schema.TrialEvent{Kind: eventKinds[t.change.Op], Keyspace: t.change.Collection.String(), Key: string(t.change.Key)}})
	t.held, t.repeat, tr.effects.event = tr.held, true, t.change
	result := resultOf(tr.loneInvocation(t).rehearse())
	result.Unlisted = tr.effects.unlisted
	tr.tellProgress(schema.TrialNews{Result: result})
	return nil
}

var eventKinds = [...]string{schema.Mutation: "update", schema.Deletion: "delete", schema.Expiration: "expiry", schema.Firing: "timer"}

func resultOf(how outcome, failure error) *schema.TrialResult {
	if thrown, ok := errors.AsType[*script.Exception](failure); ok {
		return &schema.TrialResult{Outcome: schema.TrialFailed, Error: thrown.Message, Stack: thrown.Stack, Line: thrown.Line, Column: thrown.Column}
	}
	switch {
	case failure != nil:
		return &schema.TrialResult{Outcome: schema.TrialFailed, Error: failure.Error()}
	case how == suppressed:
		return &schema.TrialResult{Outcome: schema.TrialSkipped}
	case how == unhandled:
		return &schema.TrialResult{Outcome: schema.TrialUnhandled}
	}
	return &schema.TrialResult{Outcome: schema.TrialSucceeded}
}
