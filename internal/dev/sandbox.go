package dev

import (
	"context"
	"errors"
	"fmt"

	"millrace/internal/api/wire"
	"millrace/internal/sandbox"
	"millrace/internal/stack"
	"millrace/schema"
)

// RunSandbox serves only the sandbox of a data folder, until ctx ends. It first
// creates those of the keyspaces that are missing.
func RunSandbox(ctx context.Context, l Local, mgmtListen string, keyspaces []schema.Keyspace) (err error) {
	dir, signIn, err := l.open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	server, err := sandbox.Open(sandbox.Options{
		Dir: stack.SandboxDir(l.Dir), KVListen: l.KVListen, MgmtListen: mgmtListen, User: wire.User, Password: l.Password, Logger: l.Logger,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	for _, keyspace := range keyspaces {
		if err := server.CreateKeyspace(keyspace); err != nil {
			return err
		}
	}
	_, _ = fmt.Fprintf(l.Output, "millrace sandbox, with its data in %s\n  Sandbox     couchbase://%s\n  Management  http://%s\n  Sign in     %s\n\n%s",
		l.Dir, dialable(server.KVAddr()), dialable(server.MgmtAddr()), signIn, readyText)
	<-ctx.Done()
	return nil
}
