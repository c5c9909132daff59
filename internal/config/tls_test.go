package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/certs/certstest"
)

func resolveText(text string) (Config, error) {
	given, err := decode([]byte(text))
	if err != nil {
		return Config{}, err
	}
	return given.resolve(func(string) string { return "" })
}

func TestSettingsThatWouldProtectNothingAreRefused(t *testing.T) {
	authority := certstest.New(t)
	one, other := authority.Issue(), authority.Issue()
	files := strings.NewReplacer("$CA", authority.File, "$CERT", one.CertFile, "$KEY", other.KeyFile)
	for text, want := range map[string]string{
		"clusters: [{url: 'couchbases://db', ca_file: $KEY, user: u, password: p}]":  "has no certificate",
		"clusters: [{url: 'couchbases://db?ssl=no_verify', user: u, password: p}]":   "always verifies",
		"clusters: [{url: 'couchbase://db?network=extrenal', user: u, password: p}]": "auto, default or external",
		"postgres: [{name: p, url: 'postgres://db/d?sslmode=prefer', ca_file: $CA}]": "would check nothing",
		"nats: {urls: ['tls://n:1'], cert_file: $CERT}":                              "go together",
		"nats: {urls: ['tls://n:1'], cert_file: $CERT, key_file: $KEY}":              "does not match",
		"storage: {encryption_key: short}":                                           "at least 32",
		"{storage: {encryption_key_file: $KEY}, nats: {urls: ['nats://n:1']}}":       "in its own config",
	} {
		_, err := resolveText(files.Replace(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestNamingPostgresAuthorityVerifiesItsServer(t *testing.T) {
	ca := certstest.New(t).File
	for entry, unverified := range map[string]bool{
		"url: 'postgres://db/d'":                                   true,
		"url: 'postgres://db/d?sslmode=require'":                   true,
		"url: 'postgres://127.0.0.1/d'":                            false,
		"url: 'postgres://db/d', ca_file: " + ca:                   false,
		"url: 'postgres://db/d?sslrootcert=" + ca + "'":            false,
		"url: 'postgres://db/d?sslmode=verify-ca', ca_file: " + ca: false,
	} {
		c, err := resolveText("postgres: [{name: p, " + entry + "}]")
		require.NoError(t, err)
		assert.Equal(t, unverified, c.Postgres[0].Unverified(), entry)
	}
}
