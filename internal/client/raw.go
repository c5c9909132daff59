package client

import (
	"context"
	"encoding/json"
	"net/http"

	"millrace/internal/api/wire"
)

// Save creates or replaces a function from a definition in any form that the server reads.
func (c *Client) Save(ctx context.Context, name string, definition any) (result wire.Result, err error) {
	err = c.about(ctx, http.MethodPost, "functions", name, "", definition, &result)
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
		err = c.about(ctx, http.MethodPost, "functions", name, "/test", cases, &results)
	}
	return results, err
}
