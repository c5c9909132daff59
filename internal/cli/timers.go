package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/client"
)

const callbackUsage = "only those that call the global function with this `name`"

func (a *app) timersCommand() *cobra.Command {
	return group("timers", "List and cancel a function's timers", a.listTimersCommand(), a.cancelTimersCommand())
}

func (a *app) listTimersCommand() *cobra.Command {
	var filter client.TimerFilter
	var asJSON bool
	var command *cobra.Command
	command = a.remote("list NAME", "List a function's timers, soonest first", func(ctx context.Context, server *client.Client, args []string) error {
		if asJSON && !command.Flags().Changed("limit") {
			filter.Limit = wire.DefaultTimerLimit
		}
		listing, err := server.Timers(ctx, args[0], filter)
		tell := a.printf
		switch {
		case err != nil:
			return err
		case asJSON:
			tell, err = a.notef, a.printJSON(listing.Timers)
		case listing.Total == 0:
			tell("No timers.\n")
		default:
			err = a.printTable(timerRows(listing.Timers))
		}
		if shown := len(listing.Timers); shown < listing.Total {
			tell("The first %d of %d timers are shown; see --limit, --callback and --reference-prefix.\n", shown, listing.Total)
		}
		return err
	})
	flags := command.Flags()
	flags.StringVar(&filter.Callback, "callback", "", callbackUsage)
	flags.StringVar(&filter.ReferencePrefix, "reference-prefix", "", "only those whose reference starts with this `text`")
	flags.Uint32Var(&filter.Limit, "limit", shownRows, fmt.Sprintf("list at most this many, up to %d; --json makes the default %d", wire.MaxTimerLimit, wire.DefaultTimerLimit))
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

var timerRows = rowEach([]string{"CALLBACK", "REFERENCE", "DUE", "STATE", "CONTEXT"}, func(t wire.Timer) []string {
	return []string{t.Callback, t.Reference, localTime(t.DueMillis), string(t.State), shortened(string(t.Context))}
})

func localTime(milliseconds int64) string {
	return time.UnixMilli(milliseconds).Format(wire.TimeLayout)
}

// shortened cuts a body to fit a table.
func shortened(body string) string {
	if start := fmt.Sprintf("%.*s", shownBody, body); len(start) < len(body) {
		return start + "…"
	}
	return body
}

func (a *app) cancelTimersCommand() *cobra.Command {
	var selector wire.TimerSelector
	var asJSON bool
	var command *cobra.Command
	command = a.waiting("cancel NAME", "Cancel timers that have not begun to fire", 0, func(ctx context.Context, server *client.Client, args []string) error {
		if !selector.Clear() || selector.Callback != nil && *selector.Callback == "" {
			return misuse(command, errors.New("say which timers to cancel: --callback with a name, --reference or both, or else --all"))
		}
		counts, err := server.CancelTimers(ctx, args[0], selector)
		if err != nil {
			return err
		}
		err = a.printOutcome(asJSON, counts, counts.String())
		if counts.Firing > 0 {
			a.notef("A timer that is firing runs on, and may re-arm itself. Cancel it again afterwards, or pause the function first.\n")
		}
		return err
	})
	command.Example = "  millrace timers cancel reminder --callback remind --reference trial::1\n  millrace timers cancel reminder --all"
	// An empty value is not an absent flag, which would select more.
	given := func(field **string) func(string) error {
		return func(text string) error {
			*field = &text
			return nil
		}
	}
	flags := command.Flags()
	flags.Func("callback", callbackUsage, given(&selector.Callback))
	flags.Func("reference", "only those with exactly this `text` as their reference", given(&selector.Reference))
	flags.BoolVar(&selector.All, "all", false, "every timer of the function")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func timerStatsRows(stats *wire.TimerStats) (rows [][]string) {
	if stats == nil {
		return nil
	}
	pending := "unknown: no scheduler has counted them"
	if stats.Pending != nil {
		pending = strconv.Itoa(*stats.Pending)
	}
	rows = append(rows, []string{"timers_pending", pending})
	if late := stats.Lateness; late != nil {
		rows = append(rows, []string{"timer_lateness", fmt.Sprintf("p50 %d ms, p99 %d ms, max %d ms", late.P50, late.P99, late.Max)})
	}
	return rows
}
