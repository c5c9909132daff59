package guard_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/internal/store/postgres"
	"millrace/internal/store/postgres/mapping"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// shop is a table with the one row {"id":1,"n":1,"a":null,"b":null,"j":null}, and a worker that writes back to it.
type shop struct {
	*pgtest.Database
	t     *testing.T
	table store.Table
	docs  store.Documents
}

var mark = &schema.Mark{Instance: "f"}

func newShop(t *testing.T, db *pgtest.Database) *shop {
	db.Exec("DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, n int, a int, b int, j jsonb); INSERT INTO t VALUES (1, 1, NULL, NULL, 'null')")
	s := postgres.Open(postgres.Connection{Name: "pg", URL: db.URL})
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	docs, err := s.Documents(t.Context(), schema.NewKeyspace("pg", "public", "t"))
	require.NoError(t, err)
	w := &shop{Database: db, t: t, table: docs.(store.Table)}
	w.restart()
	return w
}

func (s *shop) restart() {
	s.docs = new(guard.RowLedger).Watch(s.table, schema.Keyspace{}, func() bool { return true })
}

// event is the row as it is now.
func (s *shop) event() *schema.Change {
	found, err := s.table.Get(s.t.Context(), []byte("1"))
	require.NoError(s.t, err)
	return &schema.Change{Key: []byte("1"), Body: found.Body, CAS: mapping.CAS(found.Body), Seq: 7, Collection: &schema.Collection{}}
}

func (s *shop) begin(event *schema.Change) *guard.WriteBack {
	g := &guard.WriteBack{}
	origin, _ := guard.Admit(mark.Instance, event, 0)
	g.Begin(mark.Instance, event, origin)
	return g
}

func (s *shop) write(g *guard.WriteBack, want guard.Outcome, w store.Write) {
	s.t.Helper()
	w.Key, w.Mark = []byte("1"), mark
	_, outcome, err := g.Write(s.t.Context(), s.docs, w)
	require.NoError(s.t, err)
	assert.Equal(s.t, want, outcome)
}

func (s *shop) has(want string) {
	s.t.Helper()
	assert.Equal(s.t, want, pgtest.Value[string](s.Database, "SELECT coalesce(max(t::text), '') FROM t"))
}

func TestWriteBackToARow(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(`CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE t SET n = n + 1; RETURN NULL; END'`)
	first := store.Write{Body: []byte(`{"id":1,"n":1,"a":2,"b":null,"j":null}`)}
	second := store.Write{Body: []byte(`{"id":1,"n":1,"a":2,"b":3,"j":null}`)}
	for name, test := range map[string]func(s *shop, event *schema.Change){
		"a newer version stays": func(s *shop, event *schema.Change) {
			s.Exec("UPDATE t SET n = 5")
			g := s.begin(event)
			s.write(g, guard.Dropped, first)
			s.write(g, guard.Dropped, store.Write{Body: []byte(`{"n":5}`)})
			s.write(g, guard.Dropped, store.Write{Op: store.Delete})
			s.has("(1,5,,,null)")
			s.Exec("DELETE FROM t")
			s.write(s.begin(event), guard.Dropped, first)
			s.has("")
		},
		"two writes keep what a trigger does between them, and a retry passes": func(s *shop, event *schema.Change) {
			s.Exec("CREATE TRIGGER touch AFTER UPDATE OF a ON t FOR EACH ROW EXECUTE FUNCTION touch()")
			for range 2 {
				g := s.begin(event)
				s.write(g, guard.Written, first)
				s.write(g, guard.Written, second)
				s.has("(1,2,2,3,null)")
			}
		},
		"a crash between two writes": func(s *shop, event *schema.Change) {
			s.write(s.begin(event), guard.Written, first)
			s.restart()
			g := s.begin(event)
			s.write(g, guard.Written, first)
			s.write(g, guard.Written, second)
			s.has("(1,1,2,3,null)")
		},
		"columns come and go": func(s *shop, event *schema.Change) {
			s.Exec("ALTER TABLE t DROP b, ADD c int; UPDATE t SET c = 9")
			later := s.event()
			s.write(s.begin(event), guard.Written, first)
			s.has("(1,1,2,null,9)")
			s.write(s.begin(later), guard.Written, store.Write{Body: []byte(`{"id":1,"n":1,"a":4,"j":null,"c":9}`)})
			s.has("(1,1,4,null,9)")
		},
		"an edit of a newer version does not cost that its write": func(s *shop, event *schema.Change) {
			s.Exec("UPDATE t SET n = 5")
			later, g := s.event(), s.begin(event)
			s.write(g, guard.Written, store.Write{Op: store.Mutate, Edits: []store.Edit{{Op: store.UpsertPath, Path: store.Path{Text: "b"}, Value: []byte("3")}}})
			s.write(g, guard.Dropped, first)
			assert.Nil(t, g.Unseen())
			s.write(s.begin(later), guard.Written, store.Write{Body: []byte(`{"id":1,"n":5,"a":6,"b":null,"j":null}`)})
			s.has("(1,5,6,3,null)")
		},
		"the function's write from another event is run in this one's place": func(s *shop, event *schema.Change) {
			_, err := s.docs.Write(t.Context(), store.Write{Key: event.Key, Body: []byte(`{"n":8}`), Mark: mark})
			require.NoError(t, err)
			g := s.begin(event)
			s.write(g, guard.Dropped, first)
			require.NotNil(t, g.Unseen())
			g.Begin(mark.Instance, g.Unseen(), schema.Origin{})
			s.write(g, guard.Written, store.Write{Body: []byte(`{"id":1,"n":8,"a":9}`)})
			s.has("(1,8,9,,)")
		},
		"OnDelete only inserts": func(s *shop, event *schema.Change) {
			deletion := &schema.Change{Key: event.Key, Op: schema.Deletion, CAS: 1, Seq: 6}
			s.write(s.begin(deletion), guard.Dropped, first)
			s.Exec("DELETE FROM t")
			g := s.begin(deletion)
			s.write(g, guard.Written, first)
			s.write(g, guard.Written, second)
			s.has("(1,1,2,3,)")
		},
		"a worker without its lease writes nothing": func(s *shop, event *schema.Change) {
			docs := new(guard.RowLedger).Watch(s.table, schema.Keyspace{}, func() bool { return false })
			for _, m := range []*schema.Mark{mark, nil} {
				_, err := docs.Write(t.Context(), store.Write{Key: event.Key, Body: first.Body, Mark: m})
				assert.ErrorIs(s.t, err, store.ErrUnavailable)
			}
			s.has("(1,1,,,null)")
		},
		"delete, then write": func(s *shop, event *schema.Change) {
			g := s.begin(event)
			s.write(g, guard.Written, store.Write{Op: store.Delete})
			s.write(g, guard.Absent, store.Write{Op: store.Delete})
			s.write(g, guard.Written, first)
			s.has("(1,1,2,,)")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, db)
			test(s, s.event())
		})
	}
}
