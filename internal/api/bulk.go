package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/internal/usertext"
	"millrace/schema"
)

const (
	savedText   = "Function: %s saved"
	deletedText = "Function: %s deleted"
)

// visible returns the functions that the caller may see.
func (s *server) visible(r *http.Request) ([]*schema.FunctionRecord, error) {
	p := access.From(r.Context())
	records, err := s.functions.List(r.Context())
	return slices.DeleteFunc(records, func(record *schema.FunctionRecord) bool { return p.MayView(record.Function.PrintedName()) != nil }), err
}

// each returns what show makes of every visible function. It is never nil, so that it encodes as an array.
func each[T any](s *server, r *http.Request, show func(*schema.FunctionRecord) T) ([]T, error) {
	records, err := s.visible(r)
	if err != nil {
		return nil, err
	}
	shown := make([]T, len(records))
	for i, record := range records {
		shown[i] = show(record)
	}
	return shown, nil
}

func replyEach[T any](s *server, w http.ResponseWriter, r *http.Request, show func(*schema.FunctionRecord) T) error {
	shown, err := each(s, r, show)
	if err != nil {
		return err
	}
	return reply(w, shown)
}

func (s *server) listFunctions(w http.ResponseWriter, r *http.Request) error {
	return replyEach(s, w, r, definition)
}

// exported clears the flags, so that loading an export elsewhere starts nothing.
func exported(record *schema.FunctionRecord) schema.Function {
	fn := record.Published()
	fn.Settings[schema.DeploymentStatus], fn.Settings[schema.ProcessingStatus] = false, false
	return fn
}

func (s *server) exportFunctions(w http.ResponseWriter, r *http.Request) error {
	return replyEach(s, w, r, exported)
}

func (s *server) deleteFunctions(w http.ResponseWriter, r *http.Request) error {
	var names []string
	results, err := each(s, r, func(record *schema.FunctionRecord) wire.Result {
		name := record.Function.PrintedName()
		names = append(names, name)
		return resultOf(s.functions.Delete(r.Context(), name, 0), deletedText, name)
	})
	if err != nil {
		return err
	}
	noteResults(r.Context(), names, results)
	return reply(w, results)
}

func (s *server) saveFunctions(w http.ResponseWriter, r *http.Request) error {
	functions, err := readDefinitions(w, r)
	if err != nil {
		return err
	}
	return reply(w, s.storeEach(r.Context(), functions, s.functions.Save))
}

func (s *server) importFunctions(w http.ResponseWriter, r *http.Request) error {
	functions, err := readDefinitions(w, r, usertext.CheckKeys)
	if err != nil {
		return err
	}
	return s.importEach(w, r, functions)
}

// importEach fails if no item succeeds, since couchbase-cli takes any 200 for success.
func (s *server) importEach(w http.ResponseWriter, r *http.Request, functions []schema.Function) error {
	seen := map[string]bool{}
	for _, fn := range functions {
		if seen[fn.PrintedName()] && fn.Name != "" {
			return wire.Errorf(wire.InvalidRequest, "two definitions have the appname %q in one function_scope: keep one", fn.Name)
		}
		seen[fn.PrintedName()] = true
	}
	results := s.storeEach(r.Context(), functions, s.functions.Import)
	if len(results) > 0 && !slices.ContainsFunc(results, func(result wire.Result) bool { return result.Code == 0 }) {
		return wire.NewError(wire.InvalidRequest, results)
	}
	return reply(w, results)
}

func (s *server) storeEach(ctx context.Context, functions []schema.Function, store func(context.Context, schema.Function) error) []wire.Result {
	names, results := make([]string, len(functions)), make([]wire.Result, len(functions))
	defer noteResults(ctx, names, results)
	for i, fn := range functions {
		names[i] = fn.PrintedName()
		if err := store(ctx, fn); err != nil {
			results[i] = resultOf(err, savedText, fn.PrintedName())
		} else {
			results[i] = s.saved(ctx, &fn)
		}
	}
	return results
}

// saved tells of a definition that has been stored. Only the record knows which of its masks stood for a secret.
func (s *server) saved(ctx context.Context, fn *schema.Function) wire.Result {
	result := resultOf(nil, savedText, fn.PrintedName())
	if record, err := s.functions.Get(ctx, fn.PrintedName()); err == nil {
		if missing := record.Function.Config.MissingSecrets(); missing != nil {
			result.Warning = &wire.Warning{Status: fmt.Sprint(result.Info), Warnings: missing}
		}
	}
	return result
}

func resultOf(err error, format, name string) wire.Result {
	if err == nil {
		return wire.Result{Info: fmt.Sprintf(format, name)}
	}
	refusal := asRefusal(err)
	return wire.Result{Code: refusal.Code, Info: refusal.Description}
}
