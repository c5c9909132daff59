package catalog

import (
	"context"
	"errors"

	"millrace/schema"
)

const formatKey = "data"

// format has the schema.DataFormat of every stream and bucket. Without it they are new, or of format 1.
// It lies beside the lanes, so no backup carries it.
func (c *Catalog) format() Table[int] { return Table[int]{c.Lanes.kv, "format."} }

func (c *Catalog) checkFormat(ctx context.Context) error {
	entry, err := c.format().Get(ctx, formatKey)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	return schema.CheckDataFormat("JetStream", entry.Value)
}

// MarkFormat says that JetStream holds this release's data, unless a later one has marked it.
func (c *Catalog) MarkFormat(ctx context.Context) error {
	_, err := c.format().Modify(ctx, formatKey, func(version *int, _ bool) error {
		if *version >= schema.DataFormat {
			return Unchanged
		}
		*version = schema.DataFormat
		return nil
	})
	return err
}
