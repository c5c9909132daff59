package script

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dop251/goja"

	"millrace/internal/script/analysis"
	"millrace/internal/script/document"
	"millrace/internal/script/sqlpp"
	"millrace/internal/store"
	"millrace/internal/usertext"
)

// QueryHost runs queries.
type QueryHost interface {
	// Query starts q, and cancels it when ctx ends. A handler can catch a
	// *store.QueryError, from here or from the rows.
	Query(ctx context.Context, q *store.Query) (store.Rows, error)
	// CountQueryFailure is told of each error of a query that reaches the handler.
	CountQueryFailure(service store.QueryService)
}

const (
	maxContextIDBytes = 62
	// maxPositional keeps a sparse array from being walked for ever.
	maxPositional = 1 << 16
)

var queryErrors = map[store.QueryService]errorClass{store.SQL: n1qlError, store.Analytics: analyticsError, store.Search: searchError}

func namedServices(script *analysis.Script) (services []store.QueryService) {
	if script.NamesMethod("n1qlQuery") || script.NamesGlobal("N1QL") || script.NamesGlobal("N1qlQuery") {
		services = append(services, store.SQL)
	}
	if script.NamesMethod("analyticsQuery") {
		services = append(services, store.Analytics)
	}
	if script.NamesMethod("searchQuery") {
		services = append(services, store.Search)
	}
	return services
}

func (e *engine) installQueries() {
	document.Must(e.vm.Set("N1QL", e.installMethod("n1qlQuery", e.statementRunner(store.SQL))))
	document.Must(e.vm.Set("N1qlQuery", e.native("N1qlQuery", e.newOldQuery)))
	e.installMethod("analyticsQuery", e.statementRunner(store.Analytics))
	e.installSearch()
}

func (e *engine) statementRunner(service store.QueryService) builtin {
	return func(call goja.FunctionCall) goja.Value {
		return e.newHandle(e.startQuery(e.readStatement(service, call)))
	}
}

// throwQuery throws the service's class of error.
func (e *engine) throwQuery(service store.QueryService, message string) {
	e.host.CountQueryFailure(service)
	panic(e.newError(queryErrors[service], message))
}

// readStatement reads the arguments (statement, parameters, options).
func (e *engine) readStatement(service store.QueryService, call goja.FunctionCall) *store.Query {
	if len(call.Arguments) == 0 {
		e.throwQuery(service, "Need at least the query")
	}
	if !goja.IsString(call.Argument(0)) {
		e.throwQuery(service, "Expecting a string for the first parameter")
	}
	q := &store.Query{Service: service, Text: call.Argument(0).String()}
	if settings := e.program.function.Settings; service == store.SQL {
		q.Consistent, q.Prepared = settings.Text("n1ql_consistency") == "request", settings.Bool("n1ql_prepare_all")
	}
	if parameters, ok := call.Argument(1).(*goja.Object); ok {
		e.readParameters(q, parameters)
	} else if !goja.IsUndefined(call.Argument(1)) {
		e.throwQuery(service, "Expecting an object or an array for the second parameter")
	}
	if options, ok := call.Argument(2).(*goja.Object); ok {
		e.readQueryOptions(q, options)
	}
	dialect := e.program.source.dialect
	if q.Connection != "" {
		dialect = sqlpp.Postgres
	}
	q.MayWrite = dialect.MayWrite(q.Text)
	return q
}

func (e *engine) readParameters(q *store.Query, parameters *goja.Object) {
	if parameters.ClassName() != "Array" {
		q.Named = map[string]json.RawMessage{}
		for _, name := range parameters.Keys() {
			q.Named[strings.TrimLeft(name, " $")] = e.queryValue(q, parameters.Get(name), "for named parameters")
		}
		return
	}
	length := parameters.Get("length").ToInteger()
	if length > maxPositional {
		e.throwQuery(q.Service, fmt.Sprintf("A query takes at most %d positional parameters", maxPositional))
	}
	for i := range length {
		q.Positional = append(q.Positional, e.queryValue(q, parameters.GetIdx(i), fmt.Sprint("at index ", i, " for positional parameters")))
	}
}

