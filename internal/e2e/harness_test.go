package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"millrace/internal/cli"
	"millrace/internal/deployment"
	"millrace/internal/lifecycle"
	"millrace/internal/stack"
	"millrace/internal/store"
	"millrace/internal/store/couchbase/cbtest"
	"millrace/schema"
)

const (
	patience = time.Minute
	// asCommand makes the test binary act as the millrace command.
	asCommand = "MILLRACE_TEST_AS_COMMAND"
)

func TestMain(m *testing.M) {
	stack.RunWorkerIfAsked()
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Run(context.Background(), os.Args[1:], cli.Process{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}))
	}
	// These tests mostly wait, so more of them run at once than there are cores, unless -parallel says otherwise.
	_ = flag.Set("test.parallel", fmt.Sprint(runtime.GOMAXPROCS(0)+2))
	if cbtest.Named() {
		_ = flag.Set("test.parallel", "1")
	}
	os.Exit(m.Run())
}

// A world on a cluster changes these while it lasts.
var (
	src      = schema.NewKeyspace("app", "data", "in")
	dst      = schema.NewKeyspace("mirror", "", "")
	metadata = schema.NewKeyspace("meta", "", "")
	vBuckets = 1024
)

const mirrorCode = `
function OnUpdate(doc, meta) { dst[meta.id] = doc; }
function OnDelete(meta) { delete dst[meta.id]; }`

// world is a stack with the keyspaces src and dst, which functions get as bindings of those names.
type world struct {
	*stack.Stack
	t         *testing.T
	ctx       context.Context
	functions *lifecycle.Service
	// cluster is nil if the stack's own sandbox has the source.
	cluster *cbtest.Server
}

func start(t *testing.T, options ...func(*stack.Options)) *world {
	t.Helper()
	if cbtest.Named() {
		return startOnCluster(t, options...)
	}
	return startStack(t, options...)
}

