package faulttest

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store/postgres/pgtest"
	"millrace/internal/testbed"
	"millrace/schema"
)

var postgresDuration = flag.Duration("postgres-duration", 8*time.Second, "how long the tests on PostgreSQL cause faults")

// tables is a testbed.Source with a column for each field of a Document.
type tables struct{ *pgtest.Database }

// newTables has the services take NATS to sync every 3 s. They then confirm a
// change to the slot after 8 s, which is just more than a power cut goes back.
func newTables(t *testing.T) tables {
	t.Setenv("MILLRACE_NATS_SYNC_INTERVAL", "3s")
	return tables{pgtest.NewAlone(t)}
}

func (s tables) Config() string { return "postgres: [{name: pg, url: '" + s.URL + "'}]\n" }

func tableNamed(name string) schema.Keyspace { return schema.NewKeyspace("pg", "public", name) }

func (s tables) Keyspace(ctx context.Context, name string) (_ schema.Keyspace, err error) {
	// The table of timers is millrace's to make.
	if name != "meta" {
		_, err = s.Pool.Exec(ctx, fmt.Sprintf(`CREATE TABLE %s (name text PRIMARY KEY, v int, enriched int, fail bool, slow int, delay int);
			ALTER TABLE %[1]s REPLICA IDENTITY FULL`, name))
	}
	return tableNamed(name), err
}

// Write knows a deletion by the version that it removes, as report.js does.
func (s tables) Write(ctx context.Context, table schema.Keyspace, key string, body []byte) (cas string, err error) {
	if body == nil {
		err = s.Pool.QueryRow(ctx, "DELETE FROM "+table.Collection+" WHERE name = $1 RETURNING v::text", key).Scan(&cas)
		return cas, err
	}
	_, err = s.Pool.Exec(ctx, fmt.Sprintf(`INSERT INTO %s SELECT $1, v, enriched, fail, slow, delay FROM json_populate_record(NULL::%[1]s, $2)
		ON CONFLICT (name) DO UPDATE SET (name, v, enriched, fail, slow, delay) = ROW(excluded.*)`, table.Collection), key, body)
	return "", err
}

func (s tables) Read(ctx context.Context, table schema.Keyspace, key string) (body []byte, err error) {
	err = s.Pool.QueryRow(ctx, "SELECT to_json(t) FROM "+table.Collection+" t WHERE name = $1", key).Scan(&body)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return body, err
}

func TestEveryChangeToATableRunsUnderFaults(t *testing.T) {
	trial := start(t, testbed.Options{Source: newTables(t), NATS: 1, Producers: 2, Consumers: 2, Schedulers: 2})
	// The first copy of a table stands for the changes before it.
	require.NoError(t, trial.awaitRecovery(t.Context()))
	plan := Plan{Seed: cmp.Or(*seed, rand.Uint64()), Duration: *postgresDuration}
	history, err := trial.UnderLoad(t.Context(), plan.Seed, *rate, func(ctx context.Context) error {
		// The plan has power cuts only by chance.
		return errors.Join(trial.cutPower(&Fault{Kind: powerCut, Target: trial.NATS[0].Name}, 3*time.Second, trial.NATS...),
			persist(ctx, "mend NATS", trial.AwaitNATS), trial.Disturb(ctx, plan))
	})
	require.NoError(t, err, "seed %d, faults:\n%s", plan.Seed, history.Schedule())
	violations, totals := history.Check(), history.Totals()
	t.Logf("seed %d: %+v", plan.Seed, totals)
	require.Zero(t, len(violations), "faults:\n%s%s", history.Schedule(), history.Explain(violations))
	for what, count := range map[string]int{"runs": totals.Runs, "firings": totals.Firings, "dead letters": totals.Letters} {
		assert.Positive(t, count, what)
	}
	for key := range history.Keys {
		history.checkerOf(key).assertEveryChangeRan(t)
	}
}

// assertEveryChangeRan is promise 2 on a table, where a newer version replaces none.
func (c *checker) assertEveryChangeRan(t *testing.T) {
	for _, w := range c.Writes {
		by := c.confirmed(w.Ended)
		if !slices.ContainsFunc(c.Runs, func(r *Run) bool { return r.Version == w.Version && r.Ended != 0 && r.Ended <= by }) {
			t.Fatalf("v%d of %s had not run when a wait returned at %s:\n%s", w.Version, c.key, by, c.Around(w.Ended))
		}
	}
}
