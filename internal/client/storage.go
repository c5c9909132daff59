package client

import (
	"context"
	"net/http"

	"millrace/internal/api/wire"
)

// Storage returns what is stored, by owner.
func (c *Client) Storage(ctx context.Context) (usage wire.Storage, err error) {
	err = c.call(ctx, http.MethodGet, "/api/v1/storage", nil, nil, &usage)
	return usage, err
}
