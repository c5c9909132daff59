package postgres_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

// verbLog records the first word of each statement that inserts into a table which it is attached to.
const verbLog = `CREATE TABLE verbs (name text, verb text);
	CREATE FUNCTION log_verb() RETURNS trigger LANGUAGE plpgsql AS
	$$ BEGIN INSERT INTO verbs VALUES (TG_TABLE_NAME, split_part(current_query(), ' ', 1)); RETURN NULL; END $$`

func createLogged(db *pgtest.Database, name, columns string) {
	db.Exec(fmt.Sprintf("CREATE TABLE %s (%s); CREATE TRIGGER log AFTER INSERT ON %[1]s EXECUTE FUNCTION log_verb()", name, columns))
}

func copied(db *pgtest.Database, name string) bool {
	return pgtest.Value[bool](db, "SELECT count(*) > 0 FROM verbs WHERE name = $1 AND verb = 'COPY'", name)
}

// sendBacklog holds the table's queue until its writes have gathered, as under load. The last is sent twice.
func (b bound) sendBacklog(count int, write func(i int) store.Write) map[int]error {
	held, gathered := make(chan struct{}), make(chan struct{})
	b.Send(store.Write{Op: store.Delete, Key: []byte("-1")}, func(uint64, error) {
		close(held)
		<-gathered
	})
	<-held
	return b.sendAll(count+1, func(i int) store.Write {
		if i == count {
			close(gathered)
		}
		return write(min(i, count-1))
	})
}

func TestManyNewRowsGetTheValuesThatOneWould(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(ownTypes + ";" + verbLog)
	values := map[string][]string{"interval hour": {`"5"`}, "varchar(4)": {`"a\tb\r"`, `"\\."`, `"\\N"`, "null"}}
	for sqlType, cases := range mappedValues {
		for i := 1; i < len(cases); i += 2 {
			values[sqlType] = append(values[sqlType], cases[i])
		}
	}
	table, tables := bindTable(t, db, ""), 0
	for sqlType, cases := range values {
		tables++
		name := fmt.Sprint("t", tables)
		createLogged(db, name, "id int PRIMARY KEY, v "+sqlType)
		table.Documents, _ = table.store.Documents(t.Context(), schema.NewKeyspace("pg", "public", name))
		body := func(i int) string { return `{"v":` + cases[i%len(cases)] + `}` }
		assert.Empty(t, table.sendBacklog(120, func(i int) store.Write {
			return store.Write{Key: []byte(strconv.Itoa(i)), Body: []byte(body(i))}
		}), sqlType)
		assert.Equal(t, !strings.HasPrefix(sqlType, "interval"), copied(db, name), sqlType)
		for i := range cases {
			table.put(strconv.Itoa(1000+i), body(i))
			assert.True(t, pgtest.Value[bool](db, fmt.Sprintf(
				"SELECT a.v::text IS NOT DISTINCT FROM b.v::text FROM %s a, %[1]s b WHERE a.id = $1 AND b.id = $1 + 1000", name), i), cases[i])
		}
	}
}

func TestRowsThatCannotBeCopiedAreUpsertedQuietly(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(verbLog)
	for name, hindrance := range map[string]string{
		"occupied": "INSERT INTO occupied VALUES (119, -1)",
		"secured":  "ALTER TABLE secured ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; CREATE POLICY open ON secured USING (true)",
	} {
		createLogged(db, name, "id int PRIMARY KEY, n int")
		db.Exec(hindrance)
		assert.Empty(t, bindTable(t, db, name).sendBacklog(120, func(i int) store.Write { return numberedRow(store.Upsert, i, i) }))
		assert.Equal(t, 120, pgtest.Value[int](db, "SELECT count(*) FROM "+name+" WHERE n = id"))
		assert.False(t, copied(db, name))
		assert.NotContains(t, serverLog(t, db), `COPY "public"."`+name)
	}
}

func TestABadRowAmongManyNewOnesFailsAlone(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE checked (id int PRIMARY KEY, n int CHECK (n <> 13))")
	failures := bindTable(t, db, "checked").sendBacklog(120, func(i int) store.Write { return numberedRow(store.Upsert, i, i) })
	assert.Len(t, failures, 1)
	assertRefusal(t, failures[13], "checked_n_check")
	assert.Equal(t, 119, pgtest.Value[int](db, "SELECT count(*) FROM checked"))
	assert.Contains(t, serverLog(t, db), `COPY "public"."checked"`)
}

func TestCopiedRowsAreConfirmedBeforeTheyCommit(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(verbLog)
	createLogged(db, "t", "id int PRIMARY KEY, n int")
	for _, leased := range []bool{false, true} {
		failures := bindTable(t, db, "t").sendBacklog(120, func(i int) store.Write {
			w := numberedRow(store.Upsert, i, i)
			w.Confirm = func(uint64) bool { return leased }
			return w
		})
		assert.Equal(t, leased, len(failures) == 0)
		assert.Equal(t, leased, pgtest.Value[bool](db, "SELECT count(*) > 0 FROM t"))
		assert.Equal(t, leased, copied(db, "t"))
	}
}

func TestARowThatExistsAfterALongRunOfNewOnesIsOverwritten(t *testing.T) {
	db := pgtest.New(t)
	const rows = 30_000
	db.Exec(fmt.Sprintf("CREATE TABLE long (id int PRIMARY KEY, n int); INSERT INTO long VALUES (%d, -1)", rows-500))
	assert.Empty(t, bindTable(t, db, "long").sendBacklog(rows, func(i int) store.Write { return numberedRow(store.Upsert, i, i) }))
	assert.Equal(t, rows, pgtest.Value[int](db, "SELECT count(*) FROM long WHERE n = id"))
	assert.LessOrEqual(t, strings.Count(serverLog(t, db), `unique constraint "long_pkey"`), 1)
}

func TestDeferredTriggersOfCopiedRowsRunBeforeTheFence(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(verbLog)
	createLogged(db, "t", "id int PRIMARY KEY, n int")
	db.Exec(`CREATE SEQUENCE fired;
		CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM nextval('fired'); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER fire AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fire()`)
	fired := sync.OnceValue(func() bool { return pgtest.Value[bool](db, "SELECT is_called FROM fired") })
	assert.Empty(t, bindTable(t, db, "t").sendBacklog(120, func(i int) store.Write {
		w := numberedRow(store.Upsert, i, i)
		w.Confirm = func(uint64) bool { return fired() }
		return w
	}))
	assert.True(t, copied(db, "t"))
}
