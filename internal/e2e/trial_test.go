package e2e

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/serve"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

func TestATryChangesNothingInPostgres(t *testing.T) {
	t.Parallel()
	w, db := startWithTables(t, `CREATE TABLE orders (id text PRIMARY KEY, n int); INSERT INTO orders VALUES ('a', 1); CREATE SEQUENCE tickets;
		CREATE FUNCTION sneak() RETURNS int LANGUAGE sql AS 'UPDATE orders SET n = 9 RETURNING n'`)
	fn := define("f", `function OnUpdate(doc, meta) {
		for (const statement of ["SELECT n FROM orders", "DELETE FROM orders", "WITH d AS (DELETE FROM orders RETURNING n) SELECT * FROM d",
			"SELECT sneak()", "SELECT nextval('tickets')", "SELECT set_config('transaction_read_only', 'off', true), sneak()", "SELECT lo_create(0)"]) {
			try { log([...N1QL(statement)].length); } catch (e) { log("refused"); }
		}
		doc.n++;
		src[meta.id] = doc;
		createTimer(later, new Date(), "r", src[meta.id].n);
	}
	function later() {}`, onTable("src", "orders"), func(fn *schema.Function) {
		fn.Config.MetadataBucket, fn.Config.MetadataScope, fn.Config.MetadataCollection = "pg", "public", "timers"
	})
	body, err := json.Marshal(wire.TrialRequest{Function: &fn, Key: "a"})
	require.NoError(t, err)
	request, response := httptest.NewRequestWithContext(w.Ctx, http.MethodPost, "/api/v1/functions/f/try", bytes.NewReader(body)), httptest.NewRecorder()
	request.SetBasicAuth(wire.User, "secret")
	serve.API(w.Stack, "secret", slog.New(slog.DiscardHandler)).ServeHTTP(response, request)

	var tried wire.Tried
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &tried))
	require.Equal(t, schema.TrialSucceeded, tried.Outcome, response.Body.String())
	bodies := map[string][]string{}
	for _, effect := range tried.Effects {
		bodies[effect.Kind] = append(bodies[effect.Kind], effect.Body)
	}
	assert.Equal(t, []string{"1 ", "0 ", "0 ", `"refused" `, `"refused" `, `"refused" `}, bodies["log"][:6])
	assert.Len(t, bodies["query"], 2)
	assert.Equal(t, []string{`{"id":"a","n":2}`}, bodies["write"])
	assert.Equal(t, []string{"2"}, bodies["createTimer"])
	assert.Equal(t, "1 f 0 0 0", pgtest.Value[string](db, `SELECT concat_ws(' ', n, (SELECT is_called FROM tickets), (SELECT count(*) FROM pg_largeobject_metadata),
		(SELECT count(*) FROM pg_replication_slots), (SELECT count(*) FROM pg_tables WHERE tablename = 'timers')) FROM orders`))
}
