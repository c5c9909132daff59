package cli

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/schema"
)

func (a *app) listCommand() *cobra.Command {
	return report(a, "list", "List the functions and their states",
		func(ctx context.Context, server *client.Client, _ []string) ([]wire.Status, error) {
			return server.List(ctx)
		},
		rowEach([]string{"NAME", "STATE", "SOURCE", "PROBLEM"}, func(status wire.Status) []string {
			state := string(status.State)
			if rearm := status.Rearm; rearm != nil && !rearm.Done {
				state += ", rearming timers (" + strconv.Itoa(rearm.Percent) + "%)"
			}
			return []string{status.Scope.Qualify(status.Name), state, status.Source, status.Problem}
		}))
}

func (a *app) statsCommand() *cobra.Command {
	return report(a, "stats NAME", "Show what a function has done since it was deployed",
		func(ctx context.Context, server *client.Client, args []string) (wire.Stats, error) {
			return server.Stats(ctx, args[0])
		},
		statsRows)
}

func statsRows(stats wire.Stats) [][]string {
	rows := [][]string{{"state", string(stats.State)}}
	if stats.Remaining != nil {
		rows = append(rows, []string{"dcp_backlog", strconv.FormatUint(stats.Remaining.Backlog, 10)})
	}
	for _, section := range []schema.Counters{schema.Counters(stats.Execution), stats.Failures, stats.Processing} {
		for _, name := range slices.Sorted(maps.Keys(section)) {
			rows = append(rows, []string{string(name), strconv.FormatUint(section[name], 10)})
		}
	}
	rows = append(rows, []string{"dead_letters_waiting", strconv.Itoa(stats.DeadLetters)})
	rows = append(rows, timerStatsRows(stats.Timers)...)
	if stats.Rearm != nil {
		rows = append(rows, []string{"rearm", rearmText(stats.Rearm)})
	}
	if !stats.ReplayFrom.IsZero() {
		rows = append(rows, []string{"replay_from", stats.ReplayFrom.Format(time.RFC3339Nano)})
	}
	if stats.Limited {
		rows = append(rows, []string{"limited", "events are waiting on worker_count × cpp_worker_thread_count"})
	}
	for _, problem := range stats.Problems {
		rows = append(rows, []string{"problem", problem})
	}
	var advised []string
	for _, finding := range stats.Findings {
		if !slices.Contains(advised, finding.Advice) {
			advised, rows = append(advised, finding.Advice), append(rows, []string{"to do", finding.Advice})
		}
	}
	for _, warning := range stats.Warnings {
		rows = append(rows, []string{"warning", warning})
	}
	return rows
}

func (a *app) logsCommand() *cobra.Command {
	// A follower wants the latest lines; anyone else, all that one answer can hold.
	const followBytes, allBytes = 4 << 10, 64 << 20
	var follow bool
	command := a.remote("logs NAME", "Print a function's log, oldest line first", func(ctx context.Context, server *client.Client, args []string) error {
		size := uint32(allBytes)
		if follow {
			size = followBytes
		}
		stream, err := server.Log(ctx, args[0], size, follow)
		if err != nil {
			return err
		}
		if err = stream.CopyTo(a.Stdout); follow && ctx.Err() != nil {
			return nil
		}
		return err
	})
	command.Flags().BoolVarP(&follow, "follow", "f", false, "print the last lines, then each new one until interrupted")
	return command
}
