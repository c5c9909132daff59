package e2e

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"millrace/internal/catalog"
	"millrace/internal/timers"
	"millrace/schema"
)

func (w *world) timerRecords(name string) timers.Records {
	w.t.Helper()
	record := w.Record(name)
	records, err := timers.Open(w.Ctx, w.Store, record.Function.Config.Metadata(), record.Deployment.ID)
	require.NoError(w.t, err)
	return records
}

// untilPending returns once the function's scheduler knows of count timers.
func (w *world) untilPending(name string, count int) {
	w.t.Helper()
	record := w.Record(name)
	w.Until(fmt.Sprint(count, " timers are pending"), func() bool {
		reply, err := timers.Ask(w.Ctx, w.JetStream.Conn(), record.Function.Config.Metadata(), record.Deployment.ID, schema.TimerRequest{})
		return err == nil && !reply.Loading && reply.Pending == count
	})
}

// pauseFor leaves the function as a pause of that length would, in which count timers of ring fell due evenly.
// Nothing but these records and the time of the pause depends on the date.
func (w *world) pauseFor(name string, length time.Duration, count int) {
	w.t.Helper()
	w.pause(name)
	began, records := time.Now().Add(-length), w.timerRecords(name)
	_, err := w.Catalog.Functions.Modify(w.Ctx, catalog.TextKey(name), func(record *schema.FunctionRecord, _ bool) error {
		record.Deployment.PausedAt = began
		return nil
	})
	require.NoError(w.t, err)
	var group errgroup.Group
	group.SetLimit(128)
	for i := range count {
		group.Go(func() error {
			due := began.Add(length / time.Duration(count) * time.Duration(i))
			write, err := records.Creation(&schema.Timer{Due: due.UnixMilli(), Callback: "ring", Reference: fmt.Sprint(i), Context: fmt.Append(nil, i)})
			if err == nil {
				_, err = records.Documents.Write(w.Ctx, write)
			}
			return err
		})
	}
	require.NoError(w.t, group.Wait())
	w.untilPending(name, count)
}

// A function that may read what it writes is capped.
var cappedAndWide = map[string]string{"capped": `function unused() { dst.k = dst.k; }`, "wide": ""}

// spinCode takes a time that does not depend on the machine.
const spinCode = `function spin(ms) { for (const end = Date.now() + ms; Date.now() < end;); } function usesTimers() { cancelTimer(ring, ""); }`

func TestAfterAThirtyDayPauseTimersAndMutationsShareTheWorkers(t *testing.T) {
	t.Parallel()
	const overdue, changed = 4000, 300
	w := start(t)
	for name, more := range cappedAndWide {
		w.deploy(name, more+spinCode+`
			function OnDeploy(action) { if (action.reason === "Resume") log("days", Math.round(action.delay / 864e5)); }
			function OnUpdate() { log("mutation", Date.now()); spin(5); }
			function ring(n) { log("timer", n); spin(5); }`, setting(schema.StreamBoundary, schema.BoundaryFromNow))
		w.pauseFor(name, 30*24*time.Hour, overdue)
		w.fill(changed, 1)
		resumed := time.Now()
		w.resume(name)
		w.Wait(name)
		lines := w.untilLogged(name, 1+changed)
		require.Equal(t, `"days" 30`, lines[0])

		// mutations has the number of timers that ran before each.
		var mutations, fired []int
		for _, line := range lines[1:] {
			var kind string
			var number int
			_, err := fmt.Sscanf(line, "%q %d", &kind, &number)
			require.NoError(t, err, line)
			if kind == "timer" {
				fired = append(fired, number)
			} else if mutations = append(mutations, len(fired)); len(mutations) == 1 {
				t.Logf("%s: the first mutation ran %s after the resume was asked for", name, time.UnixMilli(int64(number)).Sub(resumed))
			}
		}
		require.Len(t, mutations, changed)
		first, last := mutations[0], mutations[changed-1]
		t.Logf("%s: %d timers ran before the first mutation, and %d before the last", name, first, last)
		assert.Less(t, last, overdue*3/4, "%s: mutations do not wait for the timers", name)
		require.Greater(t, last-first, changed/30, "%s: timers do not wait for the mutations", name)
		// A wide function takes 2,048 at once, in no order among themselves.
		assert.Less(t, slices.Max(fired[:changed/30]), 2100, "%s: the oldest come first", name)
		w.undeploy(name)
		assert.Empty(t, w.dump(metadata), name)
	}
}

func TestSlowCallbacksThatHaveNotBegunHoldNothingUp(t *testing.T) {
	t.Parallel()
	// A wide function claims more than this many at once.
	const overdue, few = 600, 200
	code := fmt.Sprintf(`function OnUpdate() { log("mutation"); } function ring() { spin(%d); log("timer"); }`, 50*runtime.GOMAXPROCS(0))
	w := start(t)
	for name, more := range cappedAndWide {
		w.deploy(name, more+spinCode+code, setting(schema.StreamBoundary, schema.BoundaryFromNow))
		w.pauseFor(name, time.Hour, overdue)
		w.resume(name)
		w.untilLogged(name, 2)
		w.put("k", "1")
		w.Wait(name)
		asked := time.Now()
		w.pause(name)
		t.Logf("%s: the pause took %s", name, time.Since(asked))

		lines, left := w.Logged(name), w.dump(metadata)
		mutation := slices.Index(lines, `"mutation"`)
		assert.Less(t, mutation, few, "%s: timers before the mutation", name)
		assert.Less(t, len(lines)-mutation, few, "%s: timers before the pause", name)
		assert.Equal(t, overdue, len(lines)-1+len(left), name)
		for _, record := range left {
			require.NotContains(t, record, `"worker"`, "%s: a timer that has not begun can be cancelled", name)
		}
		w.undeploy(name)
	}
}
