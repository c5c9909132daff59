package sdk

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/couchbase/gocb/v2"
	"github.com/stretchr/testify/require"
)

// selfSigned writes out httptest's certificate, which is for 127.0.0.1 and is its own authority.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return write("CERTIFICATE", server.Certificate().Raw), write("PRIVATE KEY", key)
}

// trustOption is the Node SDK's.
const trustOption = "?trust_certificate="

func trusting(url, caFile string) string {
	return strings.Replace(url, "couchbase:", "couchbases:", 1) + trustOption + caFile
}

// securityOf is for gocb, which takes no authority from a URL.
func securityOf(t *testing.T, url string) (security gocb.SecurityConfig) {
	if _, caFile, ok := strings.Cut(url, trustOption); ok {
		text, err := os.ReadFile(caFile)
		require.NoError(t, err)
		security.TLSRootCAs = x509.NewCertPool()
		require.True(t, security.TLSRootCAs.AppendCertsFromPEM(text))
	}
	return security
}
