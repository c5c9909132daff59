package cli

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/client"
)

const (
	// shownRows is how long each of a listing's tables is, unless --limit says otherwise.
	shownRows = 20
	// shownBytes is how much of a binary document is dumped.
	shownBytes = 512

	keyUsage   = "only those of the document with this `key`, or of the timer CALLBACK:REFERENCE"
	groupUsage = "only those of this `group` of errors"
)

func (a *app) deadLettersCommand() *cobra.Command {
	return group("dead-letters", "Inspect, retry and drop the events whose handler failed",
		a.listLettersCommand(), a.showLetterCommand(), a.retryLettersCommand(), a.dropLettersCommand())
}

func (a *app) listLettersCommand() *cobra.Command {
	var filter client.DeadLetterFilter
	var asJSON, grouped bool
	var command *cobra.Command
	command = a.remote("list NAME", "List a function's errors, and then its failed events, oldest first", func(ctx context.Context, server *client.Client, args []string) (err error) {
		if !asJSON && !command.Flags().Changed("limit") {
			filter.Limit = shownRows
		}
		var groups []wire.DeadLetterGroup
		var letters []wire.DeadLetter
		if grouped || !asJSON {
			groups, err = server.DeadLetterGroups(ctx, args[0], filter)
		}
		if !grouped && err == nil {
			letters, err = server.DeadLetters(ctx, args[0], filter)
		}
		shown := groups[:min(len(groups), cmp.Or(int(filter.Limit), len(groups)))]
		switch {
		case err != nil:
			return err
		case asJSON && grouped:
			return a.printJSON(shown)
		case asJSON:
			return a.printJSON(letters)
		case len(groups) == 0:
			a.printf("No dead letters.\n")
			return nil
		}
		if err := a.printPart(groupRows(shown), len(groups), "groups"); err != nil || grouped {
			return err
		}
		total := 0
		for _, g := range groups {
			total += g.Count
		}
		a.printf("\n")
		return a.printPart(letterRows(letters), total, "letters")
	})
	flags := command.Flags()
	flags.StringVar(&filter.Key, "key", "", keyUsage)
	flags.StringVar(&filter.Group, "error", "", groupUsage)
	flags.Uint32Var(&filter.Limit, "limit", 0, fmt.Sprintf("list at most this many, or with 0 all (default %d, and all with --json)", shownRows))
	flags.BoolVar(&grouped, "groups", false, "list only the groups of errors")
	flags.BoolVar(&asJSON, "json", false, "print JSON: the letters, or with --groups the groups")
	return command
}

// printPart says so if a table has only some of total rows.
func (a *app) printPart(rows [][]string, total int, what string) error {
	err := a.printTable(rows)
	if shown := len(rows) - 1; shown < total {
		a.printf("%d of %d %s are shown; --limit 0 shows all.\n", shown, total, what)
	}
	return err
}

var groupRows = rowEach([]string{"GROUP", "COUNT", "SUPERSEDED", "LAST", "LINE", "ERROR"}, func(g wire.DeadLetterGroup) []string {
	line := "-"
	if g.Line != 0 {
		line = strconv.Itoa(g.Line)
	}
	return []string{g.Group, strconv.Itoa(g.Count), strconv.Itoa(g.Superseded), g.Last.Local().Format(time.RFC3339), line, g.Error}
})

var letterRows = rowEach([]string{"ID", "TIME", "EVENT", "KEYSPACE", "KEY", "ATTEMPTS", "STATE", "ERROR"}, func(l wire.DeadLetter) []string {
	return []string{l.Letter, l.Time.Local().Format(time.RFC3339), l.Event, keyspaceOf(l), keyOf(l), strconv.Itoa(l.Attempts), stateOf(l), l.Error}
})

func keyOf(l wire.DeadLetter) string { return cmp.Or(string(l.RawKey), l.Key) }

// keyspaceOf leaves out a timer's, which holds no document with its key.
func keyspaceOf(l wire.DeadLetter) string {
	if l.Event == wire.TimerEvent {
		return "-"
	}
	return l.Keyspace
}

func stateOf(l wire.DeadLetter) string {
	if l.Superseded {
		return "superseded"
	}
	return "failed"
}

