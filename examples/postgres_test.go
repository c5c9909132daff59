package examples_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/cli/clitest"
	"millrace/internal/store/postgres/pgtest"
)

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// runOnPostgres deploys a file on a database that has the schema.sql beside it.
func runOnPostgres(t *testing.T, file string) (clitest.Shell, *pgtest.Database) {
	sh, db := clitest.New(t), pgtest.New(t)
	db.Exec(readFile(t, filepath.Join(filepath.Dir(file), "schema.sql")))
	sh.Dev("--postgres", db.URL, file)
	return sh, db
}

func TestToTable(t *testing.T) {
	t.Parallel()
	const kettle = `{"id":"product::1","doc":{"id":"product::1","name":"Kettle","price":24.50,"tags":["kitchen","steel"],"details":{"litres": 1.7}}}`
	sh, _ := runOnPostgres(t, "totable/totable.json")
	sh.Run("doc", "load", "catalog", "totable/docs.jsonl")
	sh.Run("function", "wait", "totable")
	assertHolds(sh, "postgres.public.products", kettle, `{"id":"product::2","doc":{"id":"product::2","name":"Teapot","price":18.00,"tags":null,"details":{}}}`)

	sh.Run("doc", "delete", "catalog", "product::2")
	sh.Run("function", "wait", "totable")
	assertHolds(sh, "postgres.public.products", kettle)
	assert.Equal(t, "[]\n", sh.Run("dead-letters", "list", "totable", "--json"))
}

func TestOutbox(t *testing.T) {
	t.Parallel()
	var failed atomic.Bool
	received := make(chan string, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !failed.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		received <- r.Header.Get("Idempotency-Key") + " " + r.URL.Path + " " + strings.ReplaceAll(string(body), " ", "")
	}))
	t.Cleanup(webhook.Close)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("outbox")))
	before, after, found := strings.Cut(readFile(t, "outbox/outbox.json"), "http://127.0.0.1:8099")
	require.True(t, found)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "outbox.json"), []byte(before+webhook.URL+after), 0o600))

	sh, db := runOnPostgres(t, filepath.Join(dir, "outbox.json"))
	db.Exec(`BEGIN; INSERT INTO outbox (topic, payload) VALUES ('order.placed', '{"order": 2}'); ROLLBACK`)
	db.Exec(`INSERT INTO outbox (topic, payload) VALUES ('order.paid', '{"order": 1}')`)
	sh.Run("function", "wait", "outbox")
	require.Len(t, received, 2)
	assert.ElementsMatch(t, []string{`1 /hooks/order.placed {"order":1,"total":42.5}`, `3 /hooks/order.paid {"order":1}`}, []string{<-received, <-received})
	assert.Zero(t, pgtest.Value[int](db, "SELECT count(*) FROM outbox"))
}

func TestUnpaid(t *testing.T) {
	t.Parallel()
	sh, db := runOnPostgres(t, "unpaid/unpaid.js")
	sh.Run("function", "wait", "unpaid")
	assert.Len(t, timersOf(sh, "unpaid"), 2)
	assert.Equal(t, 2, pgtest.Value[int](db, "SELECT count(*) FROM millrace.timers"))

	db.Exec(`UPDATE orders SET paid = true WHERE id = 1; DELETE FROM orders WHERE id = 2;
		INSERT INTO orders (email, pay_by) VALUES ('three@example.com', now() + interval '1 second')`)
	await(sh, "three", "doc", "dump", "postgres.public.reminders")
	await(sh, "No timers", "timers", "list", "unpaid")
	assertHolds(sh, "postgres.public.reminders", `{"id":"3","doc":{"order_id":3,"email":"three@example.com"}}`)
}
