package postgres

import (
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const caSetting = "the connection's ca_file, or in sslrootcert"

// Unverified reports whether a server on another machine would be taken at its word.
func (c Connection) Unverified() bool {
	config, err := pgconn.ParseConfig(c.URL)
	if err != nil || config.Host == "localhost" || strings.HasPrefix(config.Host, "/") || net.ParseIP(config.Host).IsLoopback() {
		return false
	}
	secure := config.TLSConfig
	return secure == nil || secure.InsecureSkipVerify && secure.VerifyPeerCertificate == nil && secure.VerifyConnection == nil
}
