package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"millrace/internal/client"
	"millrace/schema"
)

type scoped struct {
	Bucket string `json:"bucket,omitempty" jsonschema:"The bucket of its function_scope. Leave it out for a global function."`
	Scope  string `json:"scope,omitempty" jsonschema:"The scope of its function_scope."`
}

// qualify never lets half a scope stand for the global one.
func (s scoped) qualify(name string) string {
	if s == (scoped{}) || s == (scoped{schema.Wildcard, schema.Wildcard}) {
		return name
	} else if s.Bucket == "" || s.Bucket == schema.Wildcard || s.Scope == "" {
		return s.Bucket + s.Scope + "/" + name
	}
	return s.Bucket + "/" + s.Scope + "/" + name
}

type named struct {
	Name string `json:"function_name" jsonschema:"The function's appname."`
	scoped
}

func (n named) printed() string { return n.qualify(n.Name) }

type confirmed struct {
	Confirm bool `json:"confirm" jsonschema:"Must be true. This cannot be undone."`
}

var errUnconfirmed = errors.New("nothing was done: this cannot be undone, so confirm must be true")

type namedAndConfirmed struct {
	named
	confirmed
}

func listFunctions(ctx context.Context, rest *client.Client, _ struct{}) (any, error) {
	return rest.List(ctx)
}

func getFunction(ctx context.Context, rest *client.Client, a named) (any, error) {
	return rest.Function(ctx, a.printed())
}

type upsertArguments struct {
	named
	Definition object `json:"definition" jsonschema:"As Couchbase Eventing exports it: appcode; depcfg with source_bucket, source_scope, source_collection, the same three for metadata, and the bindings in buckets, curl and constants; settings."`
}

// upsertFunction drops the lifecycle flags, with which a save could undeploy a function unconfirmed.
func upsertFunction(ctx context.Context, rest *client.Client, a upsertArguments) (any, error) {
	_, name, err := schema.ParsePrintedName(a.printed())
	if err != nil {
		return nil, err
	}
	fn, err := a.Definition.definition(name)
	if err != nil {
		return nil, err
	}
	delete(fn.Settings, schema.DeploymentStatus)
	delete(fn.Settings, schema.ProcessingStatus)
	return rest.Save(ctx, a.printed(), fn)
}

// definition gives the name to one that has none.
func (o object) definition(name string) (fn schema.Function, err error) {
	if err := json.Unmarshal(o.RawMessage, &fn); err != nil {
		return fn, fmt.Errorf("definition: %w", err)
	}
	fn.Name = cmp.Or(fn.Name, name)
	return fn, nil
}

func deleteFunction(ctx context.Context, rest *client.Client, a namedAndConfirmed) (any, error) {
	if !a.Confirm {
		return nil, errUnconfirmed
	}
	return a.printed() + " is deleted", rest.Delete(ctx, a.printed())
}

type deployArguments struct {
	named
	FromNow     *bool `json:"from_now,omitempty" jsonschema:"True runs only later changes, and false every document. Either is saved as dcp_stream_boundary, which is the default."`
	Paused      bool  `json:"paused,omitempty" jsonschema:"Only mark the starting position, for a later resume."`
	RearmTimers bool  `json:"rearm_timers,omitempty" jsonschema:"Start from now, after a pass over the existing documents in which only future timers take effect."`
}

func deployFunction(ctx context.Context, rest *client.Client, a deployArguments) (any, error) {
	options := client.DeployOptions{Paused: a.Paused, RearmTimers: a.RearmTimers}
	if a.FromNow != nil {
		options.Boundary = map[bool]string{true: schema.BoundaryFromNow, false: schema.BoundaryEverything}[*a.FromNow]
	}
	return statusAfter(ctx, rest, a.named, rest.Deploy(ctx, a.printed(), options))
}

func undeployFunction(ctx context.Context, rest *client.Client, a namedAndConfirmed) (any, error) {
	if !a.Confirm {
		return nil, errUnconfirmed
	}
	return statusAfter(ctx, rest, a.named, rest.Undeploy(ctx, a.printed()))
}

func pauseFunction(ctx context.Context, rest *client.Client, a named) (any, error) {
	return statusAfter(ctx, rest, a, rest.Pause(ctx, a.printed()))
}

func resumeFunction(ctx context.Context, rest *client.Client, a named) (any, error) {
	return statusAfter(ctx, rest, a, rest.Resume(ctx, a.printed()))
}

func statusAfter(ctx context.Context, rest *client.Client, a named, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return rest.Status(ctx, a.printed())
}

type statsArguments struct {
	Name string `json:"function_name,omitempty" jsonschema:"The function's appname. Leave it out for all."`
	scoped
}

func getStats(ctx context.Context, rest *client.Client, a statsArguments) (any, error) {
	if a.Name == "" {
		return rest.AllStats(ctx)
	}
	return rest.Stats(ctx, a.qualify(a.Name))
}

type logArguments struct {
	named
	Size uint32 `json:"size,omitempty" jsonschema:"How many bytes: 16384 by default, and at most 131072."`
}

func getLogs(ctx context.Context, rest *client.Client, a logArguments) (any, error) {
	stream, err := rest.Log(ctx, a.printed(), min(cmp.Or(a.Size, 16<<10), 128<<10), false)
	if err != nil {
		return nil, err
	}
	var lines strings.Builder
	err = stream.CopyTo(&lines)
	return cmp.Or(lines.String(), "The log is empty."), err
}
