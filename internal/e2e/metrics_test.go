package e2e

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/serve"
	"millrace/schema"
)

// page has each sample of a scrape under its name and labels.
type page map[string]float64

func scrape(t *testing.T, api http.Handler, path string) page {
	t.Helper()
	request, response := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	request.SetBasicAuth("admin", "secret")
	api.ServeHTTP(response, request)
	require.Equal(t, http.StatusOK, response.Code, response.Body)
	samples := page{}
	for line := range strings.Lines(response.Body.String()) {
		if at := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			require.NoError(t, err)
			samples[line[:at]] = value
		}
	}
	return samples
}

func (p page) sum(prefix string) (sum float64, found bool) {
	for sample, value := range p {
		if strings.HasPrefix(sample, prefix) {
			sum, found = sum+value, true
		}
	}
	return sum, found
}

func (p page) has(want page) bool {
	for prefix, value := range want {
		if sum, found := p.sum(prefix); !found || sum != value {
			return false
		}
	}
	return true
}

func TestMetricsFollowTheWork(t *testing.T) {
	w := start(t)
	api := serve.API(w.Stack, "secret", slog.New(slog.DiscardHandler))
	shows := func(path string, want page) (last page) {
		t.Helper()
		for deadline := time.Now().Add(patience); !last.has(want); time.Sleep(20 * time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "%s never had %v: %v", path, want, last)
			last = scrape(t, api, path)
		}
		return last
	}
	w.fill(10, 1)
	w.deploy("f", `
		function OnUpdate(doc, meta) {
			if (doc.n == 0) throw new Error("no");
			if (doc.n < 4) createTimer(ring, new Date(Date.now() + (doc.n - 1) * 86400000), meta.id, {});
		}
		function ring() {}`)
	const f = `{function="f"`
	busy := shows("/metrics", page{
		"millrace_ready": 1, "millrace_services": 4, `millrace_source_up{source="app.data.in"}`: 1,
		"millrace_function_state" + f + `,state="deployed"}`: 1, "millrace_function_stalled" + f: 0,
		"millrace_function_events_total" + f + `,handler="update",result="success"}`: 9,
		"millrace_function_events_total" + f + `,handler="update",result="failure"}`: 1,
		"millrace_function_events_total" + f + `,handler="timer",result="success"}`:  1,
		"millrace_function_timer_lateness_seconds_count" + f:                         1,
		"millrace_function_timers_pending" + f:                                       2, "millrace_function_dead_letters" + f: 1,
		"millrace_function_lag_events" + f: 0, "millrace_function_lag_seconds" + f: 0, "millrace_function_lanes_owned": schema.DefaultLanes,
	})
	shows("/_prometheusMetricsHigh", page{`eventing_on_update_success{functionName="f"}`: 9, "eventing_dcp_mutations_msg_counter": 10, "eventing_dcp_backlog": 0})
	shows("/_prometheusMetrics", page{"eventing_worker_restart_count": 0})

	for _, file := range []string{"deploy/monitoring/dashboard.json", "deploy/monitoring/alerts.yml", "docs/operations.md"} {
		text, err := os.ReadFile("../../" + file)
		require.NoError(t, err)
		names := regexp.MustCompile(`millrace_\w+`).FindAllString(string(text), -1)
		require.NotEmpty(t, names, file)
		for _, name := range names {
			_, labelled := busy.sum(name + "{")
			_, bare := busy[name]
			_, histogram := busy.sum(name + "_bucket{")
			assert.True(t, labelled || bare || histogram, "%s names %s, which is not served", file, name)
		}
	}

	// The first scrape already knows how long the log has held the change.
	w.pause("f")
	began := time.Now()
	w.put("waiting", `{}`)
	w.awaitLog("f")
	stored := time.Now()
	w.put("newer", `{}`)
	time.Sleep(50 * time.Millisecond)
	waited := time.Since(stored)
	paused := scrape(t, api, "/metrics")
	assert.EqualValues(t, 2, paused["millrace_function_lag_events"+f+"}"])
	assert.GreaterOrEqual(t, paused["millrace_function_lag_seconds"+f+"}"], waited.Seconds())
	assert.LessOrEqual(t, paused["millrace_function_lag_seconds"+f+"}"], time.Since(began).Seconds())

	w.resume("f")
	shows("/metrics", page{"millrace_function_lag_events": 0})
	w.Producer.Stop()
	w.put("not in the log", `{}`)
	unfed := shows("/metrics", page{`millrace_services{service="producer"}`: 0, "millrace_function_stalled": 1, "millrace_ready": 0, "millrace_function_lag_events": 1})
	assert.Greater(t, unfed["millrace_function_lag_seconds"+f+"}"], 1.0)

	w.Sandbox.Hang(src.Bucket)
	defer w.Sandbox.Restore(src.Bucket)
	began = time.Now()
	down := scrape(t, api, "/metrics")
	assert.Less(t, time.Since(began), 10*time.Second)
	assert.True(t, down.has(page{"millrace_source_up": 0, "millrace_function_dead_letters" + f: 1}), down)
	_, claimsLag := down.sum("millrace_function_lag_")
	assert.False(t, claimsLag)

	w.Sandbox.Restore(src.Bucket)
	w.Consumer.Stop()
	w.JetStream.Conn().Close()
	cutOff := scrape(t, api, "/metrics")
	assert.True(t, cutOff.has(page{"millrace_jetstream_up": 0, "millrace_ready": 0}), cutOff)
	_, claimsFunctions := cutOff.sum("millrace_function_")
	assert.False(t, claimsFunctions)

	anonymous := httptest.NewRecorder()
	api.ServeHTTP(anonymous, httptest.NewRequestWithContext(w.Ctx, http.MethodGet, "/metrics", nil))
	assert.Equal(t, http.StatusUnauthorized, anonymous.Code)
}
