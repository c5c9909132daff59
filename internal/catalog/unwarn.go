package catalog

import (
	"context"
	"errors"
)

// Unwarn removes what Warn recorded, and writes nothing if there is no such warning.
func (c *Catalog) Unwarn(ctx context.Context, id, kind string) error {
	_, err := c.Warnings.Get(ctx, id+"."+kind)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return errors.Join(err, c.Warnings.Delete(ctx, id+"."+kind, 0))
}
