// Command millrace runs JavaScript functions on every change to a Couchbase collection.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"millrace/internal/cli"
	"millrace/internal/stack"
)

func main() {
	stack.RunWorkerIfAsked()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], cli.Process{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Environ: os.Environ()}))
}
