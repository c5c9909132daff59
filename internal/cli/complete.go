package cli

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/schema"
)

const (
	// completionPatience keeps a server that is down from holding up the shell.
	completionPatience = 2 * time.Second
	completedLetters   = 100
)

// suggester offers words, each with an optional tab and description, after the arguments so far.
type suggester func(ctx context.Context, server *client.Client, args []string) ([]string, error)

// offerCompletions goes by the names that a command's usage gives its arguments and its flags' values.
func (a *app) offerCompletions(command *cobra.Command) {
	if parameters := strings.Fields(command.Use)[1:]; len(parameters) > 0 {
		command.ValidArgsFunction = func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			parameter := parameters[min(len(args), len(parameters)-1)]
			if len(args) >= len(parameters) && !strings.Contains(parameter, "...") {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completing(command, strings.Trim(parameter, "[.]"))(command, args, typed)
		}
	}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if value, _ := pflag.UnquoteUsage(flag); value != "" {
			_ = command.RegisterFlagCompletionFunc(flag.Name, a.completing(command, value)) // A command may have its own.
		}
	})
}

func (a *app) completing(command *cobra.Command, what string) cobra.CompletionFunc {
	switch what {
	case "FILE", "PATH", "file":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case "folder":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "where":
		return cobra.FixedCompletions([]string{"everything\tevery document, then each change", "now\tonly later changes"}, cobra.ShellCompDirectiveNoFileComp)
	case "time":
		return cobra.FixedCompletions([]string{"10m", "1h", "12h", "start\tas far back as the log reaches"}, cobra.ShellCompDirectiveNoFileComp)
	case "KEYSPACE":
		return a.asking(keyspaceNames)
	}
	if !command.HasParent() || !slices.Contains([]string{"function", "dead-letters", "timers"}, command.Parent().Name()) {
		return cobra.NoFileCompletions
	}
	if suggest := (map[string]suggester{"NAME": functionsFor(command.Name()), "ID": letterIDs, "VERSION": versionNumbers, "group": letterGroups})[what]; suggest != nil {
		return a.asking(suggest)
	}
	return cobra.NoFileCompletions
}

// plainWord keeps from the shell whatever it could take for more than a word, such as a table's odd name.
var plainWord = regexp.MustCompile(`^[\w.%/:-]+(\t[\w .*-]*)?$`)

func (a *app) asking(suggest suggester) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), completionPatience)
		defer cancel()
		var words []string
		if server, err := a.connect(); err == nil {
			words, _ = suggest(ctx, server, args) // The command itself will say what is wrong.
		}
		return slices.DeleteFunc(words, func(word string) bool {
			return !strings.HasPrefix(word, typed) || !plainWord.MatchString(word)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

func wordEach[T any](items []T, word func(T) string) (words []string) {
	for _, item := range items {
		words = append(words, word(item))
	}
	return words
}

func keyspaceNames(ctx context.Context, server *client.Client, _ []string) ([]string, error) {
	keyspaces, err := server.Keyspaces(ctx)
	return wordEach(keyspaces, func(keyspace wire.Keyspace) string { return keyspace.Name }), err
}

// functionsFor leaves out the functions whose state the command would refuse.
func functionsFor(command string) suggester {
	wanted := map[string]schema.State{"deploy": schema.Undeployed, "delete": schema.Undeployed, "pause": schema.Deployed, "resume": schema.Paused}[command]
	return func(ctx context.Context, server *client.Client, _ []string) ([]string, error) {
		functions, err := server.List(ctx)
		functions = slices.DeleteFunc(functions, func(f wire.Status) bool { return wanted != "" && f.State != wanted })
		return wordEach(functions, func(f wire.Status) string { return f.Scope.Qualify(f.Name) + "\t" + string(f.State) }), err
	}
}

func letterIDs(ctx context.Context, server *client.Client, args []string) ([]string, error) {
	letters, err := server.DeadLetters(ctx, args[0], client.DeadLetterFilter{Limit: completedLetters})
	return wordEach(letters, func(letter wire.DeadLetter) string { return letter.Letter }), err
}

func letterGroups(ctx context.Context, server *client.Client, args []string) ([]string, error) {
	if len(args) == 0 {
		return nil, nil
	}
	groups, err := server.DeadLetterGroups(ctx, args[0], client.DeadLetterFilter{})
	return wordEach(groups, func(group wire.DeadLetterGroup) string { return group.Group }), err
}

func versionNumbers(ctx context.Context, server *client.Client, args []string) ([]string, error) {
	versions, err := server.History(ctx, args[0])
	return wordEach(versions, func(version wire.Version) string { return strconv.Itoa(version.Number) }), err
}
