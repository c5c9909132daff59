package postgres_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgtest"
)

func TestWhatAWriteDoesToColumns(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE "Order-lines" (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int NOT NULL, note text, state text DEFAULT 'new',
		twice int GENERATED ALWAYS AS (n * 2) STORED, serial int GENERATED ALWAYS AS IDENTITY, j jsonb NOT NULL DEFAULT '1');
		CREATE TABLE keyless (n int)`)
	table := bindTable(t, db, "Order-lines")
	table.put("7", `{"n":1,"note":"a","twice":99,"serial":5}`)
	assert.Equal(t, `{"id":7,"n":1,"note":"a","state":"new","twice":2,"serial":5,"j":1}`, table.get("7"))
	table.put("7", `{"id":"7","n":2,"note":"b","state":"paid","j":null,"serial":5}`)
	for _, op := range []store.WriteOp{store.Upsert, store.Replace} {
		require.NoError(t, table.try(op, "7", `{"n":3}`))
		assert.Equal(t, `{"id":7,"n":3,"note":null,"state":"paid","twice":6,"serial":5,"j":null}`, table.get("7"))
		db.Exec(`UPDATE "Order-lines" SET note = 'c'`)
		for body, reason := range map[string]string{
			`{"n":1,"colour":1}`: `has no column "colour"`, `{"note":"x"}`: `null value in column "n"`, `{"id":8,"n":1}`: `field "id" is 8, but the key is "7"`,
			`{"n":1,"serial":6}`: `column "serial" can only be updated to DEFAULT`, `[1]`: "must be a JSON object", `{"n":1`: "must be a JSON object",
		} {
			assertRefusal(t, table.try(op, "7", body), reason)
		}
	}
	for reason, w := range map[string]store.Write{
		"do not expire":       {Body: []byte(`{"n":1}`), Expiry: 2e9},
		"rows do not expire":  {Op: store.Touch},
		"no xattrs":           {Op: store.Mutate, Edits: []store.Edit{{Op: store.UpsertPath, Path: store.Path{Text: "x", Xattr: true}, Value: []byte("1")}}},
		"can only be updated": {Op: store.Mutate, Edits: []store.Edit{{Op: store.UpsertPath, Path: store.Path{Text: "twice"}, Value: []byte("1")}}},
		`no column "count"`:   {Op: store.Increment},
	} {
		w.Key = []byte("7")
		_, err := table.Write(t.Context(), w)
		assertRefusal(t, err, reason)
	}
	assertRefusal(t, bindTable(t, db, "keyless").try(store.Upsert, "1", "{}"), "ADD PRIMARY KEY")
	assert.ErrorIs(t, bindTable(t, db, "missing").try(store.Upsert, "1", "{}"), store.ErrUnavailable)
}

func TestChangedColumnsAreFollowedAtOnce(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t (id int PRIMARY KEY, a float4, b int)")
	table := bindTable(t, db, "t")
	table.put("1", `{"a":1}`)
	db.Exec("ALTER TABLE t ADD c text")
	table.put("1", `{"c":"new"}`)
	db.Exec("ALTER TABLE t ALTER a TYPE float8")
	table.put("1", `{"a":0.30000000000000004}`)
	db.Exec("ALTER TABLE t DROP b")
	assert.Equal(t, `{"id":1,"a":0.30000000000000004,"c":null}`, table.get("1"))
	db.Exec("ALTER TABLE t DROP c")
	table.put("1", `{"a":2}`)
	assertRefusal(t, table.try(store.Upsert, "1", `{"c":"gone"}`), `no column "c"`)
}

// sendAll sends rows 0 to count-1 at once, and returns the errors by row.
func (b bound) sendAll(count int, write func(i int) store.Write) map[int]error {
	var mu sync.Mutex
	var all sync.WaitGroup
	failures := map[int]error{}
	all.Add(count)
	for i := range count {
		b.Send(write(i), func(_ uint64, err error) {
			mu.Lock()
			defer mu.Unlock()
			if all.Done(); err != nil {
				failures[i] = err
			}
		})
	}
	all.Wait()
	mu.Lock()
	defer mu.Unlock()
	return failures
}

func numberedRow(op store.WriteOp, id, n int) store.Write {
	return store.Write{Op: op, Key: []byte(strconv.Itoa(id)), Body: fmt.Appendf(nil, `{"n":%d}`, n)}
}

func TestABadOrLockedRowFailsAlone(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n % 1000 <> 13) UNIQUE DEFERRABLE INITIALLY DEFERRED);
		INSERT INTO t VALUES (-1, 77), (-2, 1077), (150, -1)`)
	table := bindTable(t, db, "t")
	locker, err := db.Pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = locker.Rollback(t.Context()) }()
	_, err = locker.Exec(t.Context(), "SELECT FROM t WHERE id = 150 FOR UPDATE")
	require.NoError(t, err)

	for round, op := range []store.WriteOp{store.Upsert, store.Replace} {
		failures := table.sendAll(200, func(i int) store.Write { return numberedRow(op, i, round*1000+i) })
		assert.Len(t, failures, 3)
		assertRefusal(t, failures[13], "t_n_check")
		assertRefusal(t, failures[77], "t_n_key")
		assert.ErrorIs(t, failures[150], store.ErrUnavailable)
		assert.Equal(t, 197, pgtest.Value[int](db, "SELECT count(*) FROM t WHERE n = id + $1", round*1000))
		assert.Less(t, pgtest.Value[int](db, "SELECT count(DISTINCT xmin::text) FROM t"), 50, "rows share transactions")
		db.Exec("INSERT INTO t VALUES (13, -13), (77, -77) ON CONFLICT (id) DO NOTHING")
	}
}

