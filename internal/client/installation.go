package client

import (
	"context"
	"io"
	"net/http"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// Checkup has the server check JetStream, its stores and its functions.
func (c *Client) Checkup(ctx context.Context) (checkup schema.Checkup, err error) {
	err = c.call(ctx, http.MethodGet, "/api/v1/health", nil, nil, &checkup)
	return checkup, err
}

// Storage returns what is stored, by owner.
func (c *Client) Storage(ctx context.Context) (usage wire.Storage, err error) {
	err = c.call(ctx, http.MethodGet, "/api/v1/storage", nil, nil, &usage)
	return usage, err
}

// Backup writes a backup to w.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	stream, err := c.stream(ctx, "/api/v1/installation/backup", nil)
	if err != nil {
		return err
	}
	return stream.CopyTo(w)
}

// Restore adds a backup's functions to the server.
func (c *Client) Restore(ctx context.Context, backup io.Reader) (restored wire.Restored, err error) {
	err = c.upload(ctx, http.MethodPost, "/api/v1/installation/restore", nil, backup, &restored)
	return restored, err
}
