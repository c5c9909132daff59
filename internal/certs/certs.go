// Package certs reads the PEM files of TLS, and explains a handshake that fails.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"millrace/internal/usertext"
)

// Roots reads the authorities to trust in place of the system's.
func Roots(path string) (*x509.CertPool, error) {
	text, err := usertext.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s has no certificate: it must be PEM, with a line -----BEGIN CERTIFICATE-----", path)
	}
	return roots, nil
}

// Pair is a certificate, followed by its intermediates, and its key.
type Pair struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Given reports whether either file is named.
func (p Pair) Given() bool { return p != Pair{} }

// Load reads both files.
func (p Pair) Load() (tls.Certificate, error) {
	if p.CertFile == "" || p.KeyFile == "" {
		return tls.Certificate{}, errors.New("cert_file and key_file go together")
	}
	chain, err := usertext.ReadFile(p.CertFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cert_file: %w", err)
	}
	key, err := usertext.ReadFile(p.KeyFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("key_file: %w", err)
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		err = fmt.Errorf("cert_file and key_file must be a certificate and its key, in PEM and with no passphrase: %w", err)
	}
	return certificate, err
}

const rereadEvery = time.Second

// Server returns the settings of a listener that follows the files as they are renewed.
// While they cannot be loaded, as between the writing of one and the other, the last good pair serves.
func (p Pair) Server(logger *slog.Logger) (*tls.Config, error) {
	first, err := p.Load()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	current, read, failing := &first, time.Now(), false
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) >= rereadEvery {
			next, err := p.Load()
			if err == nil {
				current = &next
			} else if !failing {
				logger.Warn("keeping the earlier certificate", "error", err)
			}
			read, failing = time.Now(), err != nil
		}
		return current, nil
	}}, nil
}
