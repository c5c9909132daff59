package client

import (
	"context"
	"net/http"

	"millrace/schema"
)

// Release returns once a held function is deployed again, from the given boundary.
func (c *Client) Release(ctx context.Context, name, boundary string) error {
	at, err := locate("functions", name)
	if err != nil {
		return err
	}
	// A hold shows while the function's workers are still stopping.
	if _, err := c.settled(ctx, name); err != nil {
		return err
	}
	at.query.Set("from", boundary)
	if err := c.call(ctx, http.MethodPost, at.path+"/release", at.query, nil, nil); err != nil {
		return err
	}
	return c.await(ctx, name, schema.Deployed)
}
