package formats

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/catalog"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

func TestEachFormatsSampleIsWhole(t *testing.T) {
	t.Parallel()
	for format := 1; format <= schema.DataFormat; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			s := unpack(t, format)
			// With this window, the sample is as old as it will ever be.
			dev := s.dev("--replay-window", "1s")
			s.checkDefinitions()
			s.checkUser()
			s.checkDocuments()
			s.checkLogsAndLetters()
			s.checkCarriesOn()
			dev.Stop()
			s.checkNoCatchUp()
		})
	}
}

// list returns some fields of each item of a listing.
func (s sample) list(fields string, args ...string) (rows []string) {
	s.T.Helper()
	var items []map[string]any
	s.JSON(&items, args...)
	for _, item := range items {
		var values []any
		for field := range strings.FieldsSeq(fields) {
			values = append(values, item[field])
		}
		rows = append(rows, strings.TrimSpace(fmt.Sprintln(values...)))
	}
	return rows
}

func (s sample) documents(keyspace string) []string {
	s.T.Helper()
	return strings.Split(strings.TrimSpace(s.Run("doc", "dump", keyspace)), "\n")
}

func (s sample) until(what string, reached func() bool) {
	s.T.Helper()
	for deadline := time.Now().Add(time.Minute); !reached(); time.Sleep(20 * time.Millisecond) {
		require.True(s.T, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

func (s sample) checkDefinitions() {
	assert.Subset(s.T, s.list("name composite_status source", "function", "list"), []string{"paused paused " + source, "running deployed " + source})
	assert.Equal(s.T, []string{"2 [description]", "1 []"}, s.list("version changed", "function", "history", "paused"))
	assert.Contains(s.T, s.Run("function", "history", "paused", "1"), `"first"`)
	assert.Contains(s.T, s.Run("function", "export", "paused"), `"second"`)
}

func (s sample) checkUser() {
	s.Env = map[string]string{"MILLRACE_USER": reader, "MILLRACE_PASSWORD": readerPassword}
	assert.Contains(s.T, s.Run("user", "whoami"), "read_only")
}

func (s sample) checkDocuments() {
	assert.ElementsMatch(s.T, []string{
		`{"id":"plain","doc":{"n": 18446744073709551615},"expiry":4102444800}`,
		`{"id":"binary","doc_base64":"AAEC"}`,
		`{"id":"bad","doc":{"bad": true}}`,
		`{"id":"marked","doc":{"marked":true}}`,
		`{"id":"due","doc":{"remind": true}}`,
		`{"id":"distant","doc":{"remind": true}}`,
		`{"id":"backlog","doc":{}}`,
	}, s.documents(source))
}

func (s sample) checkLogsAndLetters() {
	for name, logged := range map[string]string{"paused": "plain", "running": "backlog", "rows": "good"} {
		assert.Contains(s.T, s.Run("function", "logs", name), `[INFO] "saw" "`+logged+`"`)
		assert.Equal(s.T, []string{"bad line 3, column 22: Error: cannot handle bad"}, s.list("id error", "dead-letters", "list", name))
		letter := s.list("letter", "dead-letters", "list", name)[0]
		assert.Regexp(s.T, `"bad": ?true`, s.Run("dead-letters", "show", name, letter, "--document"))
	}
}

func (s sample) checkCarriesOn() {
	assert.Equal(s.T, []string{"due overdue", "distant pending"}, s.list("reference state", "timers", "list", "paused"))
	s.Run("function", "resume", "paused")
	s.Pipe(`{}`, "doc", "put", source, "new")
	// The write-back of "paused" is one more change for the other function only.
	want := []string{`{"id":"rows: good","doc":1}`, `{"id":"paused: marked","doc":1}`, `{"id":"running: marked","doc":2}`}
	for _, name := range []string{"paused", "running"} {
		s.Run("function", "wait", name)
		s.until("the due timer of "+name+" has fired", func() bool { return len(s.list("due", "timers", "list", name)) == 1 })
		assert.Equal(s.T, []string{"distant 2200-01-01T00:00:00.000Z"}, s.list("reference due", "timers", "list", name))
		for _, ran := range []string{"plain", "binary", "gone", "due", "distant", "backlog", "deleted gone", "new", "timer due"} {
			want = append(want, fmt.Sprintf(`{"id":"%s: %s","doc":1}`, name, ran))
		}
	}
	assert.ElementsMatch(s.T, want, s.documents(results))
	assert.Equal(s.T, 1, pgtest.Value[int](s.db, "SELECT count(*) FROM millrace.timers"))

	// No dump has a replication slot, so the table's function must not go on as if it had missed nothing.
	s.until("rows is held", func() bool { return strings.Contains(s.Run("function", "list"), "it is held") })
}

// checkNoCatchUp shows that the backlog came from the stored log: the source could have made up for a lost one.
func (s sample) checkNoCatchUp() {
	s.inJetStream(func(js jetstream.JetStream) {
		c, err := catalog.Open(s.T.Context(), js)
		require.NoError(s.T, err)
		lanes, err := c.Lanes.List(s.T.Context(), catalog.All)
		require.NoError(s.T, err)
		require.NotEmpty(s.T, lanes)
		for _, lane := range lanes {
			assert.Zero(s.T, lane.Value.CaughtUp, lane.Key)
		}
	})
}
