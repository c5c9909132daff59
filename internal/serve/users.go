package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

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

// signInGate holds a KV port to the REST API's limit on guesses, and audits the wrong ones.
func signInGate(ctx context.Context, logger *slog.Logger) kv.Gate {
	var guesses access.Guesses
	return func(from, user, proof string, check func() bool) bool {
		return guesses.Try(from, user, proof, func() error {
			if check() {
				return nil
			}
			line := slog.NewRecord(time.Now(), slog.LevelInfo, "audit", 0)
			line.Add("user", fmt.Sprintf("%.512s", user), "method", "SASL", "outcome", access.ErrUnauthenticated.Name, "remote", from)
			// Only a Logger asks for the level.
			return errors.Join(access.ErrUnauthenticated, logger.Handler().Handle(ctx, line))
		}) == nil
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
