package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/backup"
	"millrace/internal/catalog"
	"millrace/internal/deadletter"
	"millrace/internal/lifecycle"
	"millrace/internal/stack"
	"millrace/internal/store"
	"millrace/schema"
)

func (w *world) backUp() []byte {
	w.t.Helper()
	snapshot, err := backup.Take(w.Ctx, w.JetStream, w.Catalog)
	require.NoError(w.t, err)
	var file bytes.Buffer
	require.NoError(w.t, snapshot.Write(w.Ctx, &file))
	return file.Bytes()
}

func (w *world) restorer() backup.Restorer {
	return backup.Restorer{JetStream: w.JetStream, Catalog: w.Catalog, Functions: w.Functions}
}

func (w *world) lettersKept(name string) int {
	w.t.Helper()
	count, err := w.Deployments.CountDeadLetters(w.Ctx, w.Record(name))
	require.NoError(w.t, err)
	return count
}

func TestABackupUnderLoadHasALetterForEveryFailureThatItsPositionsPass(t *testing.T) {
	w := start(t)
	w.deploy("failing", `function OnUpdate() { throw new Error("no"); }`)
	require.NoError(t, w.Functions.Save(w.Ctx, define("restless", `function OnUpdate() {}`)))
	record := w.Record("failing")
	busy, stop := context.WithCancel(w.Ctx)
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	repeat := func(step func(n int)) {
		load.Go(func() {
			for n := 0; busy.Err() == nil; n++ {
				step(n)
			}
		})
	}
	repeat(func(n int) {
		assert.NoError(t, w.write(src, store.Write{Key: fmt.Append(nil, "doc", n), Body: []byte(`{}`)}))
		assert.NoError(t, w.Deployments.Prompt(record.Deployment))
		if n%50 == 0 {
			_ = w.Deployments.Wait(busy, record)
		}
	})
	repeat(func(int) { _, _ = w.Deployments.RetryDeadLetters(busy, record, deadletter.Selector{}, false) })
	repeat(func(n int) {
		// Most of these come at the wrong moment, and are refused.
		_ = w.Functions.Begin(busy, "restless", []lifecycle.Operation{lifecycle.Deploy, lifecycle.Pause, lifecycle.Undeploy}[n%3])
		_ = w.Deployments.Wait(busy, record)
	})
	w.Until("there are letters", func() bool { return w.lettersKept("failing") > 100 })
	var files [][]byte
	for range 3 {
		files = append(files, w.backUp())
	}
	stop()
	load.Wait()

	for _, file := range files {
		var lanes []schema.LaneRecord
		kept := map[string]bool{}
		_, err := schema.ReadBackup(bytes.NewReader(file), func(_ *schema.BackupSummary, line *schema.BackupLine) error {
			if line.Function != nil && line.Function.Record.ID == record.ID {
				lanes = line.Function.Lanes
			} else if line.Letter != nil {
				kept[string(line.Letter.Letter.Change.Key)] = true
			}
			return nil
		})
		require.NoError(t, err)
		var mu sync.Mutex
		log, passed := record.Deployment.Log, 0
		require.NoError(t, store.Dump(w.Ctx, w.Store, src, func(change *schema.Change) error {
			mu.Lock()
			defer mu.Unlock()
			if change.Seq <= lanes[log.LaneOf(change.Partition)].Positions[log.SlotOf(change.Partition)].Seq {
				passed++
				assert.True(t, kept[string(change.Key)], "%s is lost", change.Key)
			}
			return nil
		}))
		assert.Positive(t, passed)
	}
}

// cutCatalog refuses one key of the catalog, as a JetStream that goes away in a restore would.
type cutCatalog struct {
	jetstream.JetStream
	key string
}

type cutBucket struct {
	jetstream.KeyValue
	key string
}

func (c cutCatalog) KeyValue(ctx context.Context, bucket string) (jetstream.KeyValue, error) {
	kv, err := c.JetStream.KeyValue(ctx, bucket)
	return cutBucket{kv, c.key}, err
}

func (b cutBucket) Create(ctx context.Context, key string, value []byte, options ...jetstream.KVCreateOpt) (uint64, error) {
	if key == b.key {
		return 0, errors.New("gone away")
	}
	return b.KeyValue.Create(ctx, key, value, options...)
}

