package wal

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/e2e/driver"
	"millrace/internal/lifecycle"
	"millrace/internal/stack"
	"millrace/internal/store/postgres"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

const patience = driver.Patience

func TestMain(m *testing.M) {
	stack.RunWorkerIfAsked()
	os.Exit(pgtest.Main(m))
}

// report logs each event as its operation, key and document, and then whatever else meta has.
const report = `
function OnUpdate(doc, meta) { tell(meta, JSON.stringify(doc)); }
function OnDelete(meta) { tell(meta, "-"); }
function tell(meta, doc) {
  var line = meta.operation + " " + meta.id + " " + doc;
  for (const name of ["before", "reread", "missing"]) {
    if (meta[name]) line += " " + name + "=" + JSON.stringify(meta[name]);
  }
  log(line);
}`

// world is a stack whose one store is a database, under the name pg.
type world struct {
	driver.Driver
	*pgtest.Database
	t       testing.TB
	options stack.Options
	// read counts the lines that news has returned, by function.
	read map[string]int
}

func start(t *testing.T, options ...func(*stack.Options)) *world {
	t.Parallel()
	return startOn(t, pgtest.New(t), options...)
}

func startOn(t testing.TB, db *pgtest.Database, options ...func(*stack.Options)) *world {
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	t.Cleanup(cancel)
	w := &world{Driver: driver.Driver{Ctx: ctx}, Database: db, t: t, read: map[string]int{}, options: stack.Options{Dir: t.TempDir(), NoSandbox: true,
		Postgres: []postgres.Connection{{Name: "pg", URL: db.URL}}, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}}
	for _, option := range options {
		option(&w.options)
	}
	w.open()
	t.Cleanup(func() { assert.NoError(t, w.Close()) })
	return w
}

func (w *world) open() {
	s, err := stack.Start(w.Ctx, w.options)
	require.NoError(w.t, err)
	w.Driver = driver.New(w.Ctx, w.t, s)
}

var setting = driver.Setting

var fromNow = setting("dcp_stream_boundary", "from_now")

func binding(alias, table string) func(*schema.Function) {
	return func(fn *schema.Function) {
		fn.Config.Buckets = append(fn.Config.Buckets, schema.BucketBinding{Alias: alias, Bucket: "pg", Scope: "public", Collection: table, Access: "rw"})
	}
}

// begin starts to deploy a function, from everything unless an edit says otherwise.
func (w *world) begin(name, table, code string, edits ...func(*schema.Function)) {
	w.t.Helper()
	fn := schema.Function{Name: name, Code: code, Settings: schema.Settings{}, Config: schema.Config{SourceBucket: "pg", SourceScope: "public", SourceCollection: table,
		MetadataBucket: "pg", MetadataScope: "public", MetadataCollection: "meta"}}
	for _, edit := range edits {
		edit(&fn)
	}
	require.NoError(w.t, w.Functions.Save(w.Ctx, fn))
	require.NoError(w.t, w.Functions.Begin(w.Ctx, name, lifecycle.Deploy))
}

func (w *world) deploy(name, table, code string, edits ...func(*schema.Function)) {
	w.t.Helper()
	w.begin(name, table, code, edits...)
	w.Await(name, schema.Deployed)
}

// awaitHold returns the reason for a hold, once that has stopped the function.
func (w *world) awaitHold(name string) string {
	w.t.Helper()
	w.Await(name, schema.Paused)
	w.Until(name+" is held", func() bool { return w.Record(name).Held() != "" })
	return w.Record(name).Held()
}

func (w *world) release(name string, fromNow bool) {
	w.t.Helper()
	require.NoError(w.t, w.Functions.Release(w.Ctx, name, fromNow))
	w.Await(name, schema.Deployed)
}

func (w *world) awaitProblem(name, text string) {
	w.t.Helper()
	w.Until(name+" reports "+text, func() bool { return strings.Contains(fmt.Sprint(w.Progress(name).Problems), text) })
}

func (w *world) holds(query string, arguments ...any) func() bool {
	return func() bool { return pgtest.Value[bool](w.Database, query, arguments...) }
}

// logged returns the function's log lines so far, without their time, level and quotes.
func (w *world) logged(name string) (lines []string) {
	w.t.Helper()
	for _, message := range w.Logged(name) {
		if message != "" {
			lines = append(lines, strings.ReplaceAll(strings.Trim(message, `" `), `\"`, `"`))
		}
	}
	return lines
}

// news waits for the function, and returns the lines that it has logged since the last call.
func (w *world) news(name string) []string {
	w.t.Helper()
	w.Wait(name)
	lines := w.logged(name)[w.read[name]:]
	w.read[name] += len(lines)
	return lines
}

const ourSlots = " FROM pg_replication_slots WHERE database = current_database()"