func (a *app) showLetterCommand() *cobra.Command {
	var asJSON, onlyDocument bool
	command := a.remote("show NAME ID", "Show a failed event with its stack, and its document or its timer's context", func(ctx context.Context, server *client.Client, args []string) error {
		letter, err := server.DeadLetter(ctx, args[0], args[1])
		switch {
		case err != nil:
			return err
		case asJSON:
			return a.printJSON(letter)
		case onlyDocument:
			_, err = a.Stdout.Write(append(letter.Binary, letter.Document...))
			return err
		}
		return a.printTable(wholeLetterRows(letter))
	})
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().BoolVar(&onlyDocument, "document", false, "print only the document, binary too, or a timer's context")
	command.MarkFlagsMutuallyExclusive("json", "document")
	return command
}

func wholeLetterRows(l wire.WholeDeadLetter) [][]string {
	rows := [][]string{{"id", l.Letter}, {"group", l.Group}, {"state", stateOf(l.DeadLetter)}, {"time", l.Time.Local().Format(time.RFC3339)},
		{"attempts", strconv.Itoa(l.Attempts)}, {"event", l.Event}}
	body := "document"
	if callback, reference, _ := strings.Cut(l.Key, ":"); l.Event == wire.TimerEvent {
		body, rows = "context", append(rows, []string{"callback", callback}, []string{"reference", reference})
	} else {
		rows = append(rows, []string{"keyspace", l.Keyspace}, []string{"key", keyOf(l.DeadLetter)})
	}
	add := func(name, text string) {
		for line := range strings.Lines(text) {
			rows, name = append(rows, []string{name, strings.TrimSuffix(line, "\n")}), ""
		}
	}
	add("error", cmp.Or(l.Stack, l.Error))
	if l.Line != 0 {
		add(fmt.Sprint("line ", l.Line), strings.TrimSpace(l.SourceLine))
	}
	add(body, string(l.Document))
	if len(l.Binary) > 0 {
		add("document", fmt.Sprintf("binary, %d bytes; --document prints them\n%s", len(l.Binary), hex.Dump(l.Binary[:min(len(l.Binary), shownBytes)])))
	}
	return rows
}

// selecting returns a command that acts on the letters that its arguments and flags select, and on none unless told which.
func (a *app) selecting(verb, short string, act func(ctx context.Context, server *client.Client, name string, selector wire.DeadLetterSelector, asJSON bool) error) *cobra.Command {
	var selector wire.DeadLetterSelector
	var key string
	var asJSON bool
	var command *cobra.Command
	command = a.waiting(verb+" NAME [ID...]", short, 0, func(ctx context.Context, server *client.Client, args []string) error {
		selector.Letters, selector.RawKey = args[1:], []byte(key)
		if narrowed := len(args) > 1 || key != "" || selector.Group != "" || selector.Superseded; narrowed == selector.All {
			return misuse(command, fmt.Errorf("say which letters to %s: ids, --key, --error or --superseded, or else --all", verb))
		}
		return act(ctx, server, args[0], selector, asJSON)
	})
	flags := command.Flags()
	flags.StringVar(&key, "key", "", keyUsage)
	flags.StringVar(&selector.Group, "error", "", groupUsage)
	flags.BoolVar(&selector.Superseded, "superseded", false, "only those that a retry has found superseded")
	flags.BoolVar(&selector.All, "all", false, "every dead letter of the function")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func (a *app) retryLettersCommand() *cobra.Command {
	var force bool
	command := a.selecting("retry", "Run failed events again, with the code that is deployed now",
		func(ctx context.Context, server *client.Client, name string, selector wire.DeadLetterSelector, asJSON bool) error {
			selector.Force = force
			counts, err := server.RetryDeadLetters(ctx, name, selector)
			if err != nil {
				return err
			}
			err = a.printOutcome(asJSON, counts, counts.String())
			if counts.Superseded > 0 {
				a.notef("A superseded letter's document has changed since, so it was not run; --force would run the old version.\n"+
					"Remove them with: millrace dead-letters drop %s --superseded\n", name)
			}
			if counts.Failed > 0 {
				err = errors.Join(err, fmt.Errorf("%d failed again; see why with: millrace dead-letters list %s", counts.Failed, name))
			}
			return err
		})
	command.Flags().BoolVar(&force, "force", false, "also run those whose document has changed since")
	return command
}

func (a *app) dropLettersCommand() *cobra.Command {
	return a.selecting("drop", "Remove failed events without running them",
		func(ctx context.Context, server *client.Client, name string, selector wire.DeadLetterSelector, asJSON bool) error {
			result, err := server.DropDeadLetters(ctx, name, selector)
			if err != nil {
				return err
			}
			return a.printOutcome(asJSON, result, fmt.Sprint(result.Dropped, " dropped"))
		})
}
