package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox/kv"
	"millrace/schema"
)

// onWrites gives a fault to chosen writes, counted from 1, of the key that has a prefix. It returns how many it has yet to meet.
func (w *world) onWrites(fault kv.Fault, prefix string, numbers ...int) (left func() int) {
	var mu sync.Mutex
	seen := 0
	w.Sandbox.Script(func(m kv.Message) kv.Fault {
		mu.Lock()
		defer mu.Unlock()
		if m.Kind == kv.Write && strings.HasPrefix(m.Bucket+"/"+m.Key, prefix) {
			if seen++; len(numbers) > 0 && seen == numbers[0] {
				numbers = numbers[1:]
				return fault
			}
		}
		return kv.NoFault
	})
	return func() int {
		mu.Lock()
		defer mu.Unlock()
		return len(numbers)
	}
}

func TestWritesThatAreRefusedOrWhoseRepliesAreLost(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.recreate("numVBuckets=16", src)
	w.deploy("f", `
		function OnUpdate(doc, meta) {
			var at = {id: meta.id};
			switch (doc.op) {
			case "count": return log(couchbase.increment(dst, at).doc.count);
			case "insert": return log(couchbase.insert(dst, at, {}).success);
			case "writeBack": doc.runs = (doc.runs || 0) + 1; src[meta.id] = doc; return log("written");
			case "twoWriteBacks": src[meta.id] = {step: 1}; log("between"); src[meta.id] = {step: 2}; return;
			case "deleteBack": delete src[meta.id]; return log("deleted");
			case "arm": createTimer(ring, new Date(), meta.id); return;
			case "cancel": createTimer(ring, new Date(Date.now() + 1e8), meta.id); return log(cancelTimer(ring, meta.id));
			}
		}
		function OnDelete() { log("not its own"); }
		function ring() { log("rang"); }`)
	for name, fault := range map[string]kv.Fault{"busy": kv.TemporaryFailure, "full": kv.OutOfMemory, "lost": kv.Drop} {
		for i, c := range []struct {
			op, bucket string
			// write is the one that meets the fault. The first in the source is the test's own.
			write int
			// ifLost is set where a lost reply shows.
			logs, ifLost, source string
		}{
			{"count", dst.Bucket, 1, "1", "2", ""},
			{"insert", dst.Bucket, 1, "true", "false", ""},
			{"writeBack", src.Bucket, 2, `"written"`, "", `{"op":"writeBack","runs":1}`},
			{"twoWriteBacks", src.Bucket, 2, `"between"`, "", `{"step":2}`},
			{"deleteBack", src.Bucket, 2, `"deleted"`, "", "gone"},
			{"arm", "meta", 1, `"rang"`, "", ""},
			{"arm", "meta", 2, `"rang"`, "", ""},
			{"arm", "meta", 3, `"rang"`, "", ""},
			{"cancel", "meta", 2, "true", "false", ""},
		} {
			key, before := fmt.Sprint(name, i, c.op), len(w.Logged("f"))
			left := w.onWrites(fault, c.bucket+"/", c.write)
			w.put(key, `{"op":"`+c.op+`"}`)
			w.untilLogged("f", before+1)
			w.Until(key+" has met its fault", func() bool { return left() == 0 })
			w.settle("f")
			w.untilPending("f", 0)
			if fault == kv.Drop && c.ifLost != "" {
				c.logs = c.ifLost
			}
			assert.Equal(t, []string{c.logs}, w.Logged("f")[before:], key)
			if c.source != "" {
				assert.Equal(t, c.source, cmp.Or(w.get(src, key), "gone"), key)
			}
		}
	}
	counters := w.settle("f")
	require.Zero(t, counters[schema.UpdateFailure]+counters[schema.TimerFailure]+counters[schema.DeadLetters]+counters[schema.GuardDropped], counters)
}