func TestWorkersThatShareRowsDoNotDeadlock(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t (id int PRIMARY KEY, count int)")
	// With this, a deadlock is found before the wait for its lock ends.
	require.NoError(t, db.Server.Admin(db.Name, "ALTER DATABASE "+db.Name+" SET deadlock_timeout = '1ms'"))
	const rows, rounds = 100, 5
	var workers sync.WaitGroup
	for _, step := range []int{1, 99, 37} {
		table := bindTable(t, db, "t")
		workers.Go(func() {
			increment := func(i int) store.Write {
				return store.Write{Op: store.Increment, Key: []byte(strconv.Itoa(i * step % rows))}
			}
			for i, err := range table.sendAll(rows*rounds, increment) {
				for errors.Is(err, store.ErrUnavailable) {
					_, err = table.Write(t.Context(), increment(i))
				}
				assert.NoError(t, err)
			}
		})
	}
	workers.Wait()
	assert.Equal(t, rows, pgtest.Value[int](db, "SELECT count(*) FROM t WHERE count = $1", 3*rounds))
	assert.NotContains(t, serverLog(t, db), "deadlock detected")
}

func TestSpellingsOfOneKeyTakeTurns(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t (id int PRIMARY KEY, count int)")
	table := bindTable(t, db, "t")
	assert.Empty(t, table.sendAll(20, func(i int) store.Write {
		return store.Write{Op: store.Increment, Key: []byte(strings.Repeat("0", i) + "7")}
	}))
	assert.Equal(t, `{"id":7,"count":20}`, table.get("7"))
}

func serverLog(t *testing.T, db *pgtest.Database) string {
	text, err := os.ReadFile(filepath.Join(db.Server.DataDir(), "..", "log"))
	require.NoError(t, err)
	return string(text)
}

func TestAWriteIsConfirmedWhileItHoldsItsRow(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)")
	table := bindTable(t, db, "t")
	for _, op := range []store.WriteOp{store.Upsert, store.Replace, store.Delete} {
		w := numberedRow(op, 1, 5)
		w.Confirm = func(uint64) bool {
			_, err := db.Pool.Exec(t.Context(), "SELECT FROM t FOR UPDATE NOWAIT")
			assert.ErrorContains(t, err, "could not obtain lock")
			return false
		}
		_, err := table.Write(t.Context(), w)
		assert.ErrorIs(t, err, store.ErrUnavailable)
		assert.Equal(t, `{"id":1,"n":0}`, table.get("1"))
	}
}

func TestAServerThatIsDownOrReadOnlyIsUnavailable(t *testing.T) {
	db := pgtest.NewAlone(t)
	db.Exec("CREATE TABLE t (id int PRIMARY KEY, n int)")
	table := bindTable(t, db, "t")
	table.put("1", `{"n":1}`)
	allUnavailable := func() {
		assert.ErrorIs(t, table.try(store.Upsert, "1", `{"n":2}`), store.ErrUnavailable)
		_, err := runSQL(t.Context(), table.store, store.Query{Text: "DELETE FROM t"})
		assert.ErrorIs(t, err, store.ErrUnavailable)
		assert.NotContains(t, err.Error(), "secret")
	}
	_, err := runSQL(t.Context(), table.store, store.Query{Text: "SELECT 1"})
	require.NoError(t, err)
	db.Exec("ALTER DATABASE " + db.Name + " SET default_transaction_read_only = on")
	db.Server.Kill()
	allUnavailable()
	allUnavailable()
	require.NoError(t, db.Server.Start())
	allUnavailable()
	require.NoError(t, db.Server.Admin("postgres", "ALTER DATABASE "+db.Name+" RESET ALL"))
	require.Eventually(t, func() bool { return table.try(store.Upsert, "2", `{"n":2}`) == nil }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, `{"id":1,"n":1}`, table.get("1"))
}

// BenchmarkUpserts compares a binding's writes with statements of 500 rows, on rows of about 500 bytes.
func BenchmarkUpserts(b *testing.B) {
	db := pgtest.NewAlone(b, "fsync=on")
	db.Exec("CREATE TABLE t (id text PRIMARY KEY, doc jsonb)")
	doc := `{"type":"order","n":12345,"lines":[1,2,3],"note":"` + strings.Repeat("x", 440) + `"}`
	b.Run("by hand", func(b *testing.B) {
		db.Exec("TRUNCATE t")
		for i := 0; i < b.N; i += 500 {
			ids, docs := make([]string, 500), make([]string, 500)
			for j := range ids {
				ids[j], docs[j] = strconv.Itoa(i+j), doc
			}
			db.Exec("INSERT INTO t SELECT * FROM unnest($1::text[], $2::jsonb[]) ON CONFLICT (id) DO UPDATE SET doc = excluded.doc", ids, docs)
		}
	})
	b.Run("binding", func(b *testing.B) {
		db.Exec("TRUNCATE t")
		table, body, inFlight := bindTable(b, db, "t"), []byte(`{"doc":`+doc+`}`), make(chan struct{}, 2048)
		for i := range b.N {
			inFlight <- struct{}{}
			table.Send(store.Write{Key: []byte(strconv.Itoa(i)), Body: body}, func(_ uint64, err error) {
				assert.NoError(b, err)
				<-inFlight
			})
		}
		for range cap(inFlight) {
			inFlight <- struct{}{}
		}
	})
}
