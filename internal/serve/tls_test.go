package serve_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker"
	"millrace/internal/certs/certstest"
	"millrace/internal/cli/clitest"
	"millrace/internal/sandbox"
	"millrace/internal/serve"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

func secureNATS(t *testing.T, authority *certstest.Authority) string {
	secure := authority.Server("127.0.0.1")
	secure.ClientAuth = tls.RequireAndVerifyClientCert
	s := startNATS(t, &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), TLSConfig: secure, TLSTimeout: 30})
	t.Cleanup(func() { stopNATS(s) })
	return s.ClientURL()
}

// secureCouchbase has a query service that answers every statement with the row "over TLS".
func secureCouchbase(t *testing.T, authority *certstest.Authority) string {
	store, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), User: "admin", Password: secret, Partitions: 4, TLS: authority.Server("127.0.0.1")})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	for _, bucket := range []string{"in", "out", "meta"} {
		require.NoError(t, store.CreateKeyspace(schema.NewKeyspace(bucket, "", "")))
	}
	queries := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"results": ["over TLS"], "status": "success"}`)
	}))
	queries.TLS = authority.Server("127.0.0.1")
	queries.StartTLS()
	t.Cleanup(queries.Close)
	store.AdvertiseQueries(queries.Listener.Addr().(*net.TCPAddr).Port)
	return "couchbases://" + store.KVAddr()
}

// Each server here refuses a connection without TLS, and NATS and PostgreSQL one without a client's certificate.
func TestEveryConnectionCanUseTLS(t *testing.T) {
	authority := certstest.New(t)
	own := authority.Issue("127.0.0.1")
	db := pgtest.NewAlone(t)
	db.Exec("CREATE TABLE items (id text PRIMARY KEY, note text)")
	require.NoError(t, db.Server.RequireTLS(own, authority.File))
	database := strings.Replace(db.URL, "sslmode=disable", "sslcert="+own.CertFile+"&sslkey="+own.KeyFile, 1)
	sh := clitest.Shell{T: t, Env: map[string]string{
		"MILLRACE_CLUSTERS_0_URL": secureCouchbase(t, authority), "MILLRACE_CLUSTERS_0_CA_FILE": authority.File,
		"MILLRACE_CLUSTERS_0_USER": "admin", "MILLRACE_CLUSTERS_0_PASSWORD": secret,
		"MILLRACE_POSTGRES_0_NAME": "pg", "MILLRACE_POSTGRES_0_URL": database, "MILLRACE_POSTGRES_0_CA_FILE": authority.File,
		"MILLRACE_NATS_URLS": secureNATS(t, authority), "MILLRACE_NATS_CA_FILE": authority.File, "MILLRACE_NATS_SYNC_INTERVAL": "always",
		"MILLRACE_NATS_CERT_FILE": own.CertFile, "MILLRACE_NATS_KEY_FILE": own.KeyFile,
		"MILLRACE_API_CERT_FILE": own.CertFile, "MILLRACE_API_KEY_FILE": own.KeyFile,
		"MILLRACE_API_LISTEN": "127.0.0.1:0", "MILLRACE_HEALTH_LISTEN": "127.0.0.1:0", "MILLRACE_PASSWORD": secret,
	}}
	s := start(sh, "all")
	s.Expect("msg=ready")
	assert.Contains(t, s.Fail("function", "list"), "use https://")
	assert.Contains(t, s.Fail("function", "list", "--ca-file", authority.File), "would go unencrypted")
	url := strings.Replace(s.Env["MILLRACE_URL"], "http:", "https:", 1)
	s.Shell = with(s.Shell, "MILLRACE_URL", url)
	assert.Contains(t, s.Fail("function", "list"), "in --ca-file or MILLRACE_CA_FILE")
	s.Shell = with(s.Shell, "MILLRACE_CA_FILE", authority.File)

	file := filepath.Join(t.TempDir(), "functions.json")
	require.NoError(t, os.WriteFile(file, []byte(`[
		{"appname": "to-table", "appcode": "function OnUpdate(doc, meta) { for (const note of N1QL('SELECT 1')) items[meta.id] = {note}; }",
		 "depcfg": {"source_bucket": "in", "metadata_bucket": "meta",
			"buckets": [{"alias": "items", "bucket_name": "pg", "scope_name": "public", "collection_name": "items", "access": "rw"}]}},
		{"appname": "from-table", "appcode": "function OnUpdate(row, meta) { createTimer(Copy, new Date(), meta.id, row); }\nfunction Copy(row) { out[row.id] = row; }",
		 "depcfg": {"source_bucket": "pg", "source_scope": "public", "source_collection": "items",
			"metadata_bucket": "pg", "metadata_scope": "public", "metadata_collection": "timers",
			"buckets": [{"alias": "out", "bucket_name": "out", "access": "rw"}]}}]`), 0o600))
	s.Run("function", "import", file)
	s.Run("function", "deploy", "from-table")
	s.Run("function", "deploy", "to-table")
	s.Pipe(`{}`, "doc", "put", "in", "a")
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.JSONEq(t, `{"id": "a", "note": "over TLS"}`, s.Try("", "doc", "get", "out", "a").Stdout)
	}, patience, patience/3000)

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/pools/default/nodeServices", nil)
	require.NoError(t, err)
	request.SetBasicAuth("admin", secret)
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: authority.Roots}, DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close() //nolint:errcheck // It is only read.
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.JSONEq(t, fmt.Sprintf(`{"rev": 1, "nodesExt": [{"thisNode": true, "services": {"mgmtSSL": %s, "eventingSSL": %[1]s}}]}`, request.URL.Port()), string(body))
	s.Stop()

	s = start(with(sh, "MILLRACE_POSTGRES_0_CA_FILE", certstest.New(t).File), "api")
	s.Expect("msg=ready")
	s.Shell = with(with(s.Shell, "MILLRACE_CA_FILE", authority.File), "MILLRACE_URL", strings.Replace(s.Env["MILLRACE_URL"], "http:", "https:", 1))
	assert.Contains(t, s.Fail("doc", "get", "pg.public.items", "a"), "in the connection's ca_file")
}

func TestAFailedHandshakeWithNATSNamesTheSetting(t *testing.T) {
	authority := certstest.New(t)
	url := secureNATS(t, authority)
	plain := startNATS(t, &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT})
	defer stopNATS(plain)
	for want, address := range map[string]broker.Address{
		"in nats.ca_file":           {URL: url},
		"nats.cert_file":            {URL: url, CAFile: authority.File},
		"turn TLS on in the server": {URL: plain.ClientURL(), CAFile: authority.File},
	} {
		_, err := broker.Connect(address, "test")
		assert.ErrorContains(t, err, want)
	}
}

func TestEncryptionCanBeSwitchedOnUnderARunningFunction(t *testing.T) {
	sh := install(t)
	sh.Dir = t.TempDir()
	run := func(sh clitest.Shell) service {
		s := start(sh, "all")
		s.Expect("msg=ready")
		s.Dir = ""
		return s
	}
	onDisk := func(text string) (found bool) {
		require.NoError(t, filepath.WalkDir(sh.Dir, func(path string, entry fs.DirEntry, err error) error {
			require.NoError(t, err)
			info, err := entry.Info()
			require.NoError(t, err)
			assert.Zero(t, info.Mode()&0o077, path)
			content, _ := os.ReadFile(path)
			found = found || strings.Contains(string(content), text)
			return nil
		}))
		return found
	}
	s := run(sh)
	s.deploy("f")
	s.requireCopied("f", "private-before")
	s.Stop()
	require.True(t, onDisk("private-before"))

	s = run(with(sh, "MILLRACE_STORAGE_ENCRYPTION_KEY", strings.Repeat("k", 32)))
	s.requireCopied("f", "private-after")
	assert.Equal(t, 1, strings.Count(s.Run("function", "logs", "f"), "private-before"), "its log and its position are kept")
	s.Stop()
	assert.False(t, onDisk("private-") || onDisk(`{"n":1}`) || onDisk("OnUpdate"))
	assert.Contains(t, sh.Fail("serve", "all"), "no key is given")
}

func TestOnlyAPortBeyondLoopbackIsWarnedOf(t *testing.T) {
	for address, warned := range map[string]bool{"127.0.0.1": false, "::1": false, "0.0.0.0": true, "::": true, "192.0.2.1": true} {
		var output strings.Builder
		serve.WarnIfExposed(slog.New(slog.NewTextHandler(&output, nil)), "api.listen", &net.TCPAddr{IP: net.ParseIP(address)}, "")
		assert.Equal(t, warned, strings.Contains(output.String(), "without TLS"), address)
	}
}
