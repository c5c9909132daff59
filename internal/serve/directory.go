package serve

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"millrace/internal/api/wire"
	"millrace/internal/sandbox"
)

// serveDirectory tells Couchbase's SDKs where the REST API is, in the background, until ctx ends.
func serveDirectory(ctx context.Context, address string, api net.Addr, password string, logger *slog.Logger) (net.Addr, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("api.kv_listen: %v", err) //nolint:errorlint // The command line's advice is about dev's flags.
	}
	go sandbox.ServeDirectory(ctx, listener, api, wire.User, password, logger)
	return listener.Addr(), nil
}
