package catalog

import (
	"context"
	"errors"

	"millrace/schema"
)

// Users are keyed by TextKey of the name. They lie beside the functions, so backups carry them.
func (c *Catalog) Users() Table[schema.User] { return Table[schema.User]{c.Functions.kv, "user."} }

// RolesOf returns the present roles of a function's owner. One that was removed has none.
func (c *Catalog) RolesOf(ctx context.Context, owner schema.UserRef) (schema.Roles, error) {
	if owner == (schema.UserRef{}) {
		return schema.Roles{schema.NewRole(schema.RoleAdmin)}, nil
	}
	entry, err := c.Users().Get(ctx, TextKey(owner.Name))
	if errors.Is(err, ErrNotFound) || err == nil && entry.Value.UserRef != owner {
		return nil, nil
	}
	return entry.Value.Roles, err
}
