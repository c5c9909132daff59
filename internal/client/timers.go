package client

import (
	"context"
	"net/http"
	"net/url"

	"millrace/internal/api/wire"
)

// TimerFilter narrows a listing to the first Limit timers that match.
type TimerFilter struct {
	Callback, ReferencePrefix string
	Limit                     uint32
}

// Timers lists a function's timers, soonest first.
func (c *Client) Timers(ctx context.Context, name string, filter TimerFilter) (listing wire.Timers, err error) {
	query := url.Values{"callback": {filter.Callback}, "reference_prefix": {filter.ReferencePrefix}, "limit": {decimal(filter.Limit)}}
	err = c.about(ctx, http.MethodGet, name, "/timers", query, nil, &listing)
	return listing, err
}

// CancelTimers cancels the selected timers that are not firing.
func (c *Client) CancelTimers(ctx context.Context, name string, selector wire.TimerSelector) (counts wire.CancelledTimers, err error) {
	err = c.about(ctx, http.MethodPost, name, "/timers/cancel", nil, selector, &counts)
	return counts, err
}
