package wire

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func TestCurlCallsAreAlsoNested(t *testing.T) {
	stats := ExecutionStats{schema.CurlPosts: 2, schema.UpdateSuccess: 1<<63 + 1}
	encoded, err := json.Marshal(stats)
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"post":2,"put":0},"curl_post":2`)
	var decoded ExecutionStats
	require.NoError(t, json.Unmarshal(encoded, &decoded))
	assert.Equal(t, stats, decoded)
}