// queryValue encodes a value. where says in an error which it was.
func (e *engine) queryValue(q *store.Query, value goja.Value, where string) []byte {
	value = orUndefined(value)
	text, isJSON := e.codec.AppendDocument(nil, value)
	if !isJSON {
		e.throwQuery(q.Service, fmt.Sprintf("Invalid data type %s: %q is not a valid type", where, cmp.Or(unstorableType(value), "undefined")))
	}
	return text
}

func (e *engine) readQueryOptions(q *store.Query, options *goja.Object) {
	if consistency := orUndefined(options.Get("consistency")); !goja.IsUndefined(consistency) {
		if !goja.IsString(consistency) {
			e.throwQuery(q.Service, "Expecting a string for consistency")
		}
		if q.Consistent = consistency.String() == "request"; !q.Consistent && consistency.String() != "none" {
			e.throwQuery(q.Service, "consistency must be one of 'none', 'request'")
		}
	}
	if id := orUndefined(options.Get("clientContextId")); !goja.IsUndefined(id) {
		q.ContextID = string(e.queryValue(q, id, "for clientContextId"))
	}
	if name := orUndefined(options.Get("connection")); !goja.IsUndefined(name) {
		if q.Connection = name.String(); !goja.IsString(name) || q.Connection == "" {
			e.throwQuery(q.Service, "Expecting the name of a PostgreSQL connection for connection")
		}
	}
	if prepared := orUndefined(options.Get("isPrepared")); !goja.IsUndefined(prepared) {
		if q.Prepared = prepared.ToBoolean(); !prepared.StrictEquals(e.vm.ToValue(q.Prepared)) {
			e.throwQuery(q.Service, "Expecting a boolean for isPrepared property")
		}
	}
}

var unfitForContextID = strings.NewReplacer(`\`, "", `"`, "")

// contextID makes an id fit for the query service. Without one, it names the place of the call.
func (s *source) contextID(id string, frames []goja.StackFrame) string {
	for i := 0; id == "" && i < len(frames); i++ {
		if line, _ := s.place(&frames[i]); line != 0 {
			id = fmt.Sprintf("%d@%s(%s)", line, s.fileName, frames[i].FuncName())
		}
	}
	id = unfitForContextID.Replace(id)
	return usertext.Cut(id, maxContextIDBytes)
}

// newOldQuery is new N1qlQuery(statement, {namedParams, consistency}).
func (e *engine) newOldQuery(call goja.ConstructorCall) *goja.Object {
	query, named, options := call.This, e.vm.NewObject(), e.vm.NewObject()
	document.Define(options, "consistency", e.vm.ToValue("none"))
	if given, ok := call.Argument(1).(*goja.Object); ok {
		if parameters, ok := given.Get("namedParams").(*goja.Object); ok {
			for _, name := range parameters.Keys() {
				document.Define(named, name, orUndefined(parameters.Get(name)))
			}
		}
		if consistency := given.Get("consistency"); consistency != nil {
			document.Define(options, "consistency", consistency)
		}
	}
	document.Define(query, "statement", call.Argument(0))
	document.Define(query, "named", named)
	document.Define(query, "options", options)
	document.Define(query, "execQuery", e.native("execQuery", func(goja.FunctionCall) goja.Value {
		arguments := []goja.Value{orUndefined(query.Get("statement")), orUndefined(query.Get("named")), orUndefined(query.Get("options"))}
		c := e.startQuery(e.readStatement(store.SQL, goja.FunctionCall{Arguments: arguments}))
		var rows []any
		for row := e.nextRow(c); row != nil; row = e.nextRow(c) {
			rows = append(rows, row)
		}
		return e.vm.NewArray(rows...)
	}))
	return query
}
