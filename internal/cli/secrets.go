package cli

import (
	"context"

	"millrace/internal/client"
	"millrace/internal/funcfile"
)

// printMissingSecrets asks the server, which alone knows whether a mask in the file stands for a stored secret.
func (a *app) printMissingSecrets(ctx context.Context, server *client.Client, definition *funcfile.Definition) error {
	if len(definition.Config.URLs) == 0 {
		return nil
	}
	status, err := server.Status(ctx, definition.PrintedName())
	for _, missing := range status.MissingSecrets {
		a.printf("%s: %s: put it in the file, and apply that\n", definition.PrintedName(), missing)
	}
	return err
}
