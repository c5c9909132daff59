package client

import (
	"context"
	"net/http"
	"net/url"

	"millrace/internal/api/wire"
)

// History lists a function's versions, newest first.
func (c *Client) History(ctx context.Context, name string) (versions []wire.Version, err error) {
	err = c.about(ctx, http.MethodGet, name, "/history", nil, nil, &versions)
	return versions, err
}

// Version returns one version with its definition.
func (c *Client) Version(ctx context.Context, name string, number uint32) (version wire.Version, err error) {
	err = c.about(ctx, http.MethodGet, name, "/history/"+decimal(number), nil, nil, &version)
	return version, err
}

// Rollback is Apply with an earlier version, or for 0 the last good one. It returns that version's number.
func (c *Client) Rollback(ctx context.Context, name string, number uint32) (int, error) {
	if _, err := c.settled(ctx, name); err != nil {
		return 0, err
	}
	var answer wire.Rollback
	err := c.revise(ctx, name, "/rollback", url.Values{"version": {decimal(number)}}, nil, &answer)
	if err == nil {
		_, err = c.conclude(ctx, name, answer.Outcome)
	}
	return answer.Number, err
}
