package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"unicode/utf8"

	"millrace/internal/api/wire"
	"millrace/internal/deadletter"
	"millrace/internal/deployment"
	"millrace/schema"
)

var (
	eventNames = map[schema.Op]string{schema.Mutation: "update", schema.Deletion: "delete", schema.Expiration: "expiry", schema.Firing: wire.TimerEvent}
	groupID    = regexp.MustCompile(`^([0-9a-f]{8})?$`)
)

func (s *server) deadLetterRoutes() routes {
	const letters = function + "/dead-letters"
	return routes{
		letters:               {"GET": inspector.may(s.deadLetters)},
		letters + "/groups":   {"GET": inspector.may(s.deadLetterGroups)},
		letters + "/retry":    {"POST": inspector.may(s.retryDeadLetters)},
		letters + "/drop":     {"POST": inspector.may(s.dropDeadLetters)},
		letters + "/{letter}": {"GET": inspector.may(s.deadLetter)},
	}
}

func listed(stored *schema.DeadLetter) wire.DeadLetter {
	change := &stored.Change
	letter := wire.DeadLetter{Letter: stored.ID, Group: stored.Group, Time: stored.Time, Key: string(change.Key), Event: eventNames[change.Op],
		Keyspace: change.Collection.String(), Failure: failureOf(stored), Attempts: stored.Attempts, Superseded: stored.Superseded}
	if !utf8.Valid(change.Key) {
		letter.RawKey = change.Key
	}
	return letter
}

func failureOf(l *schema.DeadLetter) wire.Failure {
	return wire.Failure{Error: l.Error, Stack: l.Stack, Line: l.Line, Column: l.Column, SourceLine: l.SourceLine}
}

func checkGroup(group string) error {
	if !groupID.MatchString(group) {
		return wire.Errorf(wire.InvalidRequest, "error is %q, but must be the id of a group, as the list of dead letters shows it", group)
	}
	return nil
}

// eachDeadLetter visits the letters that the request's query selects.
func (s *server) eachDeadLetter(r *http.Request, visit func(*deadletter.Letter) error) error {
	selector := deadletter.Selector{Key: r.URL.Query().Get("key"), Group: r.URL.Query().Get("error")}
	record, err := s.record(r)
	if err = cmp.Or(err, checkGroup(selector.Group)); err != nil {
		return err
	}
	return s.Deployments.Letters(record).Each(r.Context(), selector, visit)
}

func (s *server) deadLetters(w http.ResponseWriter, r *http.Request) error {
	limit, err := number(r, "limit", 0)
	if err != nil {
		return err
	}
	letters := []wire.DeadLetter{}
	err = s.eachDeadLetter(r, func(l *deadletter.Letter) error {
		if letters = append(letters, listed(&l.DeadLetter)); len(letters) == int(limit) {
			return deadletter.Stop
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(letters, func(a, b wire.DeadLetter) int { return a.Time.Compare(b.Time) })
	return reply(w, letters)
}

func (s *server) deadLetterGroups(w http.ResponseWriter, r *http.Request) error {
	groups := map[string]wire.DeadLetterGroup{}
	err := s.eachDeadLetter(r, func(l *deadletter.Letter) error {
		g := groups[l.Group]
		if g.Count++; g.Count == 1 || l.Time.Before(g.First) {
			g.Group, g.First = l.Group, l.Time
		}
		if l.Time.After(g.Last) {
			g.Last, g.Failure = l.Time, failureOf(&l.DeadLetter)
		}
		if l.Superseded {
			g.Superseded++
		}
		groups[l.Group] = g
		return nil
	})
	if err != nil {
		return err
	}
	sorted := slices.AppendSeq([]wire.DeadLetterGroup{}, maps.Values(groups))
	slices.SortFunc(sorted, func(a, b wire.DeadLetterGroup) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Group, b.Group)) })
	return reply(w, sorted)
}

func (s *server) deadLetter(w http.ResponseWriter, r *http.Request) error {
	record, err := s.record(r)
	if err != nil {
		return err
	}
	var found *wire.WholeDeadLetter
	err = s.Deployments.DeadLetters(r.Context(), record, func(stored *schema.DeadLetter) error {
		found = &wire.WholeDeadLetter{DeadLetter: listed(stored), CAS: stored.Change.CAS}
		if body := stored.Change.Body; stored.Change.JSON && utf8.Valid(body) && json.Valid(body) {
			found.Document = body
		} else {
			found.Binary = body
		}
		return deadletter.Stop
	}, r.PathValue("letter"))
	if err != nil {
		return err
	} else if found == nil {
		return noSuchLetter(r, r.PathValue("letter"))
	}
	return reply(w, found)
}

func noSuchLetter(r *http.Request, id string) error {
	return wire.Errorf(wire.DeadLetterNotFound, "function %s has no dead letter %q", nameOf(r), id)
}

// selection reads the body of a retry or a drop. It refuses an id that is not there, before anything is done.
func (s *server) selection(w http.ResponseWriter, r *http.Request) (record *schema.FunctionRecord, selector deadletter.Selector, force bool, err error) {
	var body wire.DeadLetterSelector
	record, err = s.record(r)
	err = cmp.Or(err, readJSON(w, r, &body))
	selector = deadletter.Selector{IDs: body.Letters, Key: cmp.Or(string(body.RawKey), body.Key), Group: body.Group, Superseded: body.Superseded}
	if err == nil && selector.Narrows() == body.All {
		err = wire.Errorf(wire.InvalidRequest, `say which dead letters: "letters", "key", "error" or "superseded", or else "all": true`)
	}
	if err = cmp.Or(err, checkGroup(selector.Group)); err != nil || len(selector.IDs) == 0 {
		return record, selector, body.Force, err
	}
	present := map[string]bool{}
	err = s.Deployments.Letters(record).Each(r.Context(), deadletter.Selector{IDs: selector.IDs}, func(l *deadletter.Letter) error {
		present[l.ID] = true
		return nil
	})
	if missing := slices.IndexFunc(selector.IDs, func(id string) bool { return !present[id] }); err == nil && missing >= 0 {
		err = noSuchLetter(r, selector.IDs[missing])
	}
	return record, selector, body.Force, err
}

func (s *server) dropDeadLetters(w http.ResponseWriter, r *http.Request) error {
	record, selector, _, err := s.selection(w, r)
	if err != nil {
		return err
	}
	dropped, err := s.Deployments.DropDeadLetters(r.Context(), record, selector)
	if err != nil {
		return err
	}
	return reply(w, wire.Dropped{Dropped: dropped})
}

func (s *server) retryDeadLetters(w http.ResponseWriter, r *http.Request) error {
	record, selector, force, err := s.selection(w, r)
	if err != nil {
		return err
	}
	counts, err := s.Deployments.RetryDeadLetters(r.Context(), record, selector, force)
	if errors.Is(err, deployment.ErrNotRunning) {
		if record, err = s.record(r); err == nil {
			err = cannotRetry(record, counts)
		}
	}
	if err != nil {
		return err
	}
	return reply(w, counts)
}

func cannotRetry(record *schema.FunctionRecord, counts schema.RetryCounts) error {
	code, remedy := wire.NotBootstrapped, "try again once it is deployed"
	if deployed, processing := record.State.Flags(); !deployed {
		code, remedy = wire.NotDeployed, "deploy it first"
	} else if !processing {
		code, remedy = wire.Paused, "resume it first"
	}
	if counts != (schema.RetryCounts{}) {
		remedy += ". Before that: " + counts.String()
	}
	return wire.Errorf(code, "function %s is %s, and a retry needs it deployed: %s", record.Function.PrintedName(), record.State, remedy)
}
