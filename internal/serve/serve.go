// Package serve runs one role of millrace, or all of them, in production.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/config"
	"millrace/internal/datadir"
	"millrace/internal/sandbox/kv"
	"millrace/internal/stack"
	"millrace/producer"
)

const (
	// DefaultListen is the REST API's address.
	DefaultListen = "127.0.0.1:8096"
	// DefaultDataDir is not dev's, whose functions must not start on a real cluster by accident.
	DefaultDataDir = "millrace-data"
	// requestGrace is short, since requests that wait or follow a log use all of it.
	requestGrace = 3 * time.Second
)

// StackOptions returns the options that dev and serve both take from the config.
func StackOptions(c config.Config, logger *slog.Logger) stack.Options {
	return stack.Options{
		Clusters: c.Clusters, Postgres: c.Postgres, EncryptionKey: c.EncryptionKey, Logger: logger,
		Retention: producer.Retention{Window: c.Storage.Window, MaxBytes: c.Storage.LogSize}, Budget: c.Storage.Budget,
	}
}

// Run serves a role until ctx ends, and then drains it.
func Run(ctx context.Context, role stack.Role, c config.Config, logger *slog.Logger) (err error) {
	switch {
	case len(c.Clusters)+len(c.Postgres) == 0:
		return errors.New("the config names no database: add clusters or postgres. Only millrace dev has a sandbox")
	case c.NATS.URL == "" && role != stack.All:
		return fmt.Errorf("serve %s needs nats.urls in the config, or MILLRACE_NATS_URLS: only serve all embeds JetStream", role)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	p := &process{serving: ctx}
	var password string
	var account *kv.Account
	var listening []any
	stopAPI := func(time.Duration) {}
	if role.Has(stack.API) {
		if password, err = adminPassword(c.API); err != nil {
			return err
		}
		account = kv.NewAccount(wire.User, password)
		secure, err := apiTLS(c.API, logger)
		if err != nil {
			return err
		}
		listener, err := listen("api.listen", cmp.Or(c.API.Listen, DefaultListen), secure, logger)
		if err != nil {
			return err
		}
		stopAPI = HTTP(listener, p.apiOnceStarted(), logger, fail)
		defer stopAPI(0)
		listening = append(listening, "api", listener.Addr().String(), "tls", secure != nil)
		if c.API.KVListen != "" {
			address, err := serveDirectory(ctx, c.API.KVListen, listener.Addr(), secure, account, logger)
			if err != nil {
				return err
			}
			listening = append(listening, "kv", address.String())
		}
	}
	listener, err := listenForHealth(c.Health.Listen)
	if err != nil {
		return err
	}
	defer HTTP(listener, p.health(), logger, fail)(0)
	logger.Info("listening", append(listening, "health", listener.Addr().String())...)
	warnOfUnverified(c, logger)

	options := StackOptions(c, logger)
	options.Role, options.NATS, options.NoSandbox, options.Waiting = role, c.NATS, true, p.waitingFor
	options.JSONLogs = c.Log.JSON
	if c.NATS.URL == "" {
		options.Dir = cmp.Or(c.DataDir, DefaultDataDir)
		dir, err := datadir.Open(ctx, options.Dir)
		if err != nil {
			return err
		}
		defer dir.Close() //nolint:errcheck // The lock ends with the process anyway.
		logger.Info("embedding JetStream", "data_dir", options.Dir, "encrypted", c.EncryptionKey != "")
	}
	services, err := stack.Start(ctx, options)
	if err != nil {
		return UnlessStopped(ctx, err)
	}
	running := &started{Stack: services}
	if role.Has(stack.API) {
		if err := checkSomeUser(ctx, services.Catalog, password); err != nil {
			return errors.Join(UnlessStopped(ctx, err), services.Close())
		}
		account.Admit(Guests(ctx, services.Catalog))
		running.api = API(services, password, logger, c.API.AllowedHosts...)
	}
	p.started.Store(running)
	logger.Info("ready")

	var lost error
	if c.NATS.URL == "" {
		<-ctx.Done()
	} else {
		lost = services.Catalog.AwaitLoss(ctx)
		fail(nil)
	}
	logger.Info("draining")
	stopAPI(requestGrace)
	err = errors.Join(lost, UnlessStopped(ctx, nil), services.Close())
	logger.Info("stopped")
	return err
}
