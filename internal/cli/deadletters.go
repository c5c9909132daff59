package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/client"
)

func (a *app) deadLettersCommand() *cobra.Command {
	return group("dead-letters", "Inspect the events whose handler failed",
		report(a, "list NAME", "List a function's failed events, oldest first",
			func(ctx context.Context, server *client.Client, args []string) ([]wire.DeadLetter, error) {
				return server.DeadLetters(ctx, args[0])
			},
			rowEach([]string{"TIME", "EVENT", "KEYSPACE", "KEY", "ERROR"}, func(letter wire.DeadLetter) []string {
				if letter.RawKey != nil {
					letter.Key = string(letter.RawKey)
				}
				return []string{letter.Time.Local().Format(time.RFC3339), letter.Event, letter.Keyspace, letter.Key, letter.Error}
			})))
}
