// Package cli is the millrace command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/internal/datadir"
	"millrace/internal/storage"
	"millrace/internal/version"
)

// Process is what a command is given by the process that runs it.
type Process struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(name string) string
	// Environ is only searched for misspelt settings.
	Environ []string
}

type app struct {
	Process
	// dir is empty unless --dir was given.
	dir    string
	caFile string
}

// Run runs one command until it is done or ctx ends, and returns its exit status.
func Run(ctx context.Context, args []string, process Process) int {
	a := &app{Process: process}
	root := a.root()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	a.notef("millrace: %v\n", err)
	if advice := wayOut(err); advice != "" {
		a.notef("%s\n", advice)
	}
	return 1
}

func (a *app) root() *cobra.Command {
	root := group("millrace", "Run JavaScript functions on every change to a Couchbase collection or a PostgreSQL table",
		a.devCommand(), a.sandboxCommand(), a.functionCommand(), a.deadLettersCommand(), a.timersCommand(),
		a.keyspaceCommand(), a.docCommand(), a.storageCommand(), a.userCommand(), a.mcpCommand(), a.versionCommand())
	root.AddCommand(slices.Concat(a.healthCommands(), a.serveCommands(), a.backupCommands(), a.offlineCommands())...)
	root.Example = "  millrace dev --demo\n  millrace dev hello.js"
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().StringVar(&a.dir, "dir", "", "the data `folder` of dev or sandbox (default "+datadir.Default+"), or of serve all")
	root.PersistentFlags().StringVar(&a.caFile, "ca-file", "", "the PEM `file` of the authority that signed the server's certificate (default $MILLRACE_CA_FILE)")
	root.SetFlagErrorFunc(misuse)
	a.finish(root)
	return root
}

// wayOut knows the commands and flags that a lower layer's error cannot name.
func wayOut(err error) string {
	switch {
	case errors.Is(err, datadir.ErrNotRunning), errors.Is(err, client.ErrUnreachable):
		return "Start a server with: millrace dev. For one elsewhere, give its --dir, or set MILLRACE_URL and MILLRACE_PASSWORD."
	case errors.Is(err, syscall.EADDRINUSE):
		return "Stop what is using that port, or choose another with --listen or --kv-listen; 127.0.0.1:0 takes a free one."
	case errors.Is(err, storage.ErrFull), wire.HasCode(err, wire.DiskFull):
		return "Free some space on that disk, and try again. Nothing that was stored is lost."
	case wire.HasCode(err, wire.Unauthenticated):
		return "Set MILLRACE_PASSWORD, and MILLRACE_USER if that is not " + wire.User + "."
	case wire.HasCode(err, wire.BucketMissing), wire.HasCode(err, wire.CollectionMissing):
		return "Create it with: millrace keyspace create KEYSPACE... That needs a running server, such as dev with no FILE."
	case wire.HasCode(err, wire.FunctionNotFound):
		return "For the names, see: millrace function list. A function with a function_scope is called BUCKET/SCOPE/NAME."
	}
	return ""
}

// group fails on an unknown subcommand, where cobra alone would print help and succeed.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2}
	command.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return command.Help()
		}
		problem := fmt.Sprintf("unknown command %q", args[0])
		if similar := similarTo(args[0], command); len(similar) > 0 {
			problem += "; did you mean " + strings.Join(similar, " or ") + "?"
		}
		return misuse(command, errors.New(problem))
	}
	command.AddCommand(commands...)
	return command
}

// leaf returns a command that takes the arguments that its usage shows: those in
// brackets are optional, and one that ends in ... may repeat.
func leaf(usage, short string, run func(ctx context.Context, args []string) error) *cobra.Command {
	parameters := strings.Fields(usage)[1:]
	required := len(parameters) - strings.Count(usage, "[")
	return &cobra.Command{
		Use: usage, Short: short,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) < required {
				return misuse(command, fmt.Errorf("%s is missing", strings.TrimSuffix(parameters[len(args)], "...")))
			}
			if len(args) > len(parameters) && !strings.Contains(usage, "...") {
				return misuse(command, fmt.Errorf("unexpected argument %q", args[len(parameters)]))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error { return run(command.Context(), args) },
	}
}

func misuse(command *cobra.Command, err error) error {
	usage := command.UseLine()
	if command.HasSubCommands() {
		usage = command.CommandPath() + " COMMAND"
	}
	return fmt.Errorf("%w\nUsage: %s\nFor more: %s --help", err, usage, command.CommandPath())
}

func (a *app) versionCommand() *cobra.Command {
	return leaf("version", "Print the version", func(context.Context, []string) error {
		a.printf("millrace %s %s %s/%s\n", version.Name(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return nil
	})
}
