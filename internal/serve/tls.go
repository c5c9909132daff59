package serve

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"

	"millrace/internal/config"
)

// apiTLS returns nil if the API has no certificate.
func apiTLS(c config.API, logger *slog.Logger) (*tls.Config, error) {
	if !c.Certificate.Given() {
		return nil, nil
	}
	secure, err := c.Certificate.Server(logger)
	if err != nil {
		return nil, fmt.Errorf("api: %w", err)
	}
	return secure, nil
}

// listen opens a port that takes passwords, with TLS unless secure is nil. key is its setting.
func listen(key, address string, secure *tls.Config, logger *slog.Logger) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %v", key, err) //nolint:errorlint // The command line's advice is about dev's flags.
	}
	if secure != nil {
		return tls.NewListener(listener, secure), nil
	}
	WarnIfExposed(logger, key, listener.Addr(), "set api.cert_file and api.key_file, unless a proxy adds it")
	return listener, nil
}

// WarnIfExposed is for a port that takes passwords and has no TLS.
func WarnIfExposed(logger *slog.Logger, setting string, address net.Addr, advice string) {
	if !address.(*net.TCPAddr).IP.IsLoopback() {
		logger.Warn(setting+" is open to the network without TLS: "+advice, "address", address.String())
	}
}

func warnOfUnverified(c config.Config, logger *slog.Logger) {
	for _, connection := range c.Postgres {
		if connection.Unverified() {
			logger.Warn("PostgreSQL's certificate is not checked: give ca_file, or sslmode=verify-full in the url", "connection", connection.Name)
		}
	}
}
