package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/cli/clitest"
	"millrace/schema"
)

// arming makes each document a timer.
const arming = `
	function OnUpdate(doc, meta) {
		if (doc.cancel) return cancelTimer(ring, doc.cancel);
		createTimer(doc.other ? other : ring, new Date(doc.at ?? Date.now() + doc.in), doc.ref ?? meta.id, doc.context);
	}
	function other() {}
`

func deployArming(t *testing.T, ring string, edits ...func(*schema.Function)) clitest.Shell {
	sh := withKeyspaces(t, "in")
	sh.Run("function", "import", exportOf(t, "f", "in", arming+ring, edits...))
	sh.Run("function", "deploy", "f")
	return sh
}

// arm returns once each document, in turn, has been handled.
func arm(sh clitest.Shell, docs ...string) {
	for _, doc := range docs {
		sh.Pipe(doc, "doc", "put", "in", fmt.Sprintf("%x", schema.NewTimerID("", doc)))
		sh.Run("function", "wait", "f")
	}
}

// timersOf gives each as "callback reference state".
func timersOf(sh clitest.Shell, flags ...string) (lines []string) {
	var listed []wire.Timer
	sh.JSON(&listed, append([]string{"timers", "list", "f"}, flags...)...)
	for _, timer := range listed {
		lines = append(lines, fmt.Sprint(timer.Callback, " ", timer.Reference, " ", timer.State))
	}
	return lines
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "never: %s", what)
	}
}

func TestTimersFromListToCancel(t *testing.T) {
	sh := deployArming(t, `function ring() {}`)
	const odd = "a/../?x=1&y;#%zz \x1b[2J"
	arm(sh, `{"ref": "last", "at": 8.64e15, "context": "\u009b2J\u202e"}`, `{"ref": "", "in": 4e6}`, `{"ref": "a:1", "in": 9e6}`, `{"ref": "a:1", "in": 3e6, "other": true}`,
		`{"ref": "a:1", "in": 1e6, "context": {"n": 12345678901234567891}}`, `{"ref": "a/../?x=1&y;#%zz \u001b[2J", "in": 2e6}`,
		`{"ref": "b", "in": 5e6, "context": "`+strings.Repeat("x", 900)+`"}`, `{"ref": "b", "in": 6e6, "other": true}`, `{"ref": "gone", "in": 1e6}`, `{"cancel": "gone"}`)
	all := []string{"ring a:1 pending", "ring " + odd + " pending", "other a:1 pending", "ring  pending", "ring b pending", "other b pending", "ring last pending"}
	assert.Equal(t, all, timersOf(sh))
	assert.Equal(t, all[:2], timersOf(sh, "--callback", "ring", "--reference-prefix", "a"))
	assert.Equal(t, all[1:2], timersOf(sh, "--reference-prefix", odd))
	assert.Regexp(t, `^CALLBACK.*\nring +a:1 +2\S+ +pending +\{"n":12345678901234567891\}\nThe first 1 of 7 timers`, sh.Run("timers", "list", "f", "--limit", "1"))
	assert.Contains(t, sh.Try("", "timers", "list", "f", "--limit", "1", "--json").Stderr, "1 of 7")
	table := sh.Run("timers", "list", "f")
	assert.Regexp(t, `(?s)x…\n.*275760-09-1`, table)
	assert.False(t, strings.ContainsAny(table, "\x1b\u009b\u202e"), "%q", table)
	until(t, "the scheduler counts 7", func() bool {
		return assert.ObjectsAreEqual(&wire.TimerStats{Pending: new(7)}, caughtUp(sh, "f").Timers)
	})

	sh.Run("function", "pause", "f")
	for _, c := range [][]string{
		{"say which timers", "cancel", "f"},
		{"say which timers", "cancel", "f", "--all", "--callback", "ring"},
		{"say which timers", "cancel", "f", "--callback", "", "--reference", "b"},
		{`no timer with reference "a"`, "cancel", "f", "--reference", "a"},
		{`no timer with callback "other" and reference ""`, "cancel", "f", "--callback", "other", "--reference", ""},
		{`no timer with callback "ring:a"`, "cancel", "f", "--callback", "ring:a", "--reference", "1"},
		{"from 1 to 100000", "list", "f", "--limit", "0"},
		{"from 1 to 100000", "list", "f", "--limit", "100001"},
		{"millrace function list", "list", "g"},
	} {
		assert.Contains(t, sh.Fail(append([]string{"timers"}, c[1:]...)...), c[0])
	}
	assert.Equal(t, all, timersOf(sh))
	cancel := func(flags ...string) int {
		var counts wire.CancelledTimers
		sh.JSON(&counts, append([]string{"timers", "cancel", "f"}, flags...)...)
		return counts.Cancelled
	}
	assert.Equal(t, []int{1, 1, 2, 1, 0}, []int{cancel("--callback", "ring", "--reference", odd), cancel("--reference", ""),
		cancel("--reference", "a:1"), cancel("--callback", "other"), cancel("--callback", "other")})
	assert.Equal(t, []string{all[4], all[6]}, timersOf(sh))
	assert.Equal(t, "2 cancelled, 0 already firing\n", sh.Run("timers", "cancel", "f", "--all"))
	assert.Equal(t, "No timers.\n", sh.Run("timers", "list", "f"))

	sh.Run("function", "undeploy", "f")
	assert.Equal(t, "[]\n", sh.Run("timers", "list", "f", "--json"))
	assert.Zero(t, cancel("--all"))
	assert.Contains(t, sh.Fail("timers", "cancel", "f", "--reference", "b"), "it is not deployed")
	assert.NotContains(t, sh.Run("function", "stats", "f"), "timers_pending")
}

