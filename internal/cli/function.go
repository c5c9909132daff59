package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"millrace/internal/client"
	"millrace/schema"
)

func (a *app) functionCommand() *cobra.Command {
	return group("function", "Save, run and inspect functions",
		a.importCommand(), a.applyCommand(), a.exportCommand(), a.listCommand(), a.deployCommand(), a.statsCommand(), a.logsCommand(), a.replayCommand(),
		a.waiting("undeploy NAME", "Stop a function and discard its position", transitionTimeout, a.onFunction((*client.Client).Undeploy, "undeployed")),
		a.waiting("pause NAME", "Stop a function and keep its position", transitionTimeout, a.onFunction((*client.Client).Pause, "paused")),
		a.resumeCommand(), a.adoptCommand(), a.historyCommand(), a.rollbackCommand(),
		a.waiting("wait NAME", "Return once every change made so far is handled", 0, a.onFunction(a.wait, "has caught up")),
		a.remote("delete NAME", "Remove an undeployed function, its log and its dead letters", a.onFunction((*client.Client).Delete, "deleted")),
	)
}

func (a *app) onFunction(act func(*client.Client, context.Context, string) error, done string) remoteAction {
	return func(ctx context.Context, server *client.Client, args []string) error {
		if err := act(server, ctx, args[0]); err != nil {
			return err
		}
		a.printf("%s %s\n", args[0], done)
		return nil
	}
}

// boundaryOf reads a --from flag, which may be empty.
func boundaryOf(from string) (string, error) {
	boundary, known := map[string]string{"": "", "everything": schema.BoundaryEverything, "now": schema.BoundaryFromNow, "from_now": schema.BoundaryFromNow}[from]
	if !known {
		return "", fmt.Errorf("--from is %q, but must be everything or now", from)
	}
	return boundary, nil
}

func (a *app) resumeCommand() *cobra.Command {
	var from string
	var yes bool
	resume := func(server *client.Client, ctx context.Context, name string) error { //nolint:revive // The shape of a method.
		boundary, err := boundaryOf(from)
		if err != nil {
			return err
		} else if boundary == "" {
			return server.Resume(ctx, name)
		}
		if !yes {
			if err := a.confirmCalls(ctx, server, name, boundary, true); err != nil {
				return err
			}
		}
		return server.Release(ctx, name, boundary)
	}
	command := a.waiting("resume NAME", "Run a paused function from where it stopped", transitionTimeout, a.onFunction(resume, "resumed"))
	command.Flags().StringVar(&from, "from", "", "`where` a held function starts again: everything or now")
	addYes(command, &yes)
	return command
}
