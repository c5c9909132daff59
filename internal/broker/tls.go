package broker

import (
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"millrace/internal/certs"
)

// tlsOptions insist on TLS if any file is named. Each dial reads the files anew.
func (a Address) tlsOptions() []nats.Option {
	var roots nats.RootCAsHandler
	var certificate nats.TLSCertHandler
	if a.CAFile != "" {
		roots = func() (*x509.CertPool, error) { return certs.Roots(a.CAFile) }
	}
	if a.Certificate.Given() {
		certificate = a.Certificate.Load
	}
	if roots == nil && certificate == nil {
		return nil
	}
	return []nats.Option{nats.ClientTLSConfig(certificate, roots)}
}

func explainTLS(err error) error {
	switch {
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fmt.Errorf("%w: turn TLS on in the server, or use nats:// and no certificate files", err)
	// An alert has no exported type, and the server may hang up before it is read.
	case strings.Contains(err.Error(), "remote error: tls:"), strings.Contains(err.Error(), "closed by remote after TLS handshake"):
		return fmt.Errorf("%w: give a client certificate that the server trusts in nats.cert_file and nats.key_file", err)
	}
	return certs.Explain(err, "nats.ca_file")
}