func TestARestoreThatIsCutShortCanBeRepeated(t *testing.T) {
	before := start(t)
	before.fill(20, 1)
	for _, name := range []string{"a", "b"} {
		before.deploy(name, `function OnUpdate() { throw new Error("no"); }`)
		before.Wait(name)
	}
	definitions, err := before.JetStream.KeyValue(before.Ctx, "millrace_catalog")
	require.NoError(t, err)
	const unknown = `{"version":1,"record":{"hash":"h"}}`
	_, err = definitions.PutString(before.Ctx, "unknown.kind", unknown)
	require.NoError(t, err)
	file := before.backUp()

	// This one has another sandbox, and so another source of the same name.
	w := start(t)
	untouched := func() {
		t.Helper()
		streams := w.JetStream.StreamNames(w.Ctx)
		for name := range streams.Name() {
			assert.True(t, strings.HasPrefix(name, "KV_"), name)
		}
		functions, err := w.Functions.List(w.Ctx)
		require.NoError(t, errors.Join(err, streams.Err()))
		assert.Empty(t, functions)
	}
	_, err = w.restorer().Restore(w.Ctx, io.MultiReader(bytes.NewReader(file[:len(file)-4]), iotest.ErrReader(io.ErrClosedPipe)))
	require.ErrorIs(t, err, schema.ErrBadBackup)
	untouched()

	w.deploy("neighbour", `function OnUpdate() {}`)
	_, err = w.restorer().Restore(w.Ctx, bytes.NewReader(file))
	require.ErrorContains(t, err, "other functions have been deployed on app.data.in")
	w.undeploy("neighbour")

	cut := w.restorer()
	cut.Catalog, err = catalog.Open(w.Ctx, cutCatalog{w.JetStream, "function." + catalog.TextKey("b")})
	require.NoError(t, err)
	_, err = cut.Restore(w.Ctx, bytes.NewReader(file))
	require.ErrorContains(t, err, "can be repeated: function b")
	fed := func() bool {
		log, err := w.Catalog.Logs.Get(w.Ctx, catalog.LogKey(*w.Record("a").Deployment.Log))
		require.NoError(t, err)
		return log.Value.Ready
	}
	assert.False(t, fed())
	restored, err := w.restorer().Restore(w.Ctx, bytes.NewReader(file))
	require.NoError(t, err)
	assert.True(t, fed())
	require.Len(t, restored.Functions, 1)
	for _, name := range []string{"a", "b"} {
		assert.Equal(t, 20, w.lettersKept(name))
		w.Until(name+" is held", func() bool { return w.Record(name).Held() != "" && w.Record(name).State == schema.Paused })
	}
	definitions, err = w.JetStream.KeyValue(w.Ctx, "millrace_catalog")
	require.NoError(t, err)
	entry, err := definitions.Get(w.Ctx, "unknown.kind")
	require.NoError(t, err)
	assert.Equal(t, unknown, string(entry.Value()))

	_, err = w.restorer().Restore(w.Ctx, bytes.NewReader(file))
	require.ErrorContains(t, err, "these exist: a, b")
	assert.Equal(t, 20, w.lettersKept("a"))
}

func TestARestoreFinishesWhatWasUnderWay(t *testing.T) {
	dir := t.TempDir()
	inDir := func(o *stack.Options) { o.Dir = dir }
	w := start(t, inDir)
	w.deploy("replaying", mirrorCode)
	w.deploy("pausing", `function OnUpdate() {}`)
	w.deploy("leaving", `function OnUpdate() {}`)
	for version := 1; version <= 2; version++ {
		w.fill(50, version)
		w.Wait("replaying")
	}
	w.Producer.Stop()
	require.NoError(t, w.Functions.Save(w.Ctx, define("backfilling", `function OnUpdate() {}`)))
	require.NoError(t, w.Functions.Begin(w.Ctx, "backfilling", lifecycle.Deploy))
	w.Until("the backfill waits", func() bool { return w.Record("backfilling").State == schema.Deployed })
	w.Consumer.Stop()
	snapshot := w.backUp()
	require.NoError(t, w.write(dst, store.Write{Key: []byte("doc1"), Body: []byte(`"what a replay of old versions left"`)}))
	require.NoError(t, w.Close())
	wipe(t, dir)

	// These states last too short a time to be caught, so they are written into the backup.
	var file bytes.Buffer
	out, err := schema.NewBackupWriter(&file)
	require.NoError(t, err)
	_, err = schema.ReadBackup(bytes.NewReader(snapshot), func(_ *schema.BackupSummary, line *schema.BackupLine) error {
		switch f := line.Function; {
		case f == nil:
		case f.Record.Function.Name == "pausing":
			f.Record.State = schema.Pausing
		case f.Record.Function.Name == "leaving":
			f.Record.State, f.Record.Deployment.Log, f.Lanes = schema.Undeploying, nil, nil
		case f.Record.Function.Name == "replaying":
			f.Record.Deployment.Replay = &schema.Replay{ID: "r"}
			for i := range f.Lanes {
				lane := &f.Lanes[i]
				lane.Replay = &schema.LaneReplay{Replay: *f.Record.Deployment.Replay, Mark: slices.Clone(lane.Positions)}
				for slot, at := range lane.Positions {
					lane.Positions[slot] = schema.PositionAt(at.History, 0)
				}
			}
		}
		return out.Write(*line)
	})
	require.NoError(t, errors.Join(err, out.Finish()))

	w = start(t, inDir)
	_, err = w.restorer().Restore(w.Ctx, &file)
	require.NoError(t, err)
	assert.EqualValues(t, 50, w.Wait("backfilling")[schema.UpdateSuccess])
	w.Until("the replay has ended", func() bool {
		progress, err := w.Deployments.ReplayProgress(w.Ctx, w.Record("replaying").Deployment)
		require.NoError(t, err)
		return progress.Ended
	})
	assert.Equal(t, w.dump(src), w.dump(dst))
	w.Until("the transitions have ended", func() bool {
		return w.Record("pausing").State == schema.Paused && w.Record("leaving").State == schema.Undeployed
	})
}
