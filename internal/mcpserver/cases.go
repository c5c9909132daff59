package mcpserver

import (
	"context"
	"errors"

	"millrace/internal/client"
	"millrace/schema"
)

type testArguments struct {
	Name string `json:"function_name,omitempty" jsonschema:"A stored function, in place of definition."`
	scoped
	Definition *object `json:"definition,omitempty" jsonschema:"As for admin_eventing_upsert_function. It is not stored."`
	suite
}

type suite struct {
	Cases    []object `json:"cases" jsonschema:"Up to 100, each {name, steps}. A step is one of {update: {id, doc}}, {delete: {id}}, {expire: {id}}, {advance: '90s'} and {expect: {...}}, and the last is an expect. That lists all that has happened since the one before, under any of writes [{in: alias, id, doc, deleted}], logs [text], errors [text], curl [{method, url, body}], queries [{statement, params}] and timers [{callback, reference, due, context}]."`
	Given    *object  `json:"given,omitempty" jsonschema:"What is there already: documents [{in: alias, id, doc}], curl [{method, url, status, body}] and queries [{statement, rows}]."`
	Now      string   `json:"now,omitempty" jsonschema:"When the clock starts. The default is 2030-01-01T00:00:00Z."`
	Postgres []string `json:"postgres,omitempty" jsonschema:"The buckets that are PostgreSQL connections. The default is postgres."`
	Before   bool     `json:"replica_identity_full,omitempty" jsonschema:"Give a table's changes meta.before."`
}

func testFunction(ctx context.Context, rest *client.Client, a testArguments) (any, error) {
	if (a.Name == "") == (a.Definition == nil) {
		return nil, errors.New("give either function_name or definition")
	} else if a.Name != "" {
		return rest.Test(ctx, a.qualify(a.Name), a.suite)
	}
	fn, err := a.Definition.definition("draft")
	if err != nil {
		return nil, err
	}
	return rest.Test(ctx, "", struct {
		Function schema.Function `json:"function"`
		suite
	}{fn, a.suite})
}
