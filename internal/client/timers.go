package client

import (
	"context"
	"net/http"
	"strconv"

	"millrace/internal/api/wire"
)

// TimerFilter narrows a listing to the first Limit timers that match.
type TimerFilter struct {
	Callback, ReferencePrefix string
	Limit                     uint32
}

// Timers lists a function's timers, soonest first.
func (c *Client) Timers(ctx context.Context, name string, filter TimerFilter) (listing wire.Timers, err error) {
	at, err := locate("functions", name)
	if err != nil {
		return listing, err
	}
	at.query.Set("callback", filter.Callback)
	at.query.Set("reference_prefix", filter.ReferencePrefix)
	at.query.Set("limit", strconv.FormatUint(uint64(filter.Limit), 10))
	err = c.call(ctx, http.MethodGet, at.path+"/timers", at.query, nil, &listing)
	return listing, err
}

// CancelTimers cancels the selected timers that are not firing.
func (c *Client) CancelTimers(ctx context.Context, name string, selector wire.TimerSelector) (counts wire.CancelledTimers, err error) {
	err = c.about(ctx, http.MethodPost, "functions", name, "/timers/cancel", selector, &counts)
	return counts, err
}
