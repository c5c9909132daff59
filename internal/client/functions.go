package client

import (
	"context"
	"encoding/json"
	"maps"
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

// about is call for a route under one function. query may be nil.
func (c *Client) about(ctx context.Context, method, name, action string, query url.Values, body, result any) error {
	at, err := locate("functions", name)
	if err != nil {
		return err
	}
	maps.Copy(at.query, query)
	return c.call(ctx, method, at.path+action, at.query, body, result)
}

// report gets one function's status or stats.
func (c *Client) report(ctx context.Context, route, name string, result any) error {
	at, err := locate(route, name)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodGet, at.path, at.query, nil, result)
}

func decimal(n uint32) string { return strconv.FormatUint(uint64(n), 10) }

// Function returns a definition, with its secrets masked.
func (c *Client) Function(ctx context.Context, name string) (fn schema.Function, err error) {
	err = c.about(ctx, http.MethodGet, name, "", nil, nil, &fn)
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
	return c.about(ctx, http.MethodDelete, name, "", nil, nil, nil)
}

// Status returns one function's status.
func (c *Client) Status(ctx context.Context, name string) (wire.Status, error) {
	var answer wire.OneStatus
	err := c.report(ctx, "status", name, &answer)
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
	err = c.report(ctx, "stats", name, &stats)
	return stats, err
}

// Log opens the last size bytes of a function's log, oldest line first. With
// follow, the stream goes on with every line that is written after Log returns.
func (c *Client) Log(ctx context.Context, name string, size uint32, follow bool) (Stream, error) {
	at, err := locate("functions", name)
	if err != nil {
		return Stream{}, err
	}
	at.query.Set("size", decimal(size))
	at.query.Set("follow", strconv.FormatBool(follow))
	return c.stream(ctx, at.path+"/log", at.query)
}

// Save creates or replaces a function from a definition in any form that the server reads.
func (c *Client) Save(ctx context.Context, name string, definition any) (result wire.Result, err error) {
	err = c.about(ctx, http.MethodPost, name, "", nil, definition, &result)
	return result, err
}

// AllStats returns every function's statistics.
func (c *Client) AllStats(ctx context.Context) (stats []wire.Stats, err error) {
	err = c.call(ctx, http.MethodGet, "/api/v1/stats", nil, nil, &stats)
	return stats, err
}

// Test runs cases against a stored function, or if name is empty against the definition that is with them.
func (c *Client) Test(ctx context.Context, name string, cases any) (results json.RawMessage, err error) {
	if name == "" {
		err = c.call(ctx, http.MethodPost, "/api/v1/test", nil, cases, &results)
	} else {
		err = c.about(ctx, http.MethodPost, name, "/test", nil, cases, &results)
	}
	return results, err
}
