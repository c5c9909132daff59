package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"millrace/internal/api/wire"
)

// Keyspaces lists every collection.
func (c *Client) Keyspaces(ctx context.Context) (keyspaces []wire.Keyspace, err error) {
	err = c.call(ctx, http.MethodGet, "/api/v1/keyspaces", nil, nil, &keyspaces)
	return keyspaces, err
}

// CreateKeyspace makes whichever of the bucket, scope and collection are missing.
func (c *Client) CreateKeyspace(ctx context.Context, keyspace string) error {
	return c.call(ctx, http.MethodPost, "/api/v1/keyspaces", url.Values{"keyspace": {keyspace}}, nil, nil)
}

// GetDocument returns a document's body.
func (c *Client) GetDocument(ctx context.Context, keyspace, key string) (body []byte, isJSON bool, err error) {
	response, err := c.send(ctx, http.MethodGet, "/api/v1/document", documentQuery(keyspace, key), nil)
	if err != nil {
		return nil, false, err
	}
	body, err = readAll(response)
	return body, response.Header.Get("Content-Type") == "application/json", err
}

// PutDocument stores a body, as JSON if it is that. A zero expiry means never.
func (c *Client) PutDocument(ctx context.Context, keyspace, key string, body io.Reader, expiry time.Time) (isJSON bool, err error) {
	query := documentQuery(keyspace, key)
	if !expiry.IsZero() {
		// Stores keep whole seconds, and a document must not go early.
		query.Set("expiry", strconv.FormatInt(expiry.Add(time.Second-1).Unix(), 10))
	}
	var stored wire.Stored
	err = c.upload(ctx, http.MethodPut, "/api/v1/document", query, body, &stored)
	return stored.JSON, err
}

// DeleteDocument removes a document.
func (c *Client) DeleteDocument(ctx context.Context, keyspace, key string) error {
	return c.call(ctx, http.MethodDelete, "/api/v1/document", documentQuery(keyspace, key), nil, nil)
}

// Load stores JSON Lines, which may be gzipped, and returns how many there were.
func (c *Client) Load(ctx context.Context, keyspace string, lines io.Reader) (int, error) {
	var loaded wire.Loaded
	err := c.upload(ctx, http.MethodPost, "/api/v1/documents", url.Values{"keyspace": {keyspace}}, lines, &loaded)
	return loaded.Documents, err
}

// Dump writes every document of a keyspace to w as JSON Lines, in no set order.
func (c *Client) Dump(ctx context.Context, keyspace string, w io.Writer) error {
	stream, err := c.stream(ctx, "/api/v1/documents", url.Values{"keyspace": {keyspace}})
	if err != nil {
		return err
	}
	return stream.CopyTo(w)
}

func documentQuery(keyspace, key string) url.Values {
	return url.Values{"keyspace": {keyspace}, "key": {key}}
}
