package serve

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"

	"millrace/internal/sandbox"
	"millrace/internal/sandbox/kv"
)

// serveDirectory tells Couchbase's SDKs where the REST API is, in the background, until ctx ends.
func serveDirectory(ctx context.Context, address string, api net.Addr, secure *tls.Config, account *kv.Account, logger *slog.Logger) (net.Addr, error) {
	listener, err := listen("api.kv_listen", address, secure, logger)
	if err != nil {
		return nil, err
	}
	go sandbox.ServeDirectory(ctx, listener, api, secure != nil, account, signInGate(ctx, logger), logger)
	return listener.Addr(), nil
}
