package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store/couchbase"
)

func getenv(name string) string { return map[string]string{"SECRET": "from-env"}[name] }

func TestClustersClaimBuckets(t *testing.T) {
	const named = "clusters:\n- {url: 'couchbase://db1:11210', user: u, password: 0123, buckets: [orders]}\n"
	config, err := parse([]byte(named), getenv)
	require.NoError(t, err)
	assert.Equal(t, []couchbase.Cluster{{URL: "couchbase://db1:11210", User: "u", Password: "0123", Buckets: []string{"orders"}}}, config.Clusters)
	assert.False(t, config.InSandbox("orders"))
	assert.True(t, config.InSandbox("other"))

	config, err = parse([]byte(named+"- {url: 'couchbase://db2', user: u, password_env: SECRET}\n"), getenv)
	require.NoError(t, err)
	assert.Equal(t, "from-env", config.Clusters[1].Password)
	assert.False(t, config.InSandbox("other"))
}

func TestMistakesAreNamed(t *testing.T) {
	const cluster = "url: 'couchbase://db', user: u, password: p"
	for text, want := range map[string]string{
		"# nothing yet": "no clusters",
		"cluster: []":   `line 1: unknown key "cluster"`,
		"clusters:\n- {" + cluster + ", bucket: [a]}":                                  `line 2: unknown key "bucket"`,
		"clusters: [{url: 'http://db', user: u, password: p}]":                         "clusters[0]: url must be couchbase://",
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