func TestTimersThatAreFiringOrRetrying(t *testing.T) {
	sh := deployArming(t, `function ring(how) { if (how === "throw") throw new Error("no"); while (!src.release); }`, func(fn *schema.Function) {
		fn.Config.Buckets = []schema.BucketBinding{{Alias: "src", Bucket: "in", Access: "r"}}
		fn.Settings["retry_count"], fn.Settings["retry_backoff"] = 1, 300000
	})
	arm(sh, `{"ref": "fails", "in": 0, "context": "throw"}`, `{"ref": "runs", "in": 0}`)
	until(t, "one runs and one waits", func() bool { return strings.Join(timersOf(sh), ", ") == "ring runs firing, ring fails retrying" })
	assert.Equal(t, "0 cancelled, 1 already firing\n", sh.Run("timers", "cancel", "f", "--callback", "ring", "--reference", "runs"))
	result := sh.Try("", "timers", "cancel", "f", "--all")
	assert.Equal(t, "1 cancelled, 1 already firing\n", result.Stdout)
	assert.Contains(t, result.Stderr, "may re-arm itself")
	sh.Pipe(`{"cancel": "nothing"}`, "doc", "put", "in", "release")
	until(t, "the callback ends", func() bool { return timersOf(sh) == nil })
}

func TestDeadLettersAndStatisticsOfTimers(t *testing.T) {
	sh := deployArming(t, `function ring(context) { throw new Error("no"); }`)
	arm(sh, `{"ref": "a:1", "in": 0, "context": {"n": 1}}`, `{"ref": "bare", "in": 0}`, `{"ref": "c", "in": 0}`, `{"ref": "d", "in": 0, "other": true}`,
		`{"ref": "e", "in": 1e6}`, `{"cancel": "e"}`, `{"in": 0, "context": "`+strings.Repeat("x", 1024)+`"}`)
	var stats wire.Stats
	until(t, "four have fired", func() bool { stats = caughtUp(sh, "f"); return stats.Execution[schema.TimersSent] == 4 })
	assert.Subset(t, stats.Execution, schema.Counters{"timer_create_counter": 5, "timer_cancel_counter": 1, "timer_callback_success": 1, "timer_callback_failure": 3})
	assert.Subset(t, stats.Failures, schema.Counters{"timer_callback_missing_counter": 0, "timer_context_size_exception_counter": 1, "timer_context_size_exceeded_counter": 1})
	assert.Regexp(t, `timers_pending +\d+\ntimer_lateness +p50 \d+ ms, p99 \d+ ms, max \d+ ms`, sh.Run("function", "stats", "f"))

	id := func(key string) string {
		var letters []wire.DeadLetter
		sh.JSON(&letters, "dead-letters", "list", "f", "--key", key)
		require.Len(t, letters, 1)
		return letters[0].Letter
	}
	assert.Regexp(t, `timer +- +ring:a:1 +1 +failed .*Error: no`, sh.Run("dead-letters", "list", "f"))
	assert.Regexp(t, `(?s)event +timer\ncallback +ring\nreference +a:1\nerror .*at ring .*\ncontext +\{"n":1\}\n$`, sh.Run("dead-letters", "show", "f", id("ring:a:1")))
	assert.Equal(t, `{"n":1}`, sh.Run("dead-letters", "show", "f", id("ring:a:1"), "--document"))
	assert.NotContains(t, sh.Run("dead-letters", "show", "f", id("ring:bare")), "\ncontext")
	assert.Contains(t, sh.Fail("dead-letters", "retry", "f", "--key", "ring:c"), "1 failed again")
	assert.Equal(t, "1 dropped\n", sh.Run("dead-letters", "drop", "f", id("ring:c")))

	sh.Run("function", "apply", exportOf(t, "f", "in", arming+`function ring(context) { log("rang", context); }`))
	assert.Equal(t, "2 succeeded, 0 failed again, 0 superseded\n", sh.Run("dead-letters", "retry", "f", id("ring:a:1"), id("ring:bare")))
	until(t, "both have logged", func() bool {
		logged := sh.Run("function", "logs", "f")
		return strings.Contains(logged, `"rang" {"n":1}`) && strings.Contains(logged, `"rang" undefined`)
	})
	assert.NotContains(t, sh.Run("dead-letters", "list", "f"), "ring:")
}

