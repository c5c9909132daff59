package client

import (
	"context"
	"net/http"
	"strconv"

	"millrace/internal/api/wire"
)

// History lists a function's versions, newest first.
func (c *Client) History(ctx context.Context, name string) (versions []wire.Version, err error) {
	err = c.about(ctx, http.MethodGet, "functions", name, "/history", nil, &versions)
	return versions, err
}

// Version returns one version with its definition.
func (c *Client) Version(ctx context.Context, name string, number uint32) (version wire.Version, err error) {
	err = c.about(ctx, http.MethodGet, "functions", name, "/history/"+strconv.FormatUint(uint64(number), 10), nil, &version)
	return version, err
}

// Rollback is Apply with an earlier version, or for 0 the last good one. It returns that version's number.
func (c *Client) Rollback(ctx context.Context, name string, number uint32) (int, error) {
	at, err := locate("functions", name)
	if err != nil {
		return 0, err
	}
	if _, err := c.settled(ctx, name); err != nil {
		return 0, err
	}
	var answer wire.Rollback
	at.query.Set("version", strconv.FormatUint(uint64(number), 10))
	err = c.call(ctx, http.MethodPost, at.path+"/rollback", at.query, nil, &answer)
	switch answer.Outcome {
	case wire.NeedsPause:
		err = c.swap(ctx, *answer.Function)
	case wire.NeedsUndeploy:
		err = ErrNeedsUndeploy
	}
	return answer.Number, err
}
