// Package dev runs all of millrace in one process for development, and keeps
// the functions of some files deployed as the files are edited.
package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"millrace/internal/api"
	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/internal/config"
	"millrace/internal/datadir"
	"millrace/internal/funcfile"
	"millrace/internal/stack"
	"millrace/internal/storage"
	"millrace/producer"
)

const shutdownPatience = 5 * time.Second

// Local is what dev and the lone sandbox both need.
type Local struct {
	Dir, KVListen string
	// Password, if empty, is the one kept in Dir.
	Password string
	Output   io.Writer
	Logger   *slog.Logger
}

// Options configures Run.
type Options struct {
	Local
	Listen string
	Config config.Config
	Files  []string
	Demo   bool
}

// open locks the data folder, settles the password, and says where people find that.
func (l *Local) open(ctx context.Context) (dir *datadir.Dir, signIn string, err error) {
	if dir, err = datadir.Open(ctx, l.Dir); err != nil {
		return nil, "", err
	}
	where := "MILLRACE_PASSWORD"
	if l.Password == "" {
		where = dir.PasswordPath()
		if l.Password, err = dir.Password(); err != nil {
			return nil, "", errors.Join(err, dir.Close())
		}
	}
	return dir, fmt.Sprintf("user %s, password in %s", wire.User, where), nil
}

func (l *Local) nameFullDisk(err *error) {
	if errors.Is(*err, syscall.ENOSPC) {
		*err = fmt.Errorf("%w: %w", storage.FullError(l.Dir), *err)
	}
}

// Run serves until ctx ends. It leaves functions as they are, so that the next
// Run on the same folder carries on from their positions.
func Run(ctx context.Context, o Options) (err error) {
	defer o.nameFullDisk(&err)
	dir, signIn, err := o.open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	if o.Demo {
		o.Files = append([]string{demoDefinition(o.Dir)}, o.Files...)
		if err := unpackDemo(o.Dir); err != nil {
			return err
		}
	}
	files, err := funcfile.ReadAll(o.Files)
	if err != nil {
		return err
	}

	listener, err := net.Listen("tcp", o.Listen)
	if err != nil {
		return fmt.Errorf("REST API: %w", err)
	}
	defer listener.Close() //nolint:errcheck // The server has closed it, if it came that far.
	services, err := stack.Start(ctx, stack.Options{
		Dir: o.Dir, KVListen: o.KVListen, User: wire.User, Password: o.Password, Clusters: o.Config.Clusters, Logger: o.Logger,
		Retention: producer.Retention{Window: o.Config.Storage.Window, MaxBytes: o.Config.Storage.LogSize}, Budget: o.Config.Storage.Budget,
	})
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer func() { err = errors.Join(err, services.Close()) }()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var started atomic.Bool
	handler := api.New(api.Options{Catalog: services.Catalog, Store: services.Store, Deployments: services.Deployments, Password: o.Password, Logger: o.Logger})
	defer serve(listener, notReadyUntil(&started, handler), o.Logger, fail)()

	address := datadir.Address{
		URL: "http://" + dialable(listener.Addr().String()), KV: "couchbase://" + dialable(services.Sandbox.KVAddr()),
		User: wire.User, Password: o.Password,
	}
	if err := dir.Publish(address); err != nil {
		return err
	}
	s := newSession(client.New(address.URL, address.User, address.Password), services.Store, o)
	defer s.close()
	s.printf("millrace dev, with its data in %s\n  REST API  %s\n  Sandbox   %s (management on http://%s)\n  Sign in   %s\n\n",
		o.Dir, address.URL, address.KV, services.Sandbox.MgmtAddr(), signIn)
	return unlessStopped(ctx, s.run(ctx, files, func() { started.Store(true) }))
}

// errServing marks the one cause of a context's end that is a failure.
var errServing = errors.New("the REST API has stopped")

// unlessStopped drops an error that only comes of having been asked to stop.
func unlessStopped(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.Is(cause, errServing) {
		return cause
	} else if cause != nil {
		return nil
	}
	return err
}

// serve returns a function that ends every request and waits for the server.
func serve(listener net.Listener, handler http.Handler, logger *slog.Logger, fail context.CancelCauseFunc) (stop func()) {
	requests, endRequests := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			fail(fmt.Errorf("%w: %w", errServing, err))
		}
	}()
	return func() {
		endRequests()
		ctx, cancel := context.WithTimeout(context.Background(), shutdownPatience)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
		<-done
	}
}

// notReadyUntil lets a script take /readyz to mean that the files are deployed.
func notReadyUntil(started *atomic.Bool, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/readyz" && !started.Load() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// dialable turns a listener's address into one that a client on this machine can use.
func dialable(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err == nil && net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}
