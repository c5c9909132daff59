package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox/querytest"
	"millrace/schema"
)

const queryCode = `
function OnUpdate(doc, meta) {
	var id = doc.id;
	if (doc.remove) {
		DELETE FROM other WHERE id = $id RETURNING id;
		return;
	}
	var rows = SELECT id FROM other
	           WHERE id = $id;
	for (var row of rows) dst[meta.id] = row;
}`

func echoID(r *querytest.Request) querytest.Reply {
	reply := querytest.Rows(`{"id":` + string(r.Fields["$id"]) + `}`)
	if strings.HasPrefix(r.Statement, "DELETE") {
		reply.Errors = []querytest.Error{{Code: 12009, Message: "DML Error"}}
	}
	return reply
}

func TestQueries(t *testing.T) {
	w := start(t)
	serve := func(port int) *querytest.Server {
		server, err := querytest.Start(querytest.Options{Port: port, User: "admin", Password: "secret", Answer: echoID})
		require.NoError(t, err)
		t.Cleanup(server.Close)
		return server
	}

	// Without the service, the deploy warns and each call throws.
	w.deploy("f", queryCode, setting("execution_timeout", 1.0))
	assert.Regexp(t, "does not have .query.", w.Progress("f").Warnings)
	assert.Regexp(t, "Warning: .* does not have .query.", w.Logged("f"))
	w.put("early", `{"id":1}`)
	assert.EqualValues(t, 1, w.Wait("f")[schema.QueryFailures])
	w.Until("the failure is logged", func() bool { return strings.Contains(strings.Join(w.Logged("f"), ""), "has no query service") })

	server := serve(0)
	w.Sandbox.AdvertiseQueries(server.Port())
	w.pause("f")
	w.resume("f")
	assert.Empty(t, w.Progress("f").Warnings)
	w.put("big", `{"id":9007199254740993}`)
	w.put("failing", `{"id":2,"remove":true}`)
	counters := w.Wait("f")
	assert.Equal(t, `{"id":9007199254740993}`, w.get(dst, "big"))
	assert.EqualValues(t, 2, counters[schema.DeadLetters], "DML whose rows nobody read has failed its event")

	// While the service is down, the event waits.
	server.Close()
	w.put("waiting", `{"id":3}`)
	w.Until("the outage shows", func() bool { return strings.Contains(strings.Join(w.Progress("f").Problems, ""), "its query service") })
	serve(server.Port())
	assert.EqualValues(t, 2, w.Wait("f")[schema.DeadLetters])
	assert.Equal(t, `{"id":3}`, w.get(dst, "waiting"))
}
