package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/config"
	"millrace/internal/datadir"
	"millrace/internal/dev"
	"millrace/internal/storage"
	"millrace/schema"
)

func (a *app) devCommand() *cobra.Command {
	var options dev.Options
	var kvListen, configPath, postgresURL string
	var limits storage.Limits
	command := leaf("dev [FILE...]", "Run everything on this machine, and keep each FILE deployed as it is edited", func(ctx context.Context, files []string) (err error) {
		if options.Config, err = config.Read(configPath, a.Getenv); err != nil {
			return err
		}
		if postgresURL != "" {
			if err := options.Config.AddPostgres(postgresURL); err != nil {
				return fmt.Errorf("--postgres: %w", err)
			}
		}
		options.Config.Storage = limits.Or(options.Config.Storage)
		options.Local, options.Files = a.local(kvListen), files
		err = dev.Run(ctx, options)
		if wire.HasCode(err, wire.SharedSourceWrites) || wire.HasCode(err, wire.WriteCycle) {
			return fmt.Errorf("%w\nTo pause a function of an earlier run, first start dev with no FILE", err)
		}
		return err
	})
	command.Long = command.Short + `.

A FILE is a Couchbase export, a definition that names its code in appcode_file, a
.js file with its settings in NAME.yaml beside it (see millrace init), or
a bare .js file. A bare file listens to the bucket "default", and has that as its
binding src and the bucket "output" as its binding dst. With --postgres, a line
"// @table orders" makes it listen to that table instead, which is then src.`
	command.Example = "  millrace dev --demo\n  millrace dev hello.js\n  millrace dev orders.js --postgres postgres://me@localhost/shop\n  millrace dev export.json --config clusters.yaml"
	command.Flags().BoolVar(&options.Demo, "demo", false, "load sample documents and run the enrichment example on them")
	command.Flags().StringVar(&options.Listen, "listen", defaultListen, "the REST API's `address`; port 0 takes a free one")
	command.Flags().StringVar(&configPath, "config", "", "a YAML `file` that puts buckets on Couchbase clusters instead of the sandbox, or limits storage")
	command.Flags().StringVar(&postgresURL, "postgres", "", "the `URL` of a PostgreSQL database, whose tables become the keyspaces postgres.SCHEMA.TABLE")
	command.Flags().Func("replay-window", "how long a log keeps what every function has read: a `duration` such as 90m or 7d (default 24h)", limits.SetWindow)
	command.Flags().Func("max-log-size", "the most that one source's log may hold: a `size` such as 500MB (default 4GiB)", limits.SetLogSize)
	command.Flags().Func("storage-budget", "the `size` for all logs, queues and dead letters together (default a quarter of the disk, up to 16GiB)", limits.SetBudget)
	kvListenFlag(command, &kvListen)
	return command
}

func (a *app) sandboxCommand() *cobra.Command {
	var kvListen, mgmtListen string
	command := leaf("sandbox [KEYSPACE...]", "Run only the document store of dev, creating each KEYSPACE", func(ctx context.Context, args []string) (err error) {
		keyspaces := make([]schema.Keyspace, len(args))
		for i, arg := range args {
			if keyspaces[i], err = schema.ParseKeyspace(arg); err != nil {
				return err
			}
		}
		return dev.RunSandbox(ctx, a.local(kvListen), mgmtListen, keyspaces)
	})
	command.Flags().StringVar(&mgmtListen, "mgmt-listen", "127.0.0.1:0", "the `address` of the sandbox's management service")
	kvListenFlag(command, &kvListen)
	return command
}

func kvListenFlag(command *cobra.Command, address *string) {
	command.Flags().StringVar(address, "kv-listen", "127.0.0.1:11210", "the `address` at which SDKs reach the sandbox; port 0 takes a free one")
}

func (a *app) local(kvListen string) dev.Local {
	return dev.Local{
		Dir: cmp.Or(a.dir, datadir.Default), KVListen: kvListen, Password: a.Getenv("MILLRACE_PASSWORD"),
		Output: a.Stdout, Logger: slog.New(slog.NewTextHandler(a.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
}
