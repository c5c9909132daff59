package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/internal/client"
	"millrace/schema"
)

func TestTimersAreListedAndCancelledWithoutAScheduler(t *testing.T) {
	o := operate(start(t))
	server := client.New(o.url, wire.User, "secret")
	o.Scheduler.Stop()
	const code = `function OnUpdate() { for (let i = 0; i < 600; i++) createTimer(ring, new Date(i === 300 ? 0 : 4e12 - i), "r" + i, i); } function ring() {}`
	o.deploy("f", code)
	o.deploy("neighbour", code)
	o.put("k", "1")
	o.Wait("f")
	o.Wait("neighbour")

	listing, err := server.Timers(o.Ctx, "f", client.TimerFilter{Limit: 2})
	require.NoError(t, err)
	require.Len(t, listing.Timers, 2)
	assert.Equal(t, []any{600, "r300", wire.TimerOverdue}, []any{listing.Total, listing.Timers[0].Reference, listing.Timers[0].State})
	assert.Equal(t, wire.Timer{Callback: "ring", Reference: "r599", Due: "2096-10-02T07:06:39.401Z", DueMillis: 4e12 - 599,
		State: wire.TimerPending, Context: []byte("599")}, listing.Timers[1])
	stats, err := server.Stats(o.Ctx, "f")
	require.NoError(t, err)
	assert.Equal(t, &wire.TimerStats{}, stats.Timers)

	for _, body := range []string{``, `{}`, `[]`, `{"all": false}`, `{"all": "true"}`, `{"all": true, "reference": "r1"}`, `{"callback": ""}`,
		`{"callback": "ring", "ref": "r1"}`, `{"callback": "ring", "reference": null}`, `{"callback": "ring", "reference": 1}`} {
		status, _ := o.request(http.MethodPost, "/api/v1/functions/f/timers/cancel", body)
		assert.Equal(t, http.StatusBadRequest, status, body)
	}
	counts, err := server.CancelTimers(o.Ctx, "f", wire.TimerSelector{All: true})
	require.NoError(t, err)
	assert.Equal(t, wire.CancelledTimers{Cancelled: 600}, counts)
	assert.Len(t, o.dump(metadata), 600)
}

func TestStatisticsWaitOnceForASilentScheduler(t *testing.T) {
	o := operate(start(t))
	o.Scheduler.Stop()
	o.deploy("f", `function OnUpdate() { createTimer(ring, new Date(), null); } function ring() {}`)
	o.pause("f")
	const copies = 160
	for i := range copies {
		record := *o.Record("f")
		record.Function.Name = fmt.Sprint("copy", i)
		_, err := o.Catalog.Functions.Modify(o.Ctx, catalog.TextKey(record.Function.PrintedName()), func(stored *schema.FunctionRecord, _ bool) error {
			*stored = record
			return nil
		})
		require.NoError(t, err)
	}
	silent, err := o.JetStream.Conn().SubscribeSync(schema.TimerSubject(metadata, "*"))
	require.NoError(t, err)

	began := time.Now()
	_, body := o.request(http.MethodGet, "/api/v1/stats", "")
	// Sixteen at a time, the waits would come to 10 s.
	assert.Less(t, time.Since(began), 6*time.Second)
	var all []wire.Stats
	require.NoError(t, json.Unmarshal(body, &all))
	require.Len(t, all, copies+1)
	for _, stats := range all {
		assert.Equal(t, &wire.TimerStats{}, stats.Timers)
	}
	asked, _, err := silent.Pending()
	require.NoError(t, err)
	assert.Equal(t, copies+1, asked)
}

func (o operator) request(method, path, body string) (int, []byte) {
	o.t.Helper()
	request, err := http.NewRequestWithContext(o.Ctx, method, o.url+path, strings.NewReader(body))
	require.NoError(o.t, err)
	request.SetBasicAuth(wire.User, "secret")
	response, err := http.DefaultClient.Do(request)
	require.NoError(o.t, err)
	defer response.Body.Close() //nolint:errcheck // It is only read.
	answer, err := io.ReadAll(response.Body)
	require.NoError(o.t, err)
	return response.StatusCode, answer
}
