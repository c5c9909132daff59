package catalog

import (
	"context"

	"millrace/schema"
)

// Installation returns an id that is made once for all who share this catalog.
func (c *Catalog) Installation(ctx context.Context) (string, error) {
	entry, err := Table[string]{c.server.kv, "installation."}.Modify(ctx, "id", func(id *string, exists bool) error {
		if exists {
			return Unchanged
		}
		*id = schema.NewID()
		return nil
	})
	return entry.Value, err
}
