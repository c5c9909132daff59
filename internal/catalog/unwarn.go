package catalog

import "context"

// Unwarn removes what Warn recorded, and writes nothing if there is no such warning.
func (c *Catalog) Unwarn(ctx context.Context, id, kind string) error {
	return c.Warnings.DeleteAll(ctx, id+"."+kind)
}
