package api

import (
	"crypto/sha256"
	"fmt"
	"net/http"

	"millrace/internal/api/wire"
	"millrace/internal/lifecycle"
	"millrace/schema"
)

func definition(record *schema.FunctionRecord) any { return record.Published() }
func settings(record *schema.FunctionRecord) any   { return record.Published().Settings }
func config(record *schema.FunctionRecord) any     { return record.Published().Config }
func code(record *schema.FunctionRecord) string    { return record.Function.Code }

func checksum(record *schema.FunctionRecord) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(record.Function.Code)))
}

func (s *server) record(r *http.Request) (*schema.FunctionRecord, error) {
	return s.functions.Get(r.Context(), nameOf(r))
}

func (s *server) showing(part func(*schema.FunctionRecord) any) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		record, err := s.record(r)
		if err != nil {
			return err
		}
		setTag(w, lifecycle.Tag(record))
		return reply(w, part(record))
	}
}

func (s *server) showingText(part func(*schema.FunctionRecord) string) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		record, err := s.record(r)
		if err != nil {
			return err
		}
		setTag(w, lifecycle.Tag(record))
		return replyBytes(w, textType, []byte(part(record)))
	}
}

// readDefinition reads the definition of the one function that the URL names.
func readDefinition(w http.ResponseWriter, r *http.Request) (schema.Function, error) {
	functions, err := readDefinitions(w, r)
	if err != nil {
		return schema.Function{}, err
	}
	if len(functions) != 1 {
		return schema.Function{}, wire.Errorf(wire.InvalidRequest, "the body has %d definitions, but this route takes one: use /api/v1/functions", len(functions))
	}
	fn, scope := functions[0], scopeOf(r)
	if name := r.PathValue("name"); fn.Name != name {
		return fn, wire.Errorf(wire.NameMismatch, "the URL names function %q, but appname is %q", name, fn.Name)
	}
	if !scope.Global() {
		if !fn.Scope.Global() && fn.Scope != scope {
			return fn, wire.Errorf(wire.InvalidRequest, "the URL names function %s, but function_scope makes it %s", nameOf(r), fn.PrintedName())
		}
		fn.Scope = scope
	} else if !fn.Scope.Global() {
		noteInAudit(r, "function", clipped(fn.PrintedName()))
	}
	return fn, nil
}

func (s *server) saveFunction(w http.ResponseWriter, r *http.Request) error {
	fn, err := readDefinition(w, r)
	if err != nil {
		return err
	}
	if err := s.functions.Save(conditional(w, r), fn); err != nil {
		return err
	}
	return reply(w, s.saved(r.Context(), &fn))
}

func (s *server) revise(w http.ResponseWriter, r *http.Request) error {
	fn, err := readDefinition(w, r)
	if err != nil {
		return err
	}
	restart, err := flag(r, "restart")
	if err != nil {
		return err
	}
	outcome, err := s.functions.Revise(conditional(w, r), fn, restart)
	if err != nil {
		return err
	}
	return reply(w, wire.Revision{Outcome: outcome})
}

func (s *server) deleteFunction(w http.ResponseWriter, r *http.Request) error {
	handlerUUID, err := number(r, "handleruuid", 0)
	if err != nil {
		return err
	}
	return acknowledge(w, s.functions.Delete(conditional(w, r), nameOf(r), handlerUUID), deletedText, nameOf(r))
}

func (s *server) saveSettings(w http.ResponseWriter, r *http.Request) error {
	var settings schema.Settings
	if err := readJSON(w, r, &settings); err != nil {
		return err
	}
	return acknowledge(w, s.functions.Configure(conditional(w, r), nameOf(r), settings), savedText, nameOf(r))
}

func (s *server) saveConfig(w http.ResponseWriter, r *http.Request) error {
	var config schema.Config
	if err := readJSON(w, r, &config); err != nil {
		return err
	}
	err := s.functions.Edit(conditional(w, r), nameOf(r), func(fn *schema.Function) { fn.Config = config })
	return acknowledge(w, err, savedText, nameOf(r))
}

func (s *server) saveCode(w http.ResponseWriter, r *http.Request) error {
	text, err := readText(w, r)
	if err != nil {
		return err
	}
	err = s.functions.Edit(conditional(w, r), nameOf(r), func(fn *schema.Function) { fn.Code = string(text) })
	return acknowledge(w, err, savedText, nameOf(r))
}

func (s *server) deploy(w http.ResponseWriter, r *http.Request) error {
	var settings schema.Settings
	if err := readJSON(w, r, &settings); err != nil {
		return err
	}
	paused, err := flag(r, "paused")
	if err != nil {
		return err
	}
	rearm, err := flag(r, "rearm_timers")
	if err != nil {
		return err
	}
	deploy := s.functions.Deploy
	if rearm {
		deploy = s.functions.DeployRearming
	}
	return acknowledge(w, deploy(conditional(w, r), nameOf(r), settings, paused), "Function: %s is deploying", nameOf(r))
}

func (s *server) beginning(op lifecycle.Operation, doing string) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		return acknowledge(w, s.functions.Begin(conditional(w, r), nameOf(r), op), "Function: %s is %s", nameOf(r), doing)
	}
}
