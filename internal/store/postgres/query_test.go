package postgres_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

func startSQL(ctx context.Context, s store.Store, q store.Query) (store.Rows, error) {
	queries, err := s.Queries(ctx, schema.Keyspace{})
	if err != nil {
		return nil, err
	}
	q.Service, q.Timeout = store.SQL, cmp.Or(q.Timeout, time.Minute)
	return queries.Query(ctx, &q)
}

// runSQL returns the rows, one to a line.
func runSQL(ctx context.Context, s store.Store, q store.Query) (string, error) {
	rows, err := startSQL(ctx, s, q)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	var lines []string
	for err == nil {
		var some [][]byte
		some, err = rows.Next()
		for _, row := range some {
			lines = append(lines, string(row))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.Join(lines, "\n"), err
}

func TestStatements(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE t (id int8 PRIMARY KEY, name text UNIQUE DEFERRABLE INITIALLY DEFERRED, tags text[], j jsonb);
		CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM t'`)
	s := bindTable(t, db, "t").store
	run := func(q store.Query) string {
		t.Helper()
		rows, err := runSQL(t.Context(), s, q)
		require.NoError(t, err, q.Text)
		return rows
	}
	fails := func(q store.Query, reason string) {
		t.Helper()
		rows, err := runSQL(t.Context(), s, q)
		assert.Empty(t, rows)
		assert.ErrorAs(t, err, new(*store.QueryError), q.Text)
		assert.ErrorContains(t, err, reason)
	}
	doc := map[string]json.RawMessage{"doc": []byte(`{"id":9007199254740993,"name":"'); DROP TABLE t; --","tags":["a,b",null]}`)}
	assert.Equal(t, `{"id":"9007199254740993","name":"'); DROP TABLE t; --","tags":["a,b",null],"first":"a,b","none":null,"$6":"$doc\\"}`,
		run(store.Query{Named: doc, Text: `INSERT INTO t VALUES ($doc.id, $doc.name, $doc.tags, $doc) -- $no
			ON CONFLICT (id) DO NOTHING RETURNING id, j->>'name' AS name, tags, $doc.tags[0] AS first, $doc.x.y::int AS none, $$$doc$$ || '\';`}))
	assert.Equal(t, `{"n":1,"$2":1}`+"\n"+`{"n":2,"$2":2}`,
		run(store.Query{Text: "SELECT n, n FROM unnest($1::int[]) n", Positional: []json.RawMessage{[]byte("[1,2]"), []byte("0")}}))

	fails(store.Query{Text: "SELECT $absent"}, "no value was given for $absent")
	fails(store.Query{Text: "SELECT $1"}, "has 1 parameters, and 0 were given")
	fails(store.Query{Text: "SELECT $doc, $1", Named: doc}, "both named and numbered")
	fails(store.Query{Text: "SELECT 1; DELETE FROM t"}, "multiple commands")
	fails(store.Query{Text: "/* x */ begin"}, "a transaction of its own")
	fails(store.Query{Text: "SELECT * FROM nowhere"}, `{"errors":[{"code":"42P01","msg":"relation \"nowhere\" does not exist`)
	fails(store.Query{Text: "INSERT INTO t SELECT 2, name FROM t RETURNING id"}, "t_name_key")
	fails(store.Query{Text: "SELECT wipe()", ReadOnly: true}, "read-only transaction")
	fails(store.Query{Text: "DELETE FROM t RETURNING id", Confirm: func() bool { return false }}, "not committed")
	assert.Equal(t, `{"count":1}`, run(store.Query{Text: "SELECT count(*) FROM t"}))

	const session = `SELECT pg_backend_pid(), current_setting('search_path'), to_regclass('scratch'), (SELECT count(*) FROM pg_prepared_statements),
		(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'), (SELECT count(*) FROM pg_listening_channels())`
	before := run(store.Query{Text: session})
	for _, text := range []string{"SET search_path = elsewhere", "CREATE TEMP TABLE scratch ()", "PREPARE p AS SELECT", "SELECT pg_advisory_lock(1)", "LISTEN c"} {
		run(store.Query{Text: text})
	}
	fails(store.Query{Text: "SELECT pg_advisory_lock(n), 1 / (1 - n) FROM generate_series(0, 1) n"}, "division by zero")
	assert.Equal(t, before, run(store.Query{Text: session}))
}

func TestStatementsStreamAndStop(t *testing.T) {
	db := pgtest.New(t)
	s := bindTable(t, db, "t").store
	allStopped := func() {
		t.Helper()
		assert.Eventually(t, func() bool {
			return pgtest.Value[int](db, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'millrace' AND datname = $1 AND state <> 'idle'", db.Name) == 0
		}, 30*time.Second, 10*time.Millisecond)
	}
	const endless = "SELECT generate_series(1, 1e12::int8) AS n, repeat('x', 500)"
	rows, err := startSQL(t.Context(), s, store.Query{Text: endless})
	require.NoError(t, err)
	for range 3 {
		some, err := rows.Next()
		require.NoError(t, err)
		assert.NotEmpty(t, some)
	}
	rows.Close()
	rows.Close()
	allStopped()

	ctx, cancel := context.WithCancelCause(t.Context())
	_, err = startSQL(ctx, s, store.Query{Text: endless})
	require.NoError(t, err)
	cause := errors.New("the invocation has ended")
	time.AfterFunc(100*time.Millisecond, func() { cancel(cause) })
	_, err = runSQL(ctx, s, store.Query{Text: "SELECT pg_sleep(60)"})
	assert.Equal(t, cause, err)
	allStopped()

	_, err = runSQL(t.Context(), s, store.Query{Text: "SELECT pg_sleep(60)", Timeout: 500 * time.Millisecond})
	assert.Regexp(t, "statement timeout|LCB_ERR_TIMEOUT", err)
	all, err := runSQL(t.Context(), s, store.Query{Text: "SELECT repeat('x', 500), 1 / (5000 - n) FROM generate_series(1, 5000) n"})
	assert.ErrorContains(t, err, "division by zero")
	assert.Equal(t, 4999, strings.Count(all, "repeat"))
	allStopped()
}
