package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/internal/funcfile"
	"millrace/schema"
)

// eachDefinition changes nothing unless every file can be read. After that, one
// function's refusal does not stop the rest.
func eachDefinition(act func(context.Context, *client.Client, *funcfile.Definition) error) remoteAction {
	return func(ctx context.Context, server *client.Client, paths []string) error {
		files, err := funcfile.ReadAll(paths)
		if err != nil {
			return err
		}
		var failures error
		for _, file := range files {
			for _, definition := range file.Definitions {
				err := definition.Complete(ctx, server)
				if err == nil {
					err = act(ctx, server, &definition)
				}
				if errors.Is(err, client.ErrUnreachable) || wire.HasCode(err, wire.Unauthenticated) {
					return errors.Join(failures, err)
				}
				failures = errors.Join(failures, definition.Explain(err))
			}
		}
		return failures
	}
}

func (a *app) importCommand() *cobra.Command {
	return a.remote("import FILE...", "Save the functions of exports or .js files, undeployed", eachDefinition(
		func(ctx context.Context, server *client.Client, definition *funcfile.Definition) error {
			err := server.Import(ctx, definition.Function)
			if wire.HasCode(err, wire.AlreadyDeployed) {
				return errors.Join(err, errors.New("or keep its position with: millrace function apply FILE"))
			} else if err != nil {
				return err
			}
			a.printSaved(definition, "imported")
			return a.printMissingSecrets(ctx, server, definition)
		}))
}

func (a *app) applyCommand() *cobra.Command {
	var yes bool
	command := a.waiting("apply FILE...", "Bring functions up to date with files, also while they run", transitionTimeout, eachDefinition(
		func(ctx context.Context, server *client.Client, definition *funcfile.Definition) error {
			outcome, state, err := server.Apply(ctx, definition.Function)
			if err != nil {
				return err
			}
			if err := a.printMissingSecrets(ctx, server, definition); err != nil {
				return err
			}
			if deployed, _ := definition.Settings[schema.DeploymentStatus].(bool); !deployed || state != schema.Undeployed {
				a.printSaved(definition, string(outcome)+", and is "+string(state))
				return nil
			}
			a.printSaved(definition, string(outcome))
			return a.deploy(ctx, server, definition.PrintedName(), client.DeployOptions{Paused: definition.Settings[schema.ProcessingStatus] == false}, yes)
		}))
	addYes(command, &yes)
	command.Long = command.Short + `.

The server restarts a deployed function at its position, so it misses no change. If the
new definition is refused or cannot start, the old one keeps running. An undeployed
function is deployed if its file sets deployment_status to true. Nothing is ever
undeployed, and a paused function stays paused.`
	return command
}

func (a *app) printSaved(definition *funcfile.Definition, how string) {
	a.printf("%s %s\n", definition.PrintedName(), how)
	if definition.Bare() {
		a.printf("%s", definition.Wiring())
	}
}

func (a *app) exportCommand() *cobra.Command {
	return a.remote("export [NAME...]", "Print definitions as a JSON array, without secrets", func(ctx context.Context, server *client.Client, names []string) error {
		for _, name := range names {
			if _, err := server.Status(ctx, name); err != nil {
				return err
			}
		}
		functions, err := server.Export(ctx)
		if err != nil {
			return err
		}
		return a.printJSON(slices.DeleteFunc(functions, func(fn schema.Function) bool {
			return len(names) > 0 && !slices.Contains(names, fn.PrintedName())
		}))
	})
}
