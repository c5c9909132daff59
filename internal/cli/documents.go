package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/client"
)

func (a *app) keyspaceCommand() *cobra.Command {
	return group("keyspace", "Create and list collections, named BUCKET or BUCKET.SCOPE.COLLECTION",
		a.remote("create KEYSPACE...", "Create whichever buckets, scopes and collections are missing", a.createKeyspaces),
		report(a, "list", "List every collection",
			func(ctx context.Context, server *client.Client, _ []string) ([]wire.Keyspace, error) {
				return server.Keyspaces(ctx)
			},
			rowEach([]string{"KEYSPACE"}, func(keyspace wire.Keyspace) []string { return []string{keyspace.Name} })))
}

func (a *app) createKeyspaces(ctx context.Context, server *client.Client, keyspaces []string) error {
	for _, keyspace := range keyspaces {
		if err := server.CreateKeyspace(ctx, keyspace); err != nil {
			return err
		}
		a.printf("%s is ready\n", keyspace)
	}
	return nil
}

func (a *app) docCommand() *cobra.Command {
	return group("doc", "Read and write documents",
		a.remote("load KEYSPACE [FILE]", `Store JSON Lines of {"id": key, "doc": value}, gzipped or not, from FILE or standard input`, a.loadDocuments),
		a.remote("dump KEYSPACE", "Print every document as the JSON Lines that load reads", func(ctx context.Context, server *client.Client, args []string) error {
			return server.Dump(ctx, args[0], a.Stdout)
		}),
		a.remote("get KEYSPACE KEY", "Print a document", a.getDocument),
		a.putCommand(),
		a.remote("delete KEYSPACE KEY", "Delete a document", func(ctx context.Context, server *client.Client, args []string) error {
			return server.DeleteDocument(ctx, args[0], args[1])
		}))
}

func (a *app) loadDocuments(ctx context.Context, server *client.Client, args []string) error {
	input, name := a.Stdin, "standard input"
	if len(args) > 1 && args[1] != "-" {
		file, err := os.Open(args[1])
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // It is only read.
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder, not a file of JSON Lines", args[1])
		}
		input, name = file, args[1]
	}
	count, err := a.load(ctx, server, args[0], input)
	if err != nil {
		return fmt.Errorf("load %s: %w", name, err)
	}
	a.printf("Loaded %d documents into %s\n", count, args[0])
	return nil
}

func (a *app) getDocument(ctx context.Context, server *client.Client, args []string) error {
	body, isJSON, err := server.GetDocument(ctx, args[0], args[1])
	if err != nil {
		return err
	}
	if isJSON {
		body = append(body, '\n')
	}
	_, err = a.Stdout.Write(body)
	return err
}

func (a *app) putCommand() *cobra.Command {
	var expiryText string
	command := a.remote("put KEYSPACE KEY", "Store standard input as a document", func(ctx context.Context, server *client.Client, args []string) error {
		// The lifetime starts once the document has been typed.
		body, err := io.ReadAll(a.Stdin)
		if err != nil {
			return err
		}
		expiry, err := parseExpiry(expiryText)
		if err != nil {
			return err
		}
		isJSON, err := server.PutDocument(ctx, args[0], args[1], bytes.NewReader(body), expiry)
		if err == nil && !isJSON {
			a.notef("The input is not JSON, so it was stored as a binary document of %d bytes.\n", len(body))
		}
		return err
	})
	command.Example = `  echo '{"user": "u1"}' | millrace doc put default session::1 --expiry 30m`
	command.Flags().StringVar(&expiryText, "expiry", "", "`when` the document expires: a lifetime such as 90s or 12h, or an RFC 3339 time")
	return command
}

func parseExpiry(text string) (time.Time, error) {
	if text == "" || text == "0" {
		return time.Time{}, nil
	}
	if lifetime, err := time.ParseDuration(text); err == nil && lifetime > 0 {
		return time.Now().Add(lifetime), nil
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil && at.After(time.Now()) {
		return at, nil
	}
	return time.Time{}, fmt.Errorf("--expiry is %q, but must be a lifetime such as 90s or 12h, or a future time such as 2040-01-31T09:00:00Z", text)
}
