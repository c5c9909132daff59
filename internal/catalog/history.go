package catalog

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"millrace/schema"
)

// Versions are keyed by VersionKey. They lie beside the functions, so backups carry them.
func (c *Catalog) Versions() Table[schema.FunctionVersion] {
	return Table[schema.FunctionVersion]{c.Functions.kv, "version."}
}

// VersionKey gives a version the key of the one that it pushes out of the history of the function with that id.
func VersionKey(id string, number int) string {
	return id + "." + strconv.Itoa(number%schema.VersionsKept)
}

// History returns a function's versions, newest first.
func (c *Catalog) History(ctx context.Context, id string) ([]Entry[schema.FunctionVersion], error) {
	entries, err := c.Versions().List(ctx, Under(id))
	slices.SortFunc(entries, func(a, b Entry[schema.FunctionVersion]) int { return cmp.Compare(b.Value.Number, a.Value.Number) })
	return entries, err
}
