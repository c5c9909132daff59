package catalog

import (
	"context"
	"errors"

	"millrace/schema"
)

const serverKey = "config"

// ServerConfig returns the settings that apply to every function.
func (c *Catalog) ServerConfig(ctx context.Context) (schema.ServerConfig, error) {
	entry, err := c.server.Get(ctx, serverKey)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return entry.Value, err
}

// EditServerConfig is Table.Modify for the server's settings.
func (c *Catalog) EditServerConfig(ctx context.Context, edit func(*schema.ServerConfig) error) error {
	_, err := c.server.Modify(ctx, serverKey, func(config *schema.ServerConfig, _ bool) error { return edit(config) })
	return err
}

// WatchServerConfig calls seen with the server's settings, if any are stored, and then with each change.
func (c *Catalog) WatchServerConfig(ctx context.Context, seen func(schema.ServerConfig)) error {
	return c.server.Watch(ctx, serverKey, func(entry *Entry[schema.ServerConfig]) {
		if entry != nil {
			seen(entry.Value)
		}
	})
}
