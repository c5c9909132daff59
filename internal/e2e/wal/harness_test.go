package wal

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/deployment"
	"millrace/internal/lifecycle"
	"millrace/internal/stack"
	"millrace/internal/store/postgres"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

const patience = time.Minute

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
	*stack.Stack
	*pgtest.Database
	t         testing.TB
	ctx       context.Context
	options   stack.Options
	functions *lifecycle.Service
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
	w := &world{Database: db, t: t, ctx: ctx, read: map[string]int{}, options: stack.Options{Dir: t.TempDir(), NoSandbox: true,
		Postgres: []postgres.Connection{{Name: "pg", URL: db.URL}}, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}}
	for _, option := range options {
		option(&w.options)
	}
	w.open()
	t.Cleanup(func() { assert.NoError(t, w.Close()) })
	return w
}

func (w *world) open() {
	var err error
	w.Stack, err = stack.Start(w.ctx, w.options)
	require.NoError(w.t, err)
	w.functions = lifecycle.New(w.Catalog, w.Store, w.Deployments)
}

func setting(name string, value any) func(*schema.Function) {
	return func(fn *schema.Function) { fn.Settings[name] = value }
}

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
	require.NoError(w.t, w.functions.Save(w.ctx, fn))
	require.NoError(w.t, w.functions.Begin(w.ctx, name, lifecycle.Deploy))
}

func (w *world) deploy(name, table, code string, edits ...func(*schema.Function)) {
	w.t.Helper()
	w.begin(name, table, code, edits...)
	w.await(name, schema.Deployed)
}

func (w *world) move(name string, op lifecycle.Operation, to schema.State) {
	w.t.Helper()
	require.NoError(w.t, w.functions.Begin(w.ctx, name, op))
	w.await(name, to)
}

func (w *world) await(name string, state schema.State) {
	w.t.Helper()
	w.until(fmt.Sprint(name, " is ", state), func() bool { return w.record(name).State == state })
}

// awaitHold returns the reason for a hold, once that has stopped the function.
func (w *world) awaitHold(name string) string {
	w.t.Helper()
	w.await(name, schema.Paused)
	w.until(name+" is held", func() bool { return w.record(name).Held() != "" })
	return w.record(name).Held()
}

func (w *world) release(name string, fromNow bool) {
	w.t.Helper()
	require.NoError(w.t, w.functions.Release(w.ctx, name, fromNow))
	w.await(name, schema.Deployed)
}

func (w *world) awaitProblem(name, text string) {
	w.t.Helper()
	w.until(name+" reports "+text, func() bool { return strings.Contains(fmt.Sprint(w.progress(name).Problems), text) })
}

func (w *world) until(what string, reached func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !reached(); time.Sleep(10 * time.Millisecond) {
		require.True(w.t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

func (w *world) holds(query string, arguments ...any) func() bool {
	return func() bool { return pgtest.Value[bool](w.Database, query, arguments...) }
}

func (w *world) record(name string) *schema.FunctionRecord {
	w.t.Helper()
	record, err := w.functions.Get(w.ctx, name)
	require.NoError(w.t, err)
	return record
}

func (w *world) progress(name string) deployment.Progress {
	w.t.Helper()
	progress, err := w.Deployments.Progress(w.ctx, w.record(name))
	require.NoError(w.t, err)
	return progress
}

// wait returns the counters once all changes so far are handled.
func (w *world) wait(name string) schema.Counters {
	w.t.Helper()
	require.NoError(w.t, w.Deployments.Wait(w.ctx, w.record(name)))
	return w.progress(name).Counters
}

// logged returns the function's log lines so far, without their time, level and quotes.
func (w *world) logged(name string) (lines []string) {
	w.t.Helper()
	text, _, err := w.Deployments.TailLog(w.ctx, w.record(name), 1<<30)
	require.NoError(w.t, err)
	for line := range strings.Lines(string(text)) {
		if _, message, found := strings.Cut(line, " [INFO] "); found {
			lines = append(lines, strings.ReplaceAll(strings.Trim(message, "\" \n"), `\"`, `"`))
		}
	}
	return lines
}

// news waits for the function, and returns the lines that it has logged since the last call.
func (w *world) news(name string) []string {
	w.t.Helper()
	w.wait(name)
	lines := w.logged(name)[w.read[name]:]
	w.read[name] += len(lines)
	return lines
}

const ourSlots = " FROM pg_replication_slots WHERE database = current_database()"
