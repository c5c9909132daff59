package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"millrace/internal/client"
	"millrace/schema"
)

func (a *app) backupCommands() []*cobra.Command {
	return []*cobra.Command{
		a.remote("backup FILE", "Save every function with its secrets, positions and dead letters", a.backUp),
		a.remote("restore FILE", "Bring back the functions of a backup, which go on from where they stood", a.restore),
	}
}

func (a *app) backUp(ctx context.Context, server *client.Client, args []string) error {
	path := args[0]
	if about, err := os.Stat(path); err == nil && !about.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, so a backup cannot replace it", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // The error that matters has been returned.
	if err := server.Backup(ctx, file); err != nil {
		return err
	}
	// An earlier backup gives way only to one that can be read.
	summary, err := checkBackup(ctx, file.File)
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err == nil {
		a.printf("Saved %s to %s, which holds secrets.\n", contents(summary.Functions, summary.Letters), path)
	}
	return err
}

func (a *app) restore(ctx context.Context, server *client.Client, args []string) error {
	file, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	// The server checks too, but only as it stores the dead letters.
	if _, err := checkBackup(ctx, file); err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	restored, err := server.Restore(ctx, file)
	if err != nil {
		return err
	}
	for _, function := range restored.Functions {
		a.printf("%s: %s\n", function.Name, function.State)
	}
	for _, warning := range restored.Warnings {
		a.notef("Warning: %s\n", warning)
	}
	a.printf("Restored %s, as of %s.\n", contents(len(restored.Functions), restored.DeadLetters), restored.Taken.Local().Format(time.RFC3339))
	return nil
}

// checkBackup reads a whole file, and leaves its offset as it is.
func checkBackup(ctx context.Context, file *os.File) (schema.BackupSummary, error) {
	about, err := file.Stat()
	if err != nil {
		return schema.BackupSummary{}, err
	} else if !about.Mode().IsRegular() {
		return schema.BackupSummary{}, fmt.Errorf("%w: it is not a regular file", schema.ErrBadBackup)
	}
	return schema.ReadBackup(io.NewSectionReader(file, 0, about.Size()), func(*schema.BackupSummary, *schema.BackupLine) error { return ctx.Err() })
}

func contents(functions, letters int) string {
	return english.Plural(functions, "function", "") + " and " + english.Plural(letters, "dead letter", "")
}
