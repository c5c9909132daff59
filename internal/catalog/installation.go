package catalog

import (
	"context"

	"millrace/schema"
)

// Installation returns an id that is made once for all who share this catalog.
func (c *Catalog) Installation(ctx context.Context) (string, error) {
	return lastingID(ctx, Table[string]{c.server.kv, "installation."})
}

func lastingID(ctx context.Context, table Table[string]) (string, error) {
	entry, err := table.Modify(ctx, "id", func(id *string, exists bool) error {
		if exists {
			return Unchanged
		}
		*id = schema.NewID()
		return nil
	})
	return entry.Value, err
}
