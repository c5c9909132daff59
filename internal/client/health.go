package client

import (
	"context"
	"net/http"

	"millrace/schema"
)

// Checkup has the server check JetStream, its stores and its functions.
func (c *Client) Checkup(ctx context.Context) (checkup schema.Checkup, err error) {
	err = c.call(ctx, http.MethodGet, "/api/v1/health", nil, nil, &checkup)
	return checkup, err
}
