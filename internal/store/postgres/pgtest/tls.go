package pgtest

import (
	"errors"
	"os"
	"path/filepath"

	"millrace/internal/certs"
)

// RequireTLS restarts the server. From then on it admits only clients with a certificate that caFile's authority signed.
func (s *Server) RequireTLS(own certs.Pair, caFile string) error {
	s.Kill()
	const rules = "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n"
	err := os.WriteFile(filepath.Join(s.DataDir(), "pg_hba.conf"), []byte(rules), 0o600)
	for name, from := range map[string]string{"server.crt": own.CertFile, "server.key": own.KeyFile, "root.crt": caFile} {
		to := filepath.Join(s.DataDir(), name)
		if err = errors.Join(err, s.Copy(from, to)); os.Geteuid() == 0 {
			err = errors.Join(err, os.Chown(to, nobody, nobody))
		}
	}
	if err != nil {
		return err
	}
	s.settings = append(s.settings, "ssl=on", "ssl_ca_file=root.crt")
	return s.Start()
}
