package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"millrace/internal/api/wire"
	"millrace/schema"
)

const (
	savedText   = "Function: %s saved"
	deletedText = "Function: %s deleted"
)

// each returns what show makes of every function. It is never nil, so that it encodes as an array.
func each[T any](s *server, r *http.Request, show func(*schema.FunctionRecord) T) ([]T, error) {
	records, err := s.functions.List(r.Context())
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

// exportFunctions clears the flags, so that loading an export elsewhere starts nothing.
func (s *server) exportFunctions(w http.ResponseWriter, r *http.Request) error {
	return replyEach(s, w, r, func(record *schema.FunctionRecord) schema.Function {
		fn := record.Published()
		fn.Settings[schema.DeploymentStatus], fn.Settings[schema.ProcessingStatus] = false, false
		return fn
	})
}

func (s *server) deleteFunctions(w http.ResponseWriter, r *http.Request) error {
	return replyEach(s, w, r, func(record *schema.FunctionRecord) wire.Result {
		name := record.Function.PrintedName()
		return resultOf(s.functions.Delete(r.Context(), name, 0), deletedText, name)
	})
}

func (s *server) saveFunctions(w http.ResponseWriter, r *http.Request) error {
	results, err := storeEach(w, r, s.functions.Save)
	if err != nil {
		return err
	}
	return reply(w, results)
}

// importFunctions fails if no item succeeds, since couchbase-cli takes any 200 for success.
func (s *server) importFunctions(w http.ResponseWriter, r *http.Request) error {
	results, err := storeEach(w, r, s.functions.Import)
	if err != nil {
		return err
	}
	if len(results) > 0 && !slices.ContainsFunc(results, func(result wire.Result) bool { return result.Code == 0 }) {
		return wire.NewError(wire.InvalidRequest, results)
	}
	return reply(w, results)
}

func storeEach(w http.ResponseWriter, r *http.Request, store func(context.Context, schema.Function) error) ([]wire.Result, error) {
	functions, err := readDefinitions(w, r)
	results := make([]wire.Result, len(functions))
	for i, fn := range functions {
		results[i] = resultOf(store(r.Context(), fn), savedText, fn.PrintedName())
	}
	return results, err
}

func resultOf(err error, format, name string) wire.Result {
	if err == nil {
		return wire.Result{Info: fmt.Sprintf(format, name)}
	}
	refusal := asRefusal(err)
	return wire.Result{Code: refusal.Code, Info: refusal.Description}
}
