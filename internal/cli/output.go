package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"millrace/internal/client"
)

// printf is for reports of what was done; output that carries data checks its writes.
func (a *app) printf(format string, args ...any) { _, _ = fmt.Fprintf(a.Stdout, format, args...) }

func (a *app) notef(format string, args ...any) { _, _ = fmt.Fprintf(a.Stderr, format, args...) }

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printOutcome prints what a command did as one line, or as JSON.
func (a *app) printOutcome(asJSON bool, outcome any, line string) error {
	if asJSON {
		return a.printJSON(outcome)
	}
	a.printf("%s\n", line)
	return nil
}

func steers(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }

var padding = regexp.MustCompile(`(?m) +$`)

func (a *app) printTable(rows [][]string) error {
	var aligned bytes.Buffer
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			// Keys and messages come from documents, and must not steer the terminal.
			if !strconv.CanBackquote(strings.ReplaceAll(cell, "`", "")) || strings.ContainsFunc(cell, steers) {
				row[i] = strconv.Quote(cell)
			}
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t")) // It writes to memory.
	}
	_ = table.Flush()
	// An empty last cell leaves its neighbour's padding.
	_, err := a.Stdout.Write(padding.ReplaceAll(aligned.Bytes(), nil))
	return err
}

// report returns a command that prints what it fetches as a table, or with --json as it came.
func report[T any](a *app, usage, short string, fetch func(context.Context, *client.Client, []string) (T, error), rows func(T) [][]string) *cobra.Command {
	var asJSON bool
	command := a.remote(usage, short, func(ctx context.Context, server *client.Client, args []string) error {
		fetched, err := fetch(ctx, server, args)
		switch {
		case err != nil:
			return err
		case asJSON:
			return a.printJSON(fetched)
		}
		return a.printTable(rows(fetched))
	})
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

// rowEach makes a table with one row for each item.
func rowEach[T any](headings []string, row func(T) []string) func([]T) [][]string {
	return func(items []T) [][]string {
		rows := [][]string{headings}
		for _, item := range items {
			rows = append(rows, row(item))
		}
		return rows
	}
}
