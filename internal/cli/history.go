package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/client"
)

// versionIn reads the argument after NAME. Without one, it is 0.
func versionIn(args []string) (uint32, error) {
	if len(args) < 2 {
		return 0, nil
	}
	number, err := strconv.ParseUint(args[1], 10, 32)
	if err != nil || number == 0 {
		return 0, fmt.Errorf("VERSION is %q, but must be a number from: millrace function history %s", args[1], args[0])
	}
	return uint32(number), nil
}

func (a *app) historyCommand() *cobra.Command {
	command := report(a, "history NAME [VERSION]", "List a function's earlier definitions, or print one",
		func(ctx context.Context, server *client.Client, args []string) ([]wire.Version, error) {
			return server.History(ctx, args[0])
		},
		rowEach([]string{"VERSION", "SAVED", "STATE", "CHANGED"}, func(v wire.Version) []string {
			state := ""
			if v.Current {
				state = "current"
			} else if v.Failed {
				state = "could not start"
			}
			return []string{strconv.Itoa(v.Number), v.Time.Local().Format(time.DateTime), state, strings.Join(v.Changed, ", ")}
		}))
	list, show := command.RunE, a.remote(command.Use, command.Short, a.printVersion).RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 {
			return list(command, args)
		}
		return show(command, args)
	}
	command.Example = "  millrace function history enrich\n  millrace function history enrich 3 > enrich-3.json"
	return command
}

func (a *app) printVersion(ctx context.Context, server *client.Client, args []string) error {
	number, err := versionIn(args)
	if err != nil {
		return err
	}
	version, err := server.Version(ctx, args[0], number)
	if err != nil {
		return err
	}
	return a.printJSON(version.Function)
}

func (a *app) rollbackCommand() *cobra.Command {
	command := a.waiting("rollback NAME [VERSION]", "Apply an earlier definition, keeping the position and timers", transitionTimeout,
		func(ctx context.Context, server *client.Client, args []string) error {
			number, err := versionIn(args)
			if err != nil {
				return err
			}
			restored, err := server.Rollback(ctx, args[0], number)
			if err == nil {
				a.printf("%s has the definition of version %d\n", args[0], restored)
			}
			return err
		})
	command.Example = "  millrace function rollback enrich\n  millrace function rollback enrich 3"
	return command
}
