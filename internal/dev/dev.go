// Package dev runs all of millrace in one process for development, and keeps
// the functions of some files deployed as the files are edited.
package dev

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"millrace/internal/api"
	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/internal/config"
	"millrace/internal/datadir"
	"millrace/internal/funcfile"
	"millrace/internal/serve"
	"millrace/internal/stack"
	"millrace/internal/storage"
)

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
	serve.WarnIfExposed(o.Logger, "--listen", listener.Addr(), "dev is for one machine, and serve takes a certificate")
	options := serve.StackOptions(o.Config, o.Logger)
	options.Dir, options.KVListen, options.User, options.Password = o.Dir, o.KVListen, wire.User, o.Password
	services, err := stack.Start(ctx, options)
	if err != nil {
		return serve.UnlessStopped(ctx, err)
	}
	defer func() { err = errors.Join(err, services.Close()) }()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	services.Sandbox.AdvertiseEventing(listener.Addr())
	services.Sandbox.Admit(serve.Guests(ctx, services.Catalog))
	var started atomic.Bool
	served := serve.APIOptions(services, o.Password, o.Logger, allowedHosts(o.Config, listener.Addr()))
	audit, err := os.OpenFile(filepath.Join(o.Dir, "audit.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer audit.Close() //nolint:errcheck // Each write has been checked.
	served.Audit = slog.New(slog.NewTextHandler(audit, nil))
	served.SignInToken, served.AlwaysDebug = rand.Text(), true
	defer serve.HTTP(listener, notReadyUntil(&started, api.New(served)), o.Logger, fail)(0)

	address := datadir.Address{
		URL: "http://" + serve.Dialable(listener.Addr().String()), KV: "couchbase://" + serve.Dialable(services.Sandbox.KVAddr()),
		User: wire.User, Password: o.Password,
	}
	if err := dir.Publish(address); err != nil {
		return err
	}
	s := newSession(client.New(address.URL, address.User, address.Password), services, o)
	defer s.close()
	// A browser sends a fragment to no server, so the token is in no log.
	link := address.URL + "/#/sign-in?token=" + served.SignInToken
	s.printf("millrace dev, with its data in %s\n  Console   %s\n  REST API  %s\n  Sandbox   %s (management on http://%s)\n  Sign in   %s\n\n",
		o.Dir, link, address.URL, address.KV, services.Sandbox.MgmtAddr(), signIn)
	return serve.UnlessStopped(ctx, s.run(ctx, files, func() { started.Store(true) }))
}

// allowedHosts is strict on loopback, where no client needs another name.
func allowedHosts(c config.Config, listening net.Addr) []string {
	if address, ok := listening.(*net.TCPAddr); ok && address.IP.IsLoopback() && len(c.API.AllowedHosts) == 0 {
		return []string{"localhost"}
	}
	return c.API.AllowedHosts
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
