package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/storage"
	"millrace/internal/store/couchbase"
)

func parse(text []byte, getenv func(string) string) (Config, error) {
	given, err := decode(text)
	if err != nil {
		return Config{}, err
	}
	return given.resolve(getenv)
}

func getenv(name string) string { return map[string]string{"SECRET": "from-env"}[name] }

func TestClustersClaimBuckets(t *testing.T) {
	const named = "clusters:\n- {url: 'couchbase://db1:11210', user: u, password: 0123, buckets: [orders]}\n"
	config, err := parse([]byte(named), getenv)
	require.NoError(t, err)
	assert.Equal(t, []couchbase.Cluster{{URL: "couchbase://db1:11210", User: "u", Password: "0123", Buckets: []string{"orders"}}}, config.Clusters)
	assert.False(t, config.InSandbox("orders"))
	assert.True(t, config.InSandbox("other"))

	config, err = parse([]byte(named+"- {url: 'couchbase://db2:11210,db3', user: u, password_env: SECRET}\n"), getenv)
	require.NoError(t, err)
	assert.Equal(t, "from-env", config.Clusters[1].Password)
	assert.False(t, config.InSandbox("other"))
}

func TestStorageLimitsNeedNoClusters(t *testing.T) {
	config, err := parse([]byte("storage: {replay_window: 7d, max_log_size: 1.5 GiB, budget: 500MB}"), getenv)
	require.NoError(t, err)
	assert.Equal(t, storage.Limits{Window: 7 * 24 * time.Hour, LogSize: 3 << 29, Budget: 500e6}, config.Storage)
	assert.True(t, config.InSandbox("any"))

	for text, want := range map[string]string{
		"{replay_window: 24}":  `storage.replay_window is "24", but it must be a duration`,
		"{replay_window: -1h}": "at least 1s",
		"{max_log_size: 4}":    "at least 64 KiB, such as",
		"{budget: '1,5GB'}":    `storage.budget is "1,5GB"`,
		"\n  budget:\u00a01GB": "a no-break space",
		"\n\tbudget: 1GB":      "indent with spaces, not tabs",
		"{budget: lots}":       "must be a size",
		"{window: 1h}":         `unknown key "window"`,
	} {
		_, err := parse([]byte("storage: "+text), getenv)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const cluster = "url: 'couchbase://db', user: u, password: p"
	for text, want := range map[string]string{
		"# nothing yet": "no clusters",
		"cluster: []":   `line 1: unknown key "cluster"`,
		"clusters:\n- {" + cluster + ", bucket: [a]}":                                  `line 2: unknown key "bucket"`,
		"clusters: [{url: 'http://db', user: u, password: p}]":                         "clusters[0]: url must be couchbase://",
		"clusters: [{url: 'couchbase://db', ca_file: ca.pem, user: u, password: p}]":   "starts with couchbases://",
		"clusters: [{url: 'couchbase://db1,,db2', user: u, password: p}]":              "commas between several hosts",
		"clusters: [{url: 'couchbase://db', password: p}]":                             "user is missing",
		"clusters: [{url: 'couchbase://db', user: u}]":                                 "give one of password and password_env",
		"clusters: [{url: 'couchbase://db', user: u, password_env: NONE}]":             "NONE, which is not set",
		"clusters: [{" + cluster + ", buckets: []}]":                                   "buckets is empty",
		"clusters: [{" + cluster + ", buckets: ['a, b']}]":                             `bucket "a, b"`,
		"clusters: [{" + cluster + ", buckets: [a]}, {" + cluster + ", buckets: [a]}]": "both claim bucket a",
		"clusters: [{" + cluster + "}, {" + cluster + "}]":                             "both claim every other bucket",
		"clusters: []\n---\nclusters: []":                                              "after a --- line",
	} {
		_, err := parse([]byte(text), getenv)
		assert.ErrorContains(t, err, want, text)
	}
}
