package e2e

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox/kv"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/schema"
)

func TestASourceOnTwoNodes(t *testing.T) {
	t.Parallel()
	const partitions, documents = 64, 300
	w := start(t)
	w.recreate(fmt.Sprint("numVBuckets=", partitions), src)
	w.deploy("log", logCode)
	w.deploy("mirror", mirrorCode)
	second, err := w.Sandbox.AddNode()
	require.NoError(t, err)

	// Each lane ends up with vBuckets on both nodes.
	onSecond := func(vb uint16) bool { return vb%partitions >= partitions/2 }
	for version, layout := range []func(uint16) bool{func(uint16) bool { return true }, func(vb uint16) bool { return vb%3 == 0 }, onSecond} {
		var writes atomic.Int32
		moved := make(chan struct{})
		w.Sandbox.Script(func(m kv.Message) kv.Fault {
			if m.Kind == kv.Streamed && m.Bucket == src.Bucket && writes.Add(1) == documents/3 {
				go func() { second.Rebalance(layout); close(moved) }()
			}
			return kv.NoFault
		})
		w.fill(documents, version)
		<-moved
		assert.EqualValues(t, documents*(version+1), w.settle("log")[schema.UpdateSuccess], "a rebalance repeats and skips nothing")
	}
	w.settle("mirror")
	require.Equal(t, w.dump(src), w.dump(dst))

	var reopened atomic.Int32
	w.Sandbox.Script(func(m kv.Message) kv.Fault {
		if m.Kind == kv.StreamRequest && m.Bucket == src.Bucket && !onSecond(m.VB) {
			reopened.Add(1)
		}
		return kv.NoFault
	})
	healthy, lost := neighbours(3, 1)[0], neighbours(35, 2)
	w.Sandbox.HoldPersistence(src.Bucket)
	w.put(lost[0], `{"v":"lost"}`)
	w.Until("a change runs before it is replicated", func() bool { return w.get(dst, lost[0]) != "" })
	second.Kill()
	w.awaitProblem("mirror", "no answer")
	w.put(healthy, `{"v":"meanwhile"}`)
	w.Until("the other node's changes still run", func() bool { return w.get(dst, healthy) != "" })
	assert.Zero(t, reopened.Load(), "streams on the healthy node are left alone")

	fresh := couchbase.Open([]couchbase.Cluster{{URL: "couchbase://" + second.KVAddr() + "," + w.Sandbox.KVAddr(), User: "admin", Password: "secret"}})
	defer fresh.Close() //nolint:errcheck // It only reads.
	w.Until("a new process connects past the dead node", func() bool { return fresh.CheckKeyspace(w.Ctx, src) == nil })

	require.NoError(t, second.FailOver())
	w.Sandbox.ReleasePersistence(src.Bucket)
	w.Until("its vBuckets take writes again", func() bool { return w.write(src, store.Write{Key: []byte(lost[1]), Body: []byte(`{}`)}) == nil })
	w.settle("mirror")
	assert.Zero(t, reopened.Load())
	assert.Empty(t, w.get(dst, lost[0]))
	assert.Equal(t, w.dump(src), w.dump(dst))
	assert.Empty(t, w.Progress("mirror").Warnings)
	w.Until("nothing is stalled", func() bool { return len(w.Deployments.DiagnoseAll()) == 0 })
}
