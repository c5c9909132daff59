package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// DeadLetterFilter narrows a listing. Its zero value does not.
type DeadLetterFilter struct {
	Key, Group string
	Limit      uint32
}

func (c *Client) listDeadLetters(ctx context.Context, name, view string, filter DeadLetterFilter, result any) error {
	query := url.Values{"key": {filter.Key}, "error": {filter.Group}, "limit": {decimal(filter.Limit)}}
	return c.about(ctx, http.MethodGet, name, "/dead-letters"+view, query, nil, result)
}

// DeadLetters lists a function's failed events, oldest first.
func (c *Client) DeadLetters(ctx context.Context, name string, filter DeadLetterFilter) (letters []wire.DeadLetter, err error) {
	err = c.listDeadLetters(ctx, name, "", filter, &letters)
	return letters, err
}

// DeadLetterGroups sums them by error, the largest group first. It takes no limit.
func (c *Client) DeadLetterGroups(ctx context.Context, name string, filter DeadLetterFilter) (groups []wire.DeadLetterGroup, err error) {
	err = c.listDeadLetters(ctx, name, "/groups", filter, &groups)
	return groups, err
}

// DeadLetter returns one with its document.
func (c *Client) DeadLetter(ctx context.Context, name, id string) (letter wire.WholeDeadLetter, err error) {
	// Anything else could reach another route.
	if _, err := strconv.ParseUint(id, 16, 64); err != nil {
		return letter, wire.Errorf(wire.DeadLetterNotFound, "%q is not the id of a dead letter, which is 16 hexadecimal digits", id)
	}
	err = c.about(ctx, http.MethodGet, name, "/dead-letters/"+id, nil, nil, &letter)
	return letter, err
}

// RetryDeadLetters returns once the selected letters have run.
func (c *Client) RetryDeadLetters(ctx context.Context, name string, selector wire.DeadLetterSelector) (counts schema.RetryCounts, err error) {
	err = c.about(ctx, http.MethodPost, name, "/dead-letters/retry", nil, selector, &counts)
	return counts, err
}

// DropDeadLetters removes the selected letters.
func (c *Client) DropDeadLetters(ctx context.Context, name string, selector wire.DeadLetterSelector) (dropped wire.Dropped, err error) {
	err = c.about(ctx, http.MethodPost, name, "/dead-letters/drop", nil, selector, &dropped)
	return dropped, err
}
