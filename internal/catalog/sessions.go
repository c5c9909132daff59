package catalog

import (
	"context"

	"millrace/schema"
)

// Sessions are keyed by TextKey of the user's name. They lie beside the lanes, so no backup carries them.
func (c *Catalog) Sessions() Table[schema.Sessions] {
	return Table[schema.Sessions]{c.Lanes.kv, "sessions."}
}

// Realm is like Installation, but a restored copy has one of its own.
func (c *Catalog) Realm(ctx context.Context) (string, error) {
	return lastingID(ctx, Table[string]{c.Lanes.kv, "realm."})
}
