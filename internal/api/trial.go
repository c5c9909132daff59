package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/nats-io/nats.go"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/internal/deployment"
	"millrace/schema"
)

func (s *server) trialRoutes() routes {
	return routes{
		function + "/try":             {"POST": manager.may(s.try)},
		function + "/debug":           {"GET": viewer.may(s.showDebugger), "POST": steadyManager.may(s.debug)},
		function + "/debug/{session}": {"POST": manager.may(s.commandDebugger).taking(maxSmallBytes)},
	}
}

func (s *server) try(w http.ResponseWriter, r *http.Request) error {
	trial, err := s.readTrial(w, r, false)
	if err != nil {
		return err
	}
	tried := wire.Tried{Effects: []schema.Effect{}}
	err = s.Deployments.Trial(r.Context(), trial, func(news schema.RehearsalNews) error {
		switch {
		case news.Event != nil:
			tried.Event = news.Event
		case news.Effect != nil:
			tried.Effects = append(tried.Effects, *news.Effect)
		case news.Result != nil:
			tried.TrialResult = *news.Result
		case news.Last && tried.Outcome == "":
			tried.Outcome, tried.Error = schema.TrialAborted, news.Error
		}
		return nil
	})
	if err != nil {
		return explainTrial(err)
	}
	return reply(w, tried)
}

func explainTrial(err error) error {
	if refused, ok := errors.AsType[deployment.Refused](err); ok {
		return wire.NewError(wire.NoRunner, refused.Error())
	} else if errors.Is(err, nats.ErrMaxPayload) {
		return wire.Errorf(wire.RequestTooLarge, "the definition and the document do not fit in one message: store the document, and give its key alone")
	}
	return err
}

func (s *server) debuggerEnabled(ctx context.Context, scope schema.FunctionScope) (bool, error) {
	config, err := s.Catalog.ServerConfig(ctx)
	return s.AlwaysDebug || config.For(scope).DebuggerEnabled(), err
}

func (s *server) showDebugger(w http.ResponseWriter, r *http.Request) error {
	enabled, err := s.debuggerEnabled(r.Context(), scopeOf(r))
	if err != nil {
		return err
	}
	return reply(w, wire.DebuggerState{Enabled: enabled})
}

func (s *server) requireDebugger(r *http.Request) error {
	enabled, err := s.debuggerEnabled(r.Context(), scopeOf(r))
	if err == nil && !enabled {
		return wire.Errorf(wire.DebuggerDisabled, "the debugger is off: set enable_debugger in the server's config")
	}
	return err
}

// debug streams lines of JSON for as long as the session lasts, and the session ends with its stream.
func (s *server) debug(w http.ResponseWriter, r *http.Request) error {
	if err := s.requireDebugger(r); err != nil {
		return err
	}
	trial, err := s.readTrial(w, r, true)
	if err != nil {
		return err
	}
	trial.Session = rand.Text()
	trial.Commands = commandSubject(r, trial.Session)
	lines, begun := json.NewEncoder(w), false
	lines.SetEscapeHTML(false)
	err = s.Deployments.Trial(r.Context(), trial, func(news schema.RehearsalNews) error {
		w.Header().Set("Content-Type", "application/x-ndjson")
		// A proxy must not keep a pause to itself.
		w.Header().Set("X-Accel-Buffering", "no")
		begun = true
		return cmp.Or(lines.Encode(news), http.NewResponseController(w).Flush())
	})
	if err != nil && begun {
		_ = lines.Encode(schema.RehearsalNews{Last: true, Error: cmp.Or(context.Cause(r.Context()), err).Error()}) // A client that has gone cannot be told.
		return nil
	}
	return explainTrial(err)
}

// commandSubject lets any api process reach a session, but only for its own function and user,
// and only while that has the roles by which the run was allowed.
func commandSubject(r *http.Request, session string) string {
	caller := access.From(r.Context())
	owner := fmt.Appendf(nil, "%q %q %q %q", caller.Ref(), fmt.Sprint(caller.Roles), nameOf(r), session)
	return fmt.Sprintf("%s.%x", schema.DebugSubject, sha256.Sum256(owner))
}

func (s *server) commandDebugger(w http.ResponseWriter, r *http.Request) error {
	var command schema.DebugCommand
	if err := cmp.Or(s.requireDebugger(r), readJSON(w, r, &command)); err != nil {
		return err
	}
	answer, err := s.Deployments.Debug(r.Context(), commandSubject(r, r.PathValue("session")), command)
	switch {
	case errors.Is(err, deployment.ErrNoSession):
		return wire.Errorf(wire.NoDebugSession, "you have no such debugger session of function %s: it may have ended", nameOf(r))
	case err != nil:
		return err
	case answer.Refusal != "":
		return wire.NewError(wire.InvalidRequest, answer.Refusal)
	}
	return reply(w, answer)
}
