package mgmt

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

const headerTimeout = 10 * time.Second

// Serve returns once ctx has ended, the listener is closed and no request is using the engine.
func (a *API) Serve(ctx context.Context, listener net.Listener, log *slog.Logger) {
	var connections sync.WaitGroup
	defer connections.Wait()
	server := &http.Server{
		Handler:           a.handler(),
		ReadHeaderTimeout: headerTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		// Server.Close does not wait for handlers, and Shutdown would wait for config streams.
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed:
				connections.Done()
			}
		},
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		log.Error("sandbox management port failed", "error", err)
	}
}
