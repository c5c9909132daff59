// Package certstest makes certificates for tests.
package certstest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"millrace/internal/certs"
)

// Authority signs certificates. File holds its own.
type Authority struct {
	File  string
	Roots *x509.CertPool
	t     testing.TB
	own   tls.Certificate
}

// New returns an authority that nothing trusts yet.
func New(t testing.TB) *Authority {
	a := &Authority{t: t}
	pair := a.sign(&x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	var err error
	a.own, err = pair.Load()
	require.NoError(t, err)
	a.File = pair.CertFile
	a.Roots, err = certs.Roots(a.File)
	require.NoError(t, err)
	return a
}

// Issue makes a certificate for a server or a client, with these host names and addresses.
func (a *Authority) Issue(hosts ...string) certs.Pair {
	template := &x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return a.sign(template)
}

// Server returns the settings of a listener with a new certificate.
func (a *Authority) Server(hosts ...string) *tls.Config {
	certificate, err := a.Issue(hosts...).Load()
	require.NoError(a.t, err)
	return &tls.Config{Certificates: []tls.Certificate{certificate}, ClientCAs: a.Roots}
}

func (a *Authority) sign(template *x509.Certificate) certs.Pair {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(a.t, err)
	template.Subject = pkix.Name{CommonName: rand.Text()}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	parent, signer := a.own.Leaf, a.own.PrivateKey
	if parent == nil {
		parent, signer = template, key
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	require.NoError(a.t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(a.t, err)
	return certs.Pair{CertFile: a.write("CERTIFICATE", certificate), KeyFile: a.write("PRIVATE KEY", secret)}
}

func (a *Authority) write(kind string, der []byte) string {
	path := filepath.Join(a.t.TempDir(), "file.pem")
	require.NoError(a.t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}
