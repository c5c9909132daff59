package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/client"
)

func (a *app) storageCommand() *cobra.Command {
	fetch := func(ctx context.Context, server *client.Client, _ []string) (wire.Storage, error) {
		usage, err := server.Storage(ctx)
		for _, problem := range usage.Problems {
			a.notef("Problem: %s\n", problem)
		}
		for _, warning := range usage.Warnings {
			a.notef("Warning: %s\n", warning)
		}
		return usage, err
	}
	return report(a, "storage", "Show who stores how much, and how far back each log reaches", fetch, storageRows)
}

func storageRows(usage wire.Storage) [][]string {
	size := humanize.IBytes
	rows := [][]string{{"LOG OF", "SIZE", "REPLAY FROM", "FUNCTIONS"}}
	for _, log := range usage.Logs {
		// Rounding up gives a time that replay accepts.
		from := log.ReplayFrom.Add(time.Second - 1).Local().Format(time.RFC3339)
		rows = append(rows, []string{log.Source, size(log.Bytes), from, strings.Join(log.Functions, ", ")})
	}
	rows = append(rows, nil, []string{"FUNCTION", "CATCH-UP QUEUE", "LOG LINES", "DEAD LETTERS"})
	for _, function := range usage.Functions {
		rows = append(rows, []string{function.Name, size(function.QueueBytes), size(function.LogBytes), size(function.DeadLetterBytes)})
	}
	window := time.Duration(usage.ReplayWindow * float64(time.Second))
	return append(rows, nil,
		[]string{"In all", fmt.Sprintf("%s of a budget of %s", size(usage.Bytes), size(usage.Budget))},
		[]string{"Each log", fmt.Sprintf("up to %s and %s", size(usage.MaxLogSize), window)},
		diskRow(usage.Disk))
}

func diskRow(disk wire.Disk) []string {
	room := fmt.Sprintf("%s free of %s", humanize.IBytes(disk.Free), humanize.IBytes(disk.Size))
	switch {
	case disk.Dir != "":
		return []string{"Disk", room + ", at " + disk.Dir}
	case disk.Size == 0:
		room = "no limit; millrace cannot see the servers' disks"
	}
	return []string{"NATS account", room}
}
