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
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"millrace/internal/cli"
	"millrace/internal/e2e/driver"
	"millrace/internal/lifecycle"
	"millrace/internal/stack"
	"millrace/internal/store"
	"millrace/internal/store/couchbase/cbtest"
	"millrace/schema"
)

const (
	patience = driver.Patience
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
	driver.Driver
	t *testing.T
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
	return &world{Driver: driver.New(ctx, t, s), t: t}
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

var setting = driver.Setting

func (w *world) deploy(name, code string, edits ...func(*schema.Function)) {
	w.t.Helper()
	require.NoError(w.t, w.Functions.Save(w.Ctx, define(name, code, edits...)))
	w.Move(name, lifecycle.Deploy, schema.Deployed)
}

func (w *world) pause(name string)  { w.t.Helper(); w.Move(name, lifecycle.Pause, schema.Paused) }
func (w *world) resume(name string) { w.t.Helper(); w.Move(name, lifecycle.Resume, schema.Deployed) }
func (w *world) undeploy(name string) {
	w.t.Helper()
	w.Move(name, lifecycle.Undeploy, schema.Undeployed)
}

// awaitLog returns once the log holds every change made so far to the function's source.
func (w *world) awaitLog(name string) {
	w.t.Helper()
	require.NoError(w.t, w.AwaitLog(w.Ctx, *w.Record(name).Deployment.Log))
}

func (w *world) write(keyspace schema.Keyspace, write store.Write) error {
	documents, err := w.Store.Documents(w.Ctx, keyspace)
	if err == nil {
		_, err = documents.Write(w.Ctx, write)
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
	documents, err := w.Store.Documents(w.Ctx, keyspace)
	require.NoError(w.t, err)
	found, err := documents.Get(w.Ctx, []byte(key))
	if !errors.Is(err, store.ErrNotFound) {
		require.NoError(w.t, err)
	}
	return string(found.Body)
}

func (w *world) dump(keyspace schema.Keyspace) map[string]string {
	w.t.Helper()
	var mu sync.Mutex
	documents := map[string]string{}
	require.NoError(w.t, store.Dump(w.Ctx, w.Store, keyspace, func(change *schema.Change) error {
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
	source, err := w.Store.Source(w.Ctx, src)
	require.NoError(w.t, err)
	highs, err := source.HighSeqs(w.Ctx)
	require.NoError(w.t, err)
	return highs[partition]
}
