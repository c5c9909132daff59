package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// address is where one function is under a route.
type address struct {
	path  string
	query url.Values
}

// locate refuses what is not a name, which in a path could reach another route.
func locate(route, printedName string) (address, error) {
	scope, name, err := schema.ParsePrintedName(printedName)
	return address{"/api/v1/" + route + "/" + name, url.Values{"bucket": {scope.Bucket}, "scope": {scope.Scope}}}, err
}

func (c *Client) about(ctx context.Context, method, route, name, action string, body, result any) error {
	at, err := locate(route, name)
	if err != nil {
		return err
	}
	return c.call(ctx, method, at.path+action, at.query, body, result)
}

// Function returns a definition, with its secrets masked.
func (c *Client) Function(ctx context.Context, name string) (fn schema.Function, err error) {
	err = c.about(ctx, http.MethodGet, "functions", name, "", nil, &fn)
	return fn, err
}

// Export returns every definition.
func (c *Client) Export(ctx context.Context) (functions []schema.Function, err error) {
	err = c.call(ctx, http.MethodGet, "/api/v1/export", nil, nil, &functions)
	return functions, err
}

// Import creates a function or replaces an undeployed one, and does not deploy it.
func (c *Client) Import(ctx context.Context, fn schema.Function) error {
	var results []wire.Result
	err := c.call(ctx, http.MethodPost, "/api/v1/import", nil, fn, &results)
	// The item's own refusal is inside that of the import.
	if refusal, ok := err.(*wire.Error); ok {
		if items, _ := json.Marshal(refusal.Description); json.Unmarshal(items, &results) == nil && len(results) == 1 {
			return wire.NewError(results[0].Code, results[0].Info)
		}
	}
	return err
}

// Delete removes an undeployed function.
func (c *Client) Delete(ctx context.Context, name string) error {
	return c.about(ctx, http.MethodDelete, "functions", name, "", nil, nil)
}

// Status returns one function's status.
func (c *Client) Status(ctx context.Context, name string) (wire.Status, error) {
	var answer wire.OneStatus
	err := c.about(ctx, http.MethodGet, "status", name, "", nil, &answer)
	return answer.App, err
}

// List returns every function's status.
func (c *Client) List(ctx context.Context) ([]wire.Status, error) {
	var answer wire.AllStatus
	err := c.call(ctx, http.MethodGet, "/api/v1/status", nil, nil, &answer)
	return answer.Apps, err
}

// Stats returns one function's statistics.
func (c *Client) Stats(ctx context.Context, name string) (stats wire.Stats, err error) {
	err = c.about(ctx, http.MethodGet, "stats", name, "", nil, &stats)
	return stats, err
}

// Log opens the last size bytes of a function's log, oldest line first. With
// follow, the stream goes on with every line that is written after Log returns.
func (c *Client) Log(ctx context.Context, name string, size uint32, follow bool) (Stream, error) {
	at, err := locate("functions", name)
	if err != nil {
		return Stream{}, err
	}
	at.query.Set("size", strconv.FormatUint(uint64(size), 10))
	at.query.Set("follow", strconv.FormatBool(follow))
	return c.stream(ctx, at.path+"/log", at.query)
}
