package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/schema"
)

const (
	// progressEvery is how often a replay says how far it is.
	progressEvery = 2 * time.Second
	// shownKeys is how many examples fit in a row.
	shownKeys = 3
)

type replayFlags struct {
	request                        wire.ReplayRequest
	dryRun, status, cancel, asJSON bool
	limit                          uint32
}

func (a *app) replayCommand() *cobra.Command {
	var f replayFlags
	var command *cobra.Command
	command = a.waiting("replay NAME", "Run changes again that a function has already handled", 0, func(ctx context.Context, server *client.Client, args []string) error {
		if f.request.Since == "" && !f.request.CatchUp && !f.status && !f.cancel {
			return misuse(command, errors.New("--since is missing; or give --catch-up, --status or --cancel"))
		} else if command.Flags().Changed("limit") && !f.dryRun {
			return misuse(command, errors.New("--limit bounds only the listing of a --dry-run, not what is replayed"))
		}
		f.request.Since, f.request.Until = withZone(f.request.Since), withZone(f.request.Until)
		if f.dryRun {
			return adviseOnReplay(args[0], a.dryRun(ctx, server, args[0], f))
		}
		return adviseOnReplay(args[0], a.replay(ctx, server, args[0], f))
	})
	command.Example = "  millrace function replay enrich --since 90m --dry-run\n  millrace function replay enrich --since '2026-03-01 09:30' --no-curl"
	flags := command.Flags()
	flags.StringVar(&f.request.Since, "since", "", "the `time` to go back to: RFC 3339, a local date and time, a duration ago such as 90m, or start")
	flags.StringVar(&f.request.Until, "until", "", "the `time` to stop at; a replayed document that changed later also runs its latest version")
	flags.BoolVar(&f.request.CatchUp, "catch-up", false, "in place of --since, run every document's current version from the source")
	flags.StringVar(&f.request.KeyPrefix, "key-prefix", "", "run only documents whose keys start with this `text`")
	flags.BoolVar(&f.request.NoCurl, "no-curl", false, "make no curl calls: each gets an empty 200")
	flags.BoolVar(&f.dryRun, "dry-run", false, "report what would be written, called and logged, and do none of it")
	flags.Uint32Var(&f.limit, "limit", wire.DryRunLimit, "how many effects of each kind a dry run lists")
	flags.BoolVar(&f.status, "status", false, "report on the last replay")
	flags.BoolVar(&f.cancel, "cancel", false, "stop the replay that is under way")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	for _, other := range []string{"since", "until", "catch-up", "key-prefix", "no-curl", "dry-run"} {
		command.MarkFlagsMutuallyExclusive("status", "cancel", other)
	}
	return command
}

// withZone turns a local date and time into RFC 3339, and leaves other text for the server to judge.
func withZone(text string) string {
	for _, layout := range []string{time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), time.Local); err == nil {
			return t.Format(time.RFC3339Nano)
		}
	}
	return text
}

func adviseOnReplay(name string, err error) error {
	switch command := "millrace function replay " + name; {
	case wire.HasCode(err, wire.BeforeLog):
		return fmt.Errorf("%w\nFor all that the log holds: %s --since start\nFor every document's current version: %[2]s --catch-up", err, command)
	case wire.HasCode(err, wire.Replaying):
		return fmt.Errorf("%w\nSee it with: %s --status\nStop it with: %[2]s --cancel", err, command)
	}
	return err
}

func (a *app) replay(ctx context.Context, server *client.Client, name string, f replayFlags) (err error) {
	var report wire.Replay
	switch {
	case f.status:
		report, err = server.Replay(ctx, name)
	case f.cancel:
		report, err = server.CancelReplay(ctx, name)
	default:
		report, err = server.BeginReplay(ctx, name, f.request)
	}
	if err == nil && !f.status {
		shown := time.Now()
		report, err = server.AwaitReplay(ctx, name, report, func(now wire.Replay) {
			if time.Since(shown) >= progressEvery {
				shown = time.Now()
				a.notef("%s: %s, %d%%, %d events, %d failed\n", name, now.State, now.Percent, now.Events, now.Failed)
			}
		})
	}
	if err != nil {
		return err
	}
	if f.asJSON {
		err = a.printJSON(report)
	} else {
		err = a.printTable(replayRows(report))
	}
	if report.Error != "" && (f.status || f.cancel) {
		a.notef("It is incomplete because %s\n", report.Error)
	}
	if report.Warning != "" {
		a.notef("Warning: %s\n", report.Warning)
	}
	if report.State == wire.ReplayPaused {
		a.notef("%s is paused, so the replay waits for: millrace function resume %[1]s\n", name)
	} else if report.Failed > 0 {
		a.notef("For the failures, see: millrace dead-letters list %s\n", name)
	}
	switch {
	case err != nil || f.status || f.cancel:
		return err
	case report.Error != "":
		return errors.New(report.Error)
	case report.Cancelled:
		return errors.New("the replay was cancelled")
	}
	return nil
}

func replayRows(report wire.Replay) [][]string {
	state := string(report.State)
	if report.Percent < 100 {
		state += fmt.Sprintf(", %d%%", report.Percent)
	}
	rows := append([][]string{{"replay", state}}, rangeRows(report.Replay)...)
	return append(rows, countRows(report.ReplayCounts, report.NoCurl)...)
}

func rangeRows(request schema.Replay) (rows [][]string) {
	switch {
	case request.CatchUp:
		rows = [][]string{{"of", "every document's current version"}}
	case request.Since.IsZero():
		rows = [][]string{{"since", "the log's start"}}
	default:
		rows = [][]string{{"since", request.Since.Local().Format(time.RFC3339)}}
	}
	if !request.Until.IsZero() {
		rows = append(rows, []string{"until", request.Until.Local().Format(time.RFC3339)})
	}
	if request.KeyPrefix != "" {
		rows = append(rows, []string{"key prefix", request.KeyPrefix})
	}
	return rows
}

func countRows(counts schema.ReplayCounts, noCurl bool) [][]string {
	rows := [][]string{countRow("events run", counts.Events), countRow("failed", counts.Failed)}
	if noCurl {
		rows = append(rows, countRow("calls held back", counts.CallsHeld))
	}
	if counts.Latest > 0 {
		rows = append(rows, countRow("later versions run last", counts.Latest))
	}
	if counts.Replaced > 0 {
		rows = append(rows, countRow("old versions left out", counts.Replaced))
	}
	dropped := countRow("writes the guard dropped", counts.GuardDropped)
	if counts.DroppedKeys != nil {
		dropped[1] += ", as their documents have changed since; such as to " + strings.Join(counts.DroppedKeys[:min(len(counts.DroppedKeys), shownKeys)], ", ")
	}
	return append(rows, dropped)
}

func countRow(name string, count uint64) []string {
	return []string{name, strconv.FormatUint(count, 10)}
}
