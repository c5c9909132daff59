package script

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
	"millrace/internal/sandbox/querytest"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
)

// queryRig runs handlers against the stand-in services, through the real store.
type queryRig struct {
	*querytest.Server
	store.Queries
	t        *testing.T
	failures map[store.QueryService]int
	// queries are those of the last handler.
	queries []*store.Query
}

// replies answers each statement, or the name of a search's index. Any other has no rows.
type replies map[string]func(*querytest.Request) querytest.Reply

func always(reply querytest.Reply) func(*querytest.Request) querytest.Reply {
	return func(*querytest.Request) querytest.Reply { return reply }
}

func newQueryRig(t *testing.T, script replies) *queryRig {
	server, err := querytest.Start(querytest.Options{User: "u", Password: "p", Answer: func(r *querytest.Request) querytest.Reply {
		if reply := script[r.Statement+r.Index]; reply != nil {
			return reply(r)
		}
		return querytest.Reply{}
	}})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	box, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), User: "u", Password: "p", Partitions: 1})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, box.Close()) })
	require.NoError(t, box.CreateKeyspace(testCollection.Keyspace))
	box.AdvertiseQueries(server.Port())
	cluster := couchbase.Open([]couchbase.Cluster{{URL: "couchbase://" + box.KVAddr(), User: "u", Password: "p"}})
	t.Cleanup(func() { assert.NoError(t, cluster.Close()) })
	queries, err := cluster.Queries(t.Context(), testCollection.Keyspace)
	require.NoError(t, err)
	return &queryRig{Server: server, Queries: queries, t: t, failures: map[store.QueryService]int{}}
}

func (r *queryRig) Query(ctx context.Context, q *store.Query) (store.Rows, error) {
	r.queries = append(r.queries, q)
	return r.Queries.Query(ctx, q)
}

func (r *queryRig) CountQueryFailure(service store.QueryService) { r.failures[service]++ }

// try runs the body of an OnUpdate on one document.
func (r *queryRig) try(body string, options ...option) (*memoryHost, error) {
	r.t.Helper()
	runtime, host := start(r.t, compile(r.t, updating(body), options...))
	host.QueryHost, r.queries = r, nil
	err := runtime.Run(mutation(`{"id": 9007199254740993, "s": "'; DROP --"}`))
	for i, line := range host.logs {
		host.logs[i] = strings.TrimSpace(line)
	}
	return host, err
}

// logs returns what a handler that must succeed has logged.
func (r *queryRig) logs(body string, options ...option) []string {
	r.t.Helper()
	host, err := r.try(body, options...)
	require.NoError(r.t, err, body)
	return host.logs
}

// sent returns the fields of the last request, as JSON texts.
func (r *queryRig) sent() map[string]string {
	requests, fields := r.Requests(), map[string]string{}
	for name, value := range requests[len(requests)-1].Fields {
		fields[name] = string(value)
	}
	return fields
}
