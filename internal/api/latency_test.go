package api

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/schema"
)

func TestHandlersAndCallsAreTimed(t *testing.T) {
	t.Parallel()
	h := start(t)
	const delay = 30 * time.Millisecond
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(delay) }))
	t.Cleanup(slow.Close)
	h.play([]step{{"POST F/f", defined("f", `"appcode": "function OnUpdate() { curl('GET', api, {}); }"`, `"settings": {"deployment_status": true}`,
		`"depcfg": {"source_bucket": "in", "metadata_bucket": "meta", "curl": [{"value": "api", "hostname": "`+slow.URL+`", "auth_type": "no-auth"}]}`), 200, ""}})
	h.await("f", schema.Deployed)
	h.play([]step{{"GET /getLatencyStats?name=f", "", 200, "{}"}, {"PUT /api/v1/document?keyspace=in&key=k", "{}", 200, ""}})
	var stats wire.Stats
	require.Eventually(t, func() bool {
		return json.Unmarshal([]byte(h.get("/api/v1/stats/f")), &stats) == nil && len(stats.Handlers) > 0
	}, time.Minute, 20*time.Millisecond)
	assert.GreaterOrEqual(t, stats.Curl.Quantile(1), delay.Microseconds())
	assert.GreaterOrEqual(t, stats.Percentiles["50"], stats.Curl.Quantile(1))
	h.play([]step{{"GET /getLatencyStats?name=f", "", 200, `":1}`}})
}
