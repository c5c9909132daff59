package client

import (
	"context"
	"io"
	"net/http"

	"millrace/internal/api/wire"
)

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