func startStack(t *testing.T, options ...func(*stack.Options)) *world {
	t.Helper()
	lasts := 2 * patience
	if cbtest.Named() {
		lasts = 10 * patience // A real server takes a while to restart.
	}
	ctx, cancel := context.WithTimeout(context.Background(), lasts)
	t.Cleanup(cancel)
	o := stack.Options{Dir: t.TempDir(), User: "admin", Password: "secret", Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	for _, option := range options {
		option(&o)
	}
	s, err := stack.Start(ctx, o)
	require.NoError(t, err)
	t.Cleanup(func() {
		s.Sandbox.ReleasePersistence(src.Bucket)
		assert.NoError(t, s.Close())
	})
	for _, keyspace := range []schema.Keyspace{src, dst, metadata} {
		require.NoError(t, s.Store.CreateKeyspace(ctx, keyspace))
	}
	return &world{Stack: s, t: t, ctx: ctx, functions: lifecycle.New(s.Catalog, s.Store, s.Deployments)}
}

func define(name, code string, edits ...func(*schema.Function)) schema.Function {
	fn := schema.Function{Name: name, Code: code, Settings: schema.Settings{}, Config: schema.Config{
		SourceBucket: src.Bucket, SourceScope: src.Scope, SourceCollection: src.Collection, MetadataBucket: metadata.Bucket,
	}}
	if metadata != schema.NewKeyspace(metadata.Bucket, "", "") {
		fn.Config.MetadataScope, fn.Config.MetadataCollection = metadata.Scope, metadata.Collection
	}
	for alias, keyspace := range map[string]schema.Keyspace{"src": src, "dst": dst} {
		if regexp.MustCompile(`\b` + alias + `\b`).MatchString(code) {
			fn.Config.Buckets = append(fn.Config.Buckets, schema.BucketBinding{
				Alias: alias, Bucket: keyspace.Bucket, Scope: keyspace.Scope, Collection: keyspace.Collection, Access: "rw"})
		}
	}
	for _, edit := range edits {
		edit(&fn)
	}
	return fn
}

func setting(name string, value any) func(*schema.Function) {
	return func(fn *schema.Function) { fn.Settings[name] = value }
}

func (w *world) deploy(name, code string, edits ...func(*schema.Function)) {
	w.t.Helper()
	require.NoError(w.t, w.functions.Save(w.ctx, define(name, code, edits...)))
	w.move(name, lifecycle.Deploy, schema.Deployed)
}

func (w *world) pause(name string)  { w.t.Helper(); w.move(name, lifecycle.Pause, schema.Paused) }
func (w *world) resume(name string) { w.t.Helper(); w.move(name, lifecycle.Resume, schema.Deployed) }
func (w *world) undeploy(name string) {
	w.t.Helper()
	w.move(name, lifecycle.Undeploy, schema.Undeployed)
}

func (w *world) move(name string, op lifecycle.Operation, to schema.State) {
	w.t.Helper()
	require.NoError(w.t, w.functions.Begin(w.ctx, name, op))
	w.until(fmt.Sprint(name, " is ", to), func() bool { return w.record(name).State == to })
}

func (w *world) until(what string, reached func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !reached(); time.Sleep(5 * time.Millisecond) {
		require.True(w.t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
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

// logged returns the function's log lines without their time and level.
func (w *world) logged(name string) (lines []string) {
	w.t.Helper()
	text, _, err := w.Deployments.TailLog(w.ctx, w.record(name), 1<<30)
	require.NoError(w.t, err)
	for line := range strings.Lines(string(text)) {
		_, message, _ := strings.Cut(line, " [INFO] ")
		lines = append(lines, strings.TrimSpace(message))
	}
	return lines
}

// awaitLog returns once the log holds every change made so far to the function's source.
func (w *world) awaitLog(name string) {
	w.t.Helper()
	require.NoError(w.t, w.AwaitLog(w.ctx, *w.record(name).Deployment.Log))
}

func (w *world) write(keyspace schema.Keyspace, write store.Write) error {
	documents, err := w.Store.Documents(w.ctx, keyspace)
	if err == nil {
		_, err = documents.Write(w.ctx, write)
	}
	return err
}

func (w *world) put(key, body string) {
	w.t.Helper()
	require.NoError(w.t, w.write(src, store.Write{Key: []byte(key), Body: []byte(body)}))
}

func (w *world) remove(key string) {
	w.t.Helper()
	require.NoError(w.t, w.write(src, store.Write{Op: store.Delete, Key: []byte(key)}))
}

// fill writes the documents doc0, doc1 and so on, with {"n": number, "v": version}.
func (w *world) fill(count, version int) {
	w.t.Helper()
	var group errgroup.Group
	group.SetLimit(128)
	for i := range count {
		group.Go(func() error {
			return w.write(src, store.Write{Key: fmt.Append(nil, "doc", i), Body: fmt.Appendf(nil, `{"n":%d,"v":%d}`, i, version)})
		})
	}
	require.NoError(w.t, group.Wait())
}

// get returns "" for a missing document.
func (w *world) get(keyspace schema.Keyspace, key string) string {
	w.t.Helper()
	documents, err := w.Store.Documents(w.ctx, keyspace)
	require.NoError(w.t, err)
	found, err := documents.Get(w.ctx, []byte(key))
	if !errors.Is(err, store.ErrNotFound) {
		require.NoError(w.t, err)
	}
	return string(found.Body)
}

func (w *world) dump(keyspace schema.Keyspace) map[string]string {
	w.t.Helper()
	var mu sync.Mutex
	documents := map[string]string{}
	require.NoError(w.t, store.Dump(w.ctx, w.Store, keyspace, func(change *schema.Change) error {
		mu.Lock()
		defer mu.Unlock()
		documents[string(change.Key)] = string(change.Body)
		return nil
	}))
	return documents
}

func partitionOf(key string) uint16 {
	return uint16(crc32.ChecksumIEEE([]byte(key))>>16&0x7fff) % uint16(vBuckets)
}

// neighbours returns keys that share a partition.
func neighbours(partition uint16, count int) (keys []string) {
	for i := 0; len(keys) < count; i++ {
		if key := fmt.Sprint("key", i); partitionOf(key) == partition {
			keys = append(keys, key)
		}
	}
	return keys
}

func (w *world) highSeq(partition uint16) uint64 {
	w.t.Helper()
	source, err := w.Store.Source(w.ctx, src)
	require.NoError(w.t, err)
	highs, err := source.HighSeqs(w.ctx)
	require.NoError(w.t, err)
	return highs[partition]
}
