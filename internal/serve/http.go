package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"millrace/internal/api"
	"millrace/internal/stack"
)

const shutdownPatience = 5 * time.Second

// errFailed marks a cause of a context's end that is no request to stop.
var errFailed = errors.New("millrace has stopped")

// API returns the REST API of a stack.
func API(services *stack.Stack, password string, logger *slog.Logger, allowedHosts ...string) http.Handler {
	return api.New(APIOptions(services, password, logger, allowedHosts))
}

// APIOptions are those of API.
func APIOptions(services *stack.Stack, password string, logger *slog.Logger, allowedHosts []string) api.Options {
	return api.Options{
		Catalog: services.Catalog, Store: services.Store, Deployments: services.Deployments,
		Password: password, Logger: logger, AllowedHosts: allowedHosts,
	}
}

// HTTP serves in the background. stop takes no more requests, ends those that outlast grace, and waits for the server.
func HTTP(listener net.Listener, handler http.Handler, logger *slog.Logger, fail context.CancelCauseFunc) (stop func(grace time.Duration)) {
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
			fail(fmt.Errorf("%w: serving %s: %w", errFailed, listener.Addr(), err))
		}
	}()
	return func(grace time.Duration) {
		defer endRequests()
		defer time.AfterFunc(grace, endRequests).Stop()
		ctx, cancel := context.WithTimeout(context.Background(), grace+shutdownPatience)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
		<-done
	}
}

// UnlessStopped drops an error that only comes of having been asked to stop.
func UnlessStopped(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.Is(cause, errFailed) {
		return cause
	} else if cause != nil {
		return nil
	}
	return err
}

// Dialable turns a listener's address into one that a client on this machine can use.
func Dialable(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}
