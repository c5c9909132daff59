package dev

import (
	"context"
	"errors"
	"fmt"

	"millrace/internal/api/wire"
	"millrace/internal/sandbox"
	"millrace/internal/serve"
	"millrace/internal/stack"
	"millrace/internal/storage"
	"millrace/schema"
)

// RunSandbox serves only the sandbox of a data folder, until ctx ends. It first
// creates those of the keyspaces that are missing.
func RunSandbox(ctx context.Context, l Local, mgmtListen string, keyspaces []schema.Keyspace) (err error) {
	defer l.nameFullDisk(&err)
	dir, signIn, err := l.open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	disk, err := storage.OpenDisk(l.Dir, l.Logger)
	if err != nil {
		return err
	}
	watching, stopWatching := context.WithCancel(context.Background())
	defer stopWatching()
	go disk.Watch(watching)
	server, closeServer, err := stack.OpenSandbox(disk, sandbox.Options{
		Dir: stack.SandboxDir(l.Dir), KVListen: l.KVListen, MgmtListen: mgmtListen, User: wire.User, Password: l.Password, Logger: l.Logger,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeServer()) }()
	for _, keyspace := range keyspaces {
		if err := server.CreateKeyspace(keyspace); err != nil {
			return err
		}
	}
	_, _ = fmt.Fprintf(l.Output, "millrace sandbox, with its data in %s\n  Sandbox     couchbase://%s\n  Management  http://%s\n  Sign in     %s\n\n%s",
		l.Dir, serve.Dialable(server.KVAddr()), serve.Dialable(server.MgmtAddr()), signIn, readyText)
	<-ctx.Done()
	return nil
}
