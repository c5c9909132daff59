package formats

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

var write = flag.Bool("write", false, "write the sample of schema.DataFormat to testdata")

// sampleCode counts each run of a key, so that one too many or too few shows. Its timers are for the year 2200.
const sampleCode = `
function OnUpdate(doc, meta) {
  if (doc.bad) throw new Error("cannot handle " + meta.id);
  count(meta.id);
  log("saw", meta.id);
  if (doc.remind) createTimer(remind, new Date(7258118400000), meta.id, { of: meta.id });
  if (doc.mark) src[meta.id] = { marked: true };
}
function OnDelete(meta) { count("deleted " + meta.id); }
function remind(context) { count("timer " + context.of); }
function count(what) { results[NAME + ": " + what] = (results[NAME + ": " + what] || 0) + 1; }
`

// The timer "due" is moved from the one time to the other, which is past whatever the date.
const in2200, in2020 = "7258118400000", "1577836800000"

// TestWriteSample leaves three functions: "paused" has a backlog and its timers in the sandbox,
// "running" has its timers in PostgreSQL, and "rows" listens to a table.
func TestWriteSample(t *testing.T) {
	if !*write {
		t.Skip("it runs with -write")
	}
	archive, sql := samplePaths(schema.DataFormat)
	require.NoFileExists(t, archive, "a format's sample is written once: raise schema.DataFormat")
	s := newSample(t)
	s.db.Exec(`CREATE TABLE items (id text PRIMARY KEY, bad boolean NOT NULL DEFAULT false)`)
	dev := s.dev()
	s.Run("keyspace", "create", source, results, metadata)
	s.Pipe(readerPassword, "user", "add", reader, "read_only")

	s.apply("paused", source, metadata, "first")
	s.apply("paused", source, metadata, "second")
	s.apply("running", source, "postgres.millrace.timers", "only")
	s.apply("rows", "postgres.public.items", "postgres.millrace.timers", "only")
	s.Pipe(`{"id": "plain", "doc": {"n": 18446744073709551615}, "expiry": 4102444800}
		{"id": "binary", "doc_base64": "AAEC"}
		{"id": "gone", "doc": {}}
		{"id": "bad", "doc": {"bad": true}}
		{"id": "due", "doc": {"remind": true}}
		{"id": "distant", "doc": {"remind": true}}`, "doc", "load", source)
	s.db.Exec(`INSERT INTO items VALUES ('good', false), ('bad', true)`)
	for _, name := range []string{"paused", "running", "rows"} {
		s.Run("function", "wait", name)
	}

	s.Run("function", "pause", "paused")
	// The other function must see this version before the write-back replaces it.
	s.Pipe(`{"mark": true}`, "doc", "put", source, "marked")
	s.Run("function", "wait", "running")
	s.Run("function", "resume", "paused")
	s.Run("function", "wait", "paused")
	s.Run("function", "pause", "paused")
	s.Pipe(`{}`, "doc", "put", source, "backlog")
	s.Run("doc", "delete", source, "gone")
	s.Run("function", "wait", "running")
	s.backdateTimerDocument()
	dev.Stop()
	s.db.Exec(`UPDATE millrace.timers SET due = ` + in2020 + `, record = replace(convert_from(record, 'UTF8'), '` + in2200 + `', '` + in2020 + `')::bytea
		WHERE position('"of":"due"' IN record) > 0`)

	require.NoError(t, os.WriteFile(sql, s.dump(), 0o644))
	require.NoError(t, os.WriteFile(archive, s.pack(), 0o644))
}

// apply deploys sampleCode. Only the function "paused" writes back.
func (s sample) apply(name, source, metadata, description string) {
	code, access := sampleCode, "rw"
	if name != "paused" {
		code, access = strings.Replace(code, "if (doc.mark)", "// ", 1), "r"
	}
	definition, err := json.Marshal(map[string]any{
		"source": source, "metadata": metadata,
		"bindings": map[string]any{
			"src":     map[string]any{"keyspace": source, "access": access},
			"results": map[string]any{"keyspace": results, "access": "rw"},
			"NAME":    map[string]any{"constant": name},
		},
		"settings": map[string]any{"deployment_status": true, "dcp_stream_boundary": "from_now", "description": description},
	})
	require.NoError(s.T, err)
	path := filepath.Join(s.T.TempDir(), name)
	require.NoError(s.T, os.WriteFile(path+".json", definition, 0o600))
	require.NoError(s.T, os.WriteFile(path+".js", []byte(code), 0o600))
	s.Run("function", "apply", path+".js")
}

func (s sample) backdateTimerDocument() {
	for line := range strings.Lines(s.Run("doc", "dump", metadata)) {
		if strings.Contains(line, `"of":"due"`) {
			s.Pipe(strings.Replace(line, in2200, in2020, 1), "doc", "load", metadata)
		}
	}
}

// dump leaves out comments and psql's own commands.
func (s sample) dump() []byte {
	sql, err := s.db.Server.Command("pg_dump", "--inserts", "--no-owner", s.db.URL).Output()
	require.NoError(s.T, err)
	return regexp.MustCompile(`(?m)^(--.*|\\.*|)\n`).ReplaceAll(sql, nil)
}

// pack leaves out what millrace never reads back.
func (s sample) pack() []byte {
	for _, name := range []string{"millrace-reserve", "audit.log"} {
		require.NoError(s.T, os.Remove(filepath.Join(s.Dir, name)))
	}
	s.inJetStream(func(js jetstream.JetStream) {
		// These last for seconds, and name the machine.
		heartbeats, err := js.Stream(s.T.Context(), "KV_millrace_heartbeats")
		require.NoError(s.T, err)
		require.NoError(s.T, heartbeats.Purge(s.T.Context()))
	})
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // The level is sound.
	archive := tar.NewWriter(zipped)
	require.NoError(s.T, archive.AddFS(os.DirFS(s.Dir)))
	require.NoError(s.T, archive.Close())
	require.NoError(s.T, zipped.Close())
	return packed.Bytes()
}
