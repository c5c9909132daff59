package api

import (
	"cmp"
	"fmt"
	"net/http"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/internal/deadletter"
	"millrace/internal/store"
	"millrace/schema"
)

var trialOps = map[string]schema.Op{"": schema.Mutation, "update": schema.Mutation, "delete": schema.Deletion, "expiry": schema.Expiration}

// readTrial returns a run that the caller may make, with the caller's rights.
func (s *server) readTrial(w http.ResponseWriter, r *http.Request, debugged bool) (trial schema.Trial, err error) {
	var asked wire.TrialRequest
	if err := readJSON(w, r, &asked); err != nil {
		return trial, err
	}
	saved, err := s.record(r)
	if wire.HasCode(err, wire.FunctionNotFound) && asked.Function != nil && asked.Letter == "" {
		saved = &schema.FunctionRecord{}
	} else if err != nil {
		return trial, err
	}
	fn, caller := *cmp.Or(asked.Function, &saved.Function), access.From(r.Context())
	if fn.Scope.Global() {
		fn.Scope = scopeOf(r)
	}
	if fn.PrintedName() != nameOf(r) {
		return trial, wire.Errorf(wire.NameMismatch, "the URL names function %s, but the definition is of %s", nameOf(r), fn.PrintedName())
	}
	if trial.Function, err = s.functions.PrepareTrial(r.Context(), fn, caller.MayRun); err != nil {
		return trial, err
	}
	trial.Owner = caller.Ref()
	// The saved function's timers, and which writes are its own, are as much its own as its dead letters.
	inspection := caller.MayInspect(saved)
	if d, config := saved.Deployment, trial.Function.Config; d != nil && inspection == nil &&
		config.Source() == saved.Function.Config.Source() && config.Metadata() == saved.Function.Config.Metadata() {
		trial.Deployment, trial.Timers = d.ID, d.Timers
	}
	if debugged {
		trial.Debug = &asked.DebugSetup
	}
	switch byKey, byLetter := asked.Key != "", asked.Letter != ""; {
	case byKey && !byLetter && !asked.Next:
		trial.Document, err = s.trialDocument(r, &asked, trial.Function.Config.Source())
	case byLetter && !byKey && !asked.Next:
		if err = inspection; err == nil {
			trial.Letter, err = s.trialLetter(r, saved, asked.Letter)
		}
	case asked.Next && !byKey && !byLetter && debugged:
		trial.Next, err = s.trialNext(r, trial.Function.Config.Source(), asked.KeyPrefix)
	default:
		err = wire.Errorf(wire.InvalidRequest, `say which event: give one of "key" and "letter", or to the debugger "next": true`)
	}
	return trial, err
}

func (s *server) trialDocument(r *http.Request, asked *wire.TrialRequest, source schema.Keyspace) (*schema.TrialDocument, error) {
	op, known := trialOps[asked.Event]
	keyspace, err := source, error(nil)
	if asked.Keyspace != "" {
		keyspace, err = schema.ParseKeyspace(asked.Keyspace)
	}
	switch {
	case !known:
		return nil, wire.Errorf(wire.InvalidRequest, "event is %.40q, but must be update, delete or expiry", asked.Event)
	case op != schema.Mutation && asked.Document != nil:
		return nil, wire.Errorf(wire.InvalidRequest, "only an update has a document")
	case len(asked.Key) > maxKeyPrefix:
		return nil, wire.Errorf(wire.InvalidRequest, "the key has more than %d bytes", maxKeyPrefix)
	case err != nil || keyspace.HasWildcard() || !keyspace.Overlaps(source) || keyspace.Scope == schema.SystemScope:
		return nil, wire.Errorf(wire.InvalidRequest, "keyspace must name one collection of the source, %s", source)
	}
	document := &schema.TrialDocument{Keyspace: keyspace, Key: asked.Key, Op: op, Body: asked.Document}
	if err := s.functions.CheckKeyspaces(r.Context(), keyspace); err != nil || op != schema.Mutation || asked.Document != nil {
		return document, err
	}
	if err := access.From(r.Context()).Need(schema.Role{Kind: schema.RoleReader, On: keyspace}); err != nil {
		return nil, err
	}
	documents, err := s.Store.Documents(r.Context(), keyspace)
	if err == nil {
		_, err = documents.Get(r.Context(), []byte(asked.Key))
	}
	if err != nil {
		return nil, fmt.Errorf("key %q in %s: %w", asked.Key, keyspace, err)
	}
	return document, nil
}

func (s *server) trialLetter(r *http.Request, saved *schema.FunctionRecord, id string) (letter *schema.TrialLetter, err error) {
	err = s.Deployments.Letters(saved).Each(r.Context(), deadletter.Selector{IDs: []string{id}}, func(found *deadletter.Letter) error {
		letter = &schema.TrialLetter{FunctionID: saved.ID, Ref: found.Ref}
		return deadletter.Stop
	})
	if err == nil && letter == nil {
		err = noSuchLetter(r, id)
	}
	return letter, err
}

func (s *server) trialNext(r *http.Request, source schema.Keyspace, keyPrefix string) (*schema.TrialNext, error) {
	current, err := s.Store.Source(r.Context(), source)
	if err != nil {
		return nil, err
	}
	records, err := s.functions.List(r.Context())
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		if d := record.Deployment; d != nil && d.Log != nil && d.Log.Source == source && store.Feeds(current, *d.Log) {
			return &schema.TrialNext{Log: d.Log, KeyPrefix: keyPrefix}, nil
		}
	}
	// To follow a table, the run would have to publish it, and a run changes nothing.
	if _, journaled := current.(store.Journaled); journaled {
		return nil, wire.Errorf(wire.NotDeployed, "nothing follows the changes of table %s, so none can be caught: deploy a function on it (paused will do), or choose a row", source)
	}
	return &schema.TrialNext{KeyPrefix: keyPrefix}, nil
}
