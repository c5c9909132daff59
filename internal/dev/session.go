package dev

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/internal/funcfile"
	"millrace/internal/stack"
	"millrace/internal/store"
	"millrace/schema"
)

const (
	readyText      = "Ready. Ctrl-C stops it.\n"
	advicePatience = 8 * time.Second
)

// session keeps the server in step with the files. It goes through the REST API,
// so it is held to the same rules as any client.
type session struct {
	Options
	server *client.Client
	store  store.Store
	// examine says what the databases must change.
	examine func(context.Context) schema.Findings

	printing sync.Mutex
	// stopEcho has an entry for each function whose log is being printed.
	stopEcho map[string]context.CancelFunc
	echoes   sync.WaitGroup
}

func newSession(server *client.Client, services *stack.Stack, o Options) *session {
	s := &session{Options: o, server: server, store: services.Store, examine: services.Deployments.ExamineStores, stopEcho: map[string]context.CancelFunc{}}
	server.OnStall = func(function, problem string) { s.printf("%s is held up: %s\n", function, problem) }
	return s
}

func (s *session) printf(format string, args ...any) {
	s.printing.Lock()
	defer s.printing.Unlock()
	_, _ = fmt.Fprintf(s.Output, format, args...)
}

func (s *session) close() {
	for _, stop := range s.stopEcho {
		stop()
	}
	s.echoes.Wait()
}

// run fails if a file cannot be deployed at first. Later mistakes are only printed.
func (s *session) run(ctx context.Context, files []funcfile.File, started func()) error {
	watcher, err := newWatcher()
	if err != nil {
		return err
	}
	defer watcher.close()
	for i, file := range files {
		if err := watcher.watch(i, file.Paths); err != nil {
			return err
		}
	}
	if err := s.listOthers(ctx, files); err != nil {
		return err
	}
	if s.Demo {
		if len(files[0].Definitions) == 0 {
			return fmt.Errorf("%s defines no function: delete its folder to get the demo back", files[0].Paths[0])
		}
		if err := s.loadDemo(ctx, &files[0].Definitions[0]); err != nil {
			return err
		}
	}
	for _, file := range files {
		for _, definition := range file.Definitions {
			if err := s.bringUp(ctx, &definition); err != nil {
				s.advise(ctx)
				return definition.Explain(err)
			}
			s.printf("%s", definition.Wiring())
			if definition.Bare() && len(s.Config.Postgres) > 0 && s.Config.InSandbox(definition.Config.SourceBucket) {
				s.printf("  To listen to a table instead, begin the file with: // @table NAME\n")
			}
		}
	}
	s.advise(ctx)
	if s.Demo {
		if err := s.showDemo(ctx, &files[0].Definitions[0]); err != nil {
			return err
		}
	}
	started()
	s.printf(readyText)

	for {
		saved, err := watcher.next(ctx)
		if err != nil {
			return err
		}
		for _, i := range saved {
			file, err := funcfile.Read(files[i].Paths[0])
			if err = errors.Join(err, watcher.watch(i, file.Paths)); err == nil {
				err = s.reload(ctx, files[i], file)
				files[i] = file
			}
			if err != nil && ctx.Err() == nil {
				s.printf("Not reloaded: %v\n", err)
			}
		}
	}
}

// advise prints what doctor would of the databases. It cannot be asked once dev has failed.
func (s *session) advise(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, advicePatience)
	defer cancel()
	for _, finding := range s.examine(limited) {
		if ctx.Err() != nil {
			return
		}
		s.printf("%s: %s\n", finding.Severity, finding)
		if finding.Advice != "" {
			s.printf("  to do: %s\n", finding.Advice)
		}
	}
}

// listOthers names the running functions that an earlier dev left and no file defines.
func (s *session) listOthers(ctx context.Context, files []funcfile.File) error {
	functions, err := s.server.List(ctx)
	for _, status := range functions {
		name := status.Scope.Qualify(status.Name)
		if status.ProcessingStatus && !slices.ContainsFunc(files, func(file funcfile.File) bool { return file.Defines(name) }) {
			s.printf("%s is still deployed from an earlier run, and listens to %s\n", name, status.Source)
		}
	}
	return err
}

func (s *session) reload(ctx context.Context, before, after funcfile.File) error {
	for _, old := range before.Definitions {
		if name := old.PrintedName(); !after.Defines(name) {
			s.printf("%s is no longer in %s; to stop it: millrace function undeploy %[1]s\n", name, old.Path)
		}
	}
	var failures error
	for _, definition := range after.Definitions {
		failures = errors.Join(failures, definition.Explain(s.bringUp(ctx, &definition)))
	}
	return failures
}

// bringUp saves a function and deploys it if it is undeployed. A paused one stays paused.
func (s *session) bringUp(ctx context.Context, definition *funcfile.Definition) error {
	name := definition.PrintedName()
	if err := definition.Complete(ctx, s.server); err != nil {
		return err
	}
	if source := definition.Config.SourceBucket; definition.NamesTable() && !store.OnPostgres(s.store, source) {
		return fmt.Errorf("@table needs a PostgreSQL connection named %s: start dev with --postgres URL, or name one in --config", source)
	}
	if err := s.createKeyspaces(ctx, &definition.Config); err != nil {
		return err
	}
	outcome, state, err := s.server.Apply(ctx, definition.Function)
	if errors.Is(err, client.ErrNeedsUndeploy) {
		s.printf("%s has a new source or metadata keyspace, so it starts afresh\n", name)
		if err = s.server.Undeploy(ctx, name); err == nil {
			outcome, state, err = s.server.Apply(ctx, definition.Function)
		}
	}
	if err != nil {
		return err
	}
	if s.stopEcho[name] == nil || outcome == wire.Created {
		if err := s.echoLog(ctx, name); err != nil {
			return err
		}
	}
	switch {
	case state == schema.Undeployed:
		if err := s.server.Deploy(ctx, name, client.DeployOptions{}); err != nil {
			return err
		}
		s.printf("%s deployed from %s\n", name, definition.Path)
	case state == schema.Paused:
		s.printf("%s is up to date, and paused; to run it: millrace function resume %[1]s\n", name)
	case outcome == wire.Unchanged:
		s.printf("%s is unchanged, and running\n", name)
	default:
		s.printf("%s reloaded from %s\n", name, definition.Path)
	}
	return nil
}

// createKeyspaces never creates anything on a real cluster.
func (s *session) createKeyspaces(ctx context.Context, config *schema.Config) error {
	for _, keyspace := range config.Keyspaces() {
		if !s.Config.InSandbox(keyspace.Bucket) || s.store.CheckKeyspace(ctx, keyspace) == nil {
			continue
		}
		if keyspace.Scope == schema.Wildcard {
			keyspace.Scope = schema.DefaultName
		}
		if keyspace.Collection == schema.Wildcard && keyspace.Scope == schema.DefaultName {
			keyspace.Collection = schema.DefaultName
		} else if keyspace.Collection == schema.Wildcard {
			// A scope is only made along with a collection.
			keyspace.Collection = "docs"
		}
		if err := s.store.CreateKeyspace(ctx, keyspace); err != nil {
			return err
		}
		s.printf("Created keyspace %s\n", keyspace)
	}
	return nil
}
