package serve

import (
	"context"
	"errors"
	"fmt"

	"millrace/internal/access"
	"millrace/internal/catalog"
	"millrace/internal/config"
	"millrace/internal/sandbox/kv"
	"millrace/schema"
)

// Guests lets the stored users sign in to a KV port.
func Guests(ctx context.Context, c *catalog.Catalog) kv.Guests {
	users := access.NewUsers(c, "")
	return kv.Guests{
		Matches: func(name, password string) bool {
			_, err := users.Authenticate(ctx, name, password)
			return err == nil
		},
		Verifier: func(name string) (schema.PasswordHash, error) { return users.Verifier(ctx, name) },
	}
}

// adminPassword is empty if the config gives none.
func adminPassword(c config.API) (string, error) {
	password, err := c.Password()
	if errors.Is(err, config.ErrNoPassword) {
		return "", nil
	}
	return password, err
}

// checkSomeUser refuses an API that nobody could sign in to.
func checkSomeUser(ctx context.Context, c *catalog.Catalog, adminPassword string) error {
	if adminPassword != "" {
		return nil
	}
	users, err := c.Users().List(ctx, catalog.All)
	if err == nil && len(users) == 0 {
		return fmt.Errorf("no user is stored, and %w", config.ErrNoPassword)
	}
	return err
}
