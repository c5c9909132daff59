package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker"
	"millrace/internal/store/couchbase"
	"millrace/internal/store/postgres"
)

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTheEnvironmentOverridesAndExtendsTheFile(t *testing.T) {
	env := map[string]string{
		"MILLRACE_NATS_URLS": "nats://a:4222, tls://b", "MILLRACE_NATS_TOKEN_FILE": write(t, "from file\r\n"), "MILLRACE_NATS_REPLICAS": "",
		"MILLRACE_CLUSTERS_0_PASSWORD": "new",
		"MILLRACE_CLUSTERS_1_URL":      "couchbase://db2", "MILLRACE_CLUSTERS_1_USER": "v", "MILLRACE_CLUSTERS_1_PASSWORD_ENV": "OTHER", "OTHER": "other",
		"MILLRACE_POSTGRES_0_PASSWORD": "p@ss/w#rd", "MILLRACE_POSTGRES_0_MAX_RETAINED_WAL": "2GiB",
	}
	config, err := Read(write(t, `
nats: {urls: ["nats://old"], token: old, replicas: 3}
api: {password_file: /not/here}
clusters: [{url: "couchbase://db", user: u, password_env: UNSET, buckets: [a]}]
postgres: [{name: pg, url: "postgres://app@db/shop?sslmode=require", slot: s, publication: p}]
`), func(name string) string { return env[name] })
	require.NoError(t, err)
	assert.Equal(t, broker.Address{URL: "nats://a:4222,tls://b", Token: "from file", Replicas: 3, SyncInterval: 2 * time.Minute}, config.NATS)
	assert.Equal(t, []couchbase.Cluster{
		{URL: "couchbase://db", User: "u", Password: "new", Buckets: []string{"a"}},
		{URL: "couchbase://db2", User: "v", Password: "other"},
	}, config.Clusters)
	assert.Equal(t, []postgres.Connection{
		{Name: "pg", URL: "postgres://app:p%40ss%2Fw%23rd@db/shop?sslmode=require", Slot: "s", Publication: "p", MaxRetainedWAL: 2 << 30},
	}, config.Postgres)
	_, err = config.API.Password()
	assert.ErrorContains(t, err, "/not/here", "only a process that asks for the API's password needs its file")
	assert.Equal(t, []string{"MILLRACE_CLUSTERS_3_URL", "MILLRACE_CLUSTER_0_URL", "MILLRACE_NATS_URL"}, config.Unknown([]string{
		"MILLRACE_NATS_URLS=x", "MILLRACE_NATS_URL=x", "MILLRACE_CLUSTERS_3_URL=x", "MILLRACE_CLUSTER_0_URL=x", "MILLRACE_PASSWORD=x", "PATH=x"}))
}

func TestDevsPostgresIsAConnection(t *testing.T) {
	var config Config
	require.NoError(t, config.AddPostgres("postgres://app@db/shop"))
	assert.False(t, config.InSandbox("postgres"))
	assert.ErrorContains(t, config.AddPostgres("postgres://app@db/other"), "already has")
}

func TestErrorsNameTheMistakeAndNoSecret(t *testing.T) {
	const urls = "urls: ['nats://a']"
	for text, want := range map[string]string{
		"nats: {urls: ['nats://hunter2@a']}": "nats.urls[0] must be nats://",
		"nats: {urls: 'nats://a'}":           "line 1: this must be a list",
		"nats: hunter2":                      "this must be keys",
		"nats: {tokn: hunter2}":              "urls, token, token_env, token_file, user, password, ",
		"nats: {token: hunter2}":             "nats.urls is missing",
		"nats: {" + urls + ", token: hunter2, user: u, password: p}":                 "only one of token, user",
		"nats: {" + urls + ", password: hunter2}":                                    "go together",
		"nats: {" + urls + ", token: hunter2, token_env: SECRET}":                    "give one of token",
		"nats: {" + urls + ", token_env: hunter2}":                                   "token_env must be the name",
		"nats: {" + urls + ", token_file: hunter2}":                                  "token_file: no such file",
		"nats: {" + urls + ", replicas: 6}":                                          "from 1 to 5",
		"nats: {" + urls + ", sync_interval: 0}":                                     "always, or a duration",
		"api: {password:hunter2}":                                                    "a colon and a space",
		"api: {password: *hunter2}":                                                  "needs quotes",
		"api: {password: !!int hunter2}":                                             "needs quotes",
		"api: {password: [hunter2]}":                                                 "must be one value",
		"api: {port: 1}":                                                             `unknown key "port": the keys here are listen, kv_listen, allowed_hosts, cert_file, key_file, password, password_env, password_file`,
		"api: {allowed_hosts: ['a:8096']}":                                           "no scheme or port",
		"api: {listen: 8096}":                                                        "must be HOST:PORT",
		"log: {format: xml}":                                                         "text or json",
		"postgres: [{url: 'postgres://u:hunter2@db'}]":                               "name is missing",
		"postgres: [{name: a, url: 'postgres://u:hunter2#@db'}]":                     "url must be like",
		"postgres: [{name: a, url: 'host=db password=hunter2'}]":                     "url must be like",
		"postgres: [{name: a, url: 'postgres://u:hunter2@db', password: p}]":         "give it once",
		"postgres: [{name: a, url: 'postgres://db', slot: A}]":                       "slot must be",
		"postgres: [{name: a, url: 'postgres://db'}, {name: a, url: 'postgres://'}]": "both claim bucket a",
	} {
		_, err := parse([]byte(text), getenv)
		if assert.ErrorContains(t, err, want, text) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