func TestDryRunReportsTimersAndChangesNone(t *testing.T) {
	sh := withKeyspaces(t, "in")
	sh.Run("function", "import", exportOf(t, "f", "in", `function OnUpdate() { createTimer(ring, new Date(4e12), "real"); } function ring() {}`))
	sh.Run("function", "deploy", "f")
	sh.Run("function", "wait", "f")
	for _, step := range []string{"1", "2"} {
		sh.Pipe(step, "doc", "put", "in", "k")
		sh.Run("function", "wait", "f")
	}
	sh.Run("function", "apply", exportOf(t, "f", "in", `function ring() {}
		function OnUpdate(step) {
			if (step === 1) return createTimer(ring, new Date(5e12), "new", {n: 1});
			for (const reference of ["new", "real", "real", "none"]) cancelTimer(ring, reference);
		}`))
	var report struct {
		schema.RehearsalTotals
		Effects []schema.Effect
	}
	dryRun := []string{"function", "replay", "f", "--since", "start", "--dry-run"}
	sh.JSON(&report, dryRun...)
	assert.Equal(t, []schema.Effect{
		{Kind: "createTimer", Event: "k", Callback: "ring", Key: "new", Due: new(int64(5e12)), Body: `{"n":1}`},
		{Kind: "cancelTimer", Event: "k", Callback: "ring", Key: "new"},
		{Kind: "cancelTimer", Event: "k", Callback: "ring", Key: "real"},
	}, report.Effects)
	assert.Equal(t, []uint64{1, 2, 0}, []uint64{report.TimersCreated, report.TimersCancelled, report.Writes})
	assert.Regexp(t, `(?s)createTimer +due 2128\S+ +ring +new +\{"n":1\}.*timers created +1\ntimers cancelled +2\nlisted `, sh.Run(append(dryRun, "--limit", "1")...))
	assert.Equal(t, []string{"ring real pending"}, timersOf(sh))
}
